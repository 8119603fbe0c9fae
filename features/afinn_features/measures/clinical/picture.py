"""Drawing a feature's evidence on the lesion."""

from functools import lru_cache

import cv2
import numpy as np

from afinn_features.arrays import Floats, Pixels
from afinn_features.measures.lesion import Lesion

PICTURE_SIZE = 384
OPACITY = 0.55
# Cyan is no colour of skin, and survives red-green colour blindness.
_TINT = np.full((PICTURE_SIZE, PICTURE_SIZE, 3), (0, 230, 255), np.uint8)


def draw_evidence(lesion: Lesion, strength: Floats, whole: bool = False) -> Pixels:
    """A square close-up with the outline in white, tinted by `strength` (0 to 1, lined up with the mask).

    With `whole`, it shows all of the photo.
    """
    photo, outlines = _backdrop(lesion, whole)
    opacity = np.float32(OPACITY) * np.clip(_enlarged(strength, lesion, whole, cv2.INTER_LINEAR), 0, 1)
    picture = cv2.blendLinear(photo, _TINT, 1 - opacity, opacity)
    return cv2.drawContours(picture, outlines, -1, (255, 255, 255), 1, cv2.LINE_AA)


@lru_cache(maxsize=2)
def _backdrop(lesion: Lesion, whole: bool) -> tuple[Pixels, list[Floats]]:
    """The photo and the outline, which all of a lesion's pictures share."""
    inside = _enlarged(cv2.GaussianBlur(lesion.mask.astype(np.float32), (0, 0), 0.6), lesion, whole) > 0.5
    outlines, _ = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return _enlarged(lesion.photo.detail, lesion, whole), list(outlines)


def _enlarged(image: Floats, lesion: Lesion, whole: bool, interpolation: int = cv2.INTER_CUBIC) -> Floats:
    rows, columns = (slice(0, extent) for extent in lesion.mask.shape) if whole else lesion.box
    side = max((1 if whole else 1.25) * max(rows.stop - rows.start, columns.stop - columns.start), 48)
    centre = np.array([columns.start + columns.stop, rows.start + rows.stop]) / 2
    scale = np.array(image.shape[1::-1]) / lesion.mask.shape[::-1]
    step = scale * side / PICTURE_SIZE
    placement = np.column_stack([np.diag(step), scale * (centre - side / 2) + step / 2 - 0.5])
    return cv2.warpAffine(image, placement, (PICTURE_SIZE, PICTURE_SIZE), flags=interpolation | cv2.WARP_INVERSE_MAP)
