"""The size, shape and position of the tumour's darker parts, at ten levels of brightness."""

import cv2
import numpy as np

from afinn_features.arrays import Floats, Pixels
from afinn_features.catalogue.paper import BRIGHTNESS_CUTS
from afinn_features.measures.lesion import Lesion

_CUTS = len(BRIGHTNESS_CUTS)
_FIRST_CUT = np.searchsorted(BRIGHTNESS_CUTS, np.arange(256)).astype(np.uint8)  # _CUTS: lighter than every cut


def measure_symmetry(lesion: Lesion) -> dict[str, float]:
    """The parts are nested, so each sum is taken once by level and accumulated. An empty part gives zeros."""
    # Hair is painted over rather than left out: cutting it out would slice the parts and change their shape.
    brightness = cv2.cvtColor(lesion.photo.hairless[lesion.box], cv2.COLOR_RGB2GRAY)
    inside = lesion.mask[lesion.box] & (lesion.tumour | ~lesion.photo.frame)[lesion.box]
    level_map = np.where(inside, cv2.LUT(brightness, _FIRST_CUT), np.uint8(_CUTS))
    rows, columns = np.nonzero(inside)
    levels = level_map[inside].astype(np.intp)
    area = _accumulate(levels)
    table = {"share": area / len(levels), "circularity": _circularity(level_map, area)}
    positions = lesion.axes.project(columns + lesion.box[1].start, rows + lesion.box[0].start)
    for axis, position in zip(("major", "minor"), positions, strict=True):
        position = position * (100 / lesion.axes.major)
        square = position * position
        mean, second, third = (
            _accumulate(levels, power) / np.maximum(area, 1) for power in (position, square, square * position)
        )
        sd = np.sqrt(np.maximum(second - mean**2, 0))
        skewness = (third - 3 * mean * sd**2 - mean**3) / np.maximum(sd, 0.01) ** 3
        # An axis has no direction, so signs would only record how the camera was held.
        table[f"{axis}_offset"] = np.abs(mean)
        table[f"{axis}_sd"] = sd
        table[f"{axis}_skewness"] = np.where(sd > 0.01, np.abs(skewness), 0)
    return {
        f"dark{cut}_{name}": value
        for name, values in table.items()
        for cut, value in zip(BRIGHTNESS_CUTS, values.tolist(), strict=True)
    }


def _accumulate(levels: Floats, weights: Floats | None = None) -> Floats:
    return np.bincount(levels, weights, minlength=_CUTS)[:_CUTS].cumsum()


def _circularity(level_map: Pixels, area: Floats) -> Floats:
    """4π area / perimeter², with Crofton's perimeter: how often lines in four directions cross a part's edge."""
    perimeter = np.zeros(_CUTS)
    padded = np.pad(level_map, 1, constant_values=_CUTS)
    for first, second, spacing in (
        (padded[:, 1:], padded[:, :-1], 1),
        (padded[1:], padded[:-1], 1),
        (padded[1:, 1:], padded[:-1, :-1], 0.5**0.5),
        (padded[1:, :-1], padded[:-1, 1:], 0.5**0.5),
    ):
        pairs_within = cv2.calcHist([cv2.max(first, second)], [0], None, [_CUTS], [0, _CUTS]).cumsum()
        perimeter += np.pi / 4 * spacing * (area - pairs_within)
    return np.asarray(np.minimum(4 * np.pi * area / np.maximum(perimeter, 1) ** 2, 1))
