"""Statistics of six colour channels over the tumour, its periphery and the skin."""

from itertools import product

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.catalogue.paper import CHANNELS, COLOUR_BINS, STATISTICS
from afinn_features.measures.lesion import Lesion
from afinn_features.morphology import as_bytes

_HUE = list(CHANNELS).index("hue")
_MEAN = list(STATISTICS).index("mean")
_FLAT = 1e-4  # an SD below this is rounding error


def measure_colour(lesion: Lesion) -> dict[str, float]:
    planes = np.stack([*cv2.split(lesion.photo.pixels), *cv2.split(lesion.hsv)]).reshape(len(CHANNELS), -1)
    tumour, periphery, interior, skin = (
        _statistics(planes, region) for region in (lesion.tumour, lesion.periphery, lesion.interior, lesion.skin)
    )
    tables = {
        "tumour": tumour,
        "periphery": periphery,
        "skin": skin,
        "tumour_vs_skin": _difference(tumour, skin),
        "periphery_vs_skin": _difference(periphery, skin),
        "periphery_vs_interior": _difference(periphery, interior),
    }
    return {
        f"{region}_{channel}_{statistic}": value
        for region, table in tables.items()
        for (channel, statistic), value in zip(product(CHANNELS, STATISTICS), table.ravel().tolist(), strict=True)
    }


def count_colours(lesion: Lesion) -> dict[str, float]:
    box = lesion.box
    spaces = {
        "rgb": (lesion.photo.pixels[box], [0, 256.0, 0, 256, 0, 256]),
        "hsv": (lesion.hsv[box], [0, 360.001, 0, 1.00001, 0, 256]),  # a histogram leaves out its upper limit
    }
    counts: dict[str, float] = {}
    finest = max(COLOUR_BINS)
    for region, mask in (("tumour", lesion.tumour), ("periphery", lesion.periphery)):
        for space, (image, ranges) in spaces.items():
            histogram = cv2.calcHist([image], [0, 1, 2], as_bytes(mask[box]), [finest] * 3, ranges)
            cells = np.array(np.nonzero(histogram))
            for bins in COLOUR_BINS:
                merged = np.ravel_multi_index(tuple(cells // (finest // bins)), (bins,) * 3)
                counts[f"{region}_{space}_colours{bins}"] = int(np.count_nonzero(np.bincount(merged)))
    return counts


def _statistics(planes: Floats, region: Mask) -> Floats:
    """A (channel, statistic) table. Hue is unwrapped around its circular mean, so that red is not split at 0°."""
    values = planes.take(np.flatnonzero(region), axis=1)
    radians = values[_HUE] * np.float32(np.pi / 180)
    centre = np.degrees(np.arctan2(np.sin(radians).sum(), np.cos(radians).sum()))
    values[_HUE] -= 360 * np.rint((values[_HUE] - centre) / 360)
    least, mean, most = values.min(axis=1), values.mean(axis=1), values.max(axis=1)
    values -= mean[:, None]
    squares = values * values
    sd = np.where(most > least, np.sqrt(squares.mean(axis=1)), 0)
    skewness = np.where(sd > _FLAT, (squares * values).mean(axis=1) / np.maximum(sd, _FLAT) ** 3, 0)
    return np.stack([least, mean, most, sd, skewness], axis=1).astype(np.float64)


def _difference(region: Floats, reference: Floats) -> Floats:
    difference = region - reference
    turns = np.rint(difference[_HUE, _MEAN] / 360)  # go the short way round the hue circle
    difference[_HUE, :3] -= 360 * turns
    return np.asarray(difference)
