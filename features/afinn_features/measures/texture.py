"""Grey-level co-occurrence inside the tumour, at six distances that scale with its length."""

import numpy as np
import skimage  # loads `feature` on first use, so that other measures do not wait for it

from afinn_features.catalogue.paper import TEXTURE_DIVISORS
from afinn_features.measures.lesion import Lesion

LEVELS = 32
_ANGLES = np.arange(4) * np.pi / 4
_PROPERTIES = ("energy", "contrast", "homogeneity", "entropy", "correlation")


def measure_texture(lesion: Lesion) -> dict[str, float]:
    """Each of Haralick's properties is averaged over the directions in which the tumour holds a pair of pixels."""
    grey = lesion.photo.luminance[lesion.box] // (256 // LEVELS)
    grey[~lesion.tumour[lesion.box]] = LEVELS  # a level of its own, whose pairs are then dropped
    distances = [max(lesion.axes.major / divisor, 1) for divisor in TEXTURE_DIVISORS]
    counts = skimage.feature.graycomatrix(grey, distances, _ANGLES, LEVELS + 1, symmetric=True)[:LEVELS, :LEVELS]
    counts[0, 0, ~counts.any(axis=(0, 1, 3)), 0] = 1  # a tumour with no pair at all counts as flat
    has_pairs = counts.any(axis=(0, 1))
    means = {name: skimage.feature.graycoprops(counts, name).mean(axis=1, where=has_pairs) for name in _PROPERTIES}
    return {
        f"texture_{name}{divisor}": value
        for name, values in means.items()
        for divisor, value in zip(TEXTURE_DIVISORS, values.tolist(), strict=True)
    }
