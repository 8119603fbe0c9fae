"""Names for the kinds of array that the image stage passes around."""

from typing import Any

from numpy.typing import NDArray

# OpenCV's stubs do not track dtypes, so these tell the reader more than they tell the type checker.
Pixels = NDArray[Any]  # uint8: (height, width, 3) RGB, or (height, width) for one channel
Mask = NDArray[Any]  # bool: (height, width)
Floats = NDArray[Any]
