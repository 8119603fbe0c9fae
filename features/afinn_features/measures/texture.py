"""Grey-level co-occurrence inside the tumour, at six distances that scale with its length."""

import cv2
import numpy as np

from afinn_features.arrays import Floats, Pixels
from afinn_features.catalogue.paper import TEXTURE_DIVISORS
from afinn_features.measures.lesion import Lesion

LEVELS = 32
_ANGLES = np.arange(4) * np.pi / 4
_LEVEL = np.arange(LEVELS, dtype=np.float64)
_GAP_SQUARED = ((_LEVEL[:, None] - _LEVEL) ** 2).ravel()


def measure_texture(lesion: Lesion) -> dict[str, float]:
    """Each property is averaged over the directions in which the tumour holds a pair of pixels."""
    grey = lesion.photo.luminance[lesion.box] // (256 // LEVELS)
    grey[~lesion.tumour[lesion.box]] = LEVELS  # past the histogram's range, so never counted
    distances = [max(lesion.axes.major / divisor, 1) for divisor in TEXTURE_DIVISORS]
    counts = np.array([[_pairs(grey, distance, angle) for angle in _ANGLES] for distance in distances], np.float64)
    counts[~counts.any(axis=(1, 2, 3)), 0, 0, 0] = 1  # a tumour with no pair at all counts as flat
    totals = counts.sum(axis=(2, 3))
    weights = (totals > 0) / (totals > 0).sum(axis=1, keepdims=True)
    matrices = (counts + counts.swapaxes(2, 3)) / np.maximum(2 * totals, 1)[..., None, None]
    return {
        f"texture_{name}{divisor}": value
        for name, values in _properties(matrices).items()
        for divisor, value in zip(TEXTURE_DIVISORS, (values * weights).sum(axis=1).tolist(), strict=True)
    }


def _pairs(grey: Pixels, distance: float, angle: float) -> Floats:
    down, right = round(distance * np.sin(angle)), round(distance * np.cos(angle))
    height, width = grey.shape[0] - down, grey.shape[1] - abs(right)
    if height <= 0 or width <= 0:
        return np.zeros((LEVELS, LEVELS), np.float32)
    first, second = grey[:height, max(-right, 0) :][:, :width], grey[down:, max(right, 0) :][:, :width]
    return cv2.calcHist([first, second], [0, 1], None, [LEVELS, LEVELS], [0, LEVELS, 0, LEVELS])


def _properties(matrices: Floats) -> dict[str, Floats]:
    """Haralick's properties of symmetric matrices. A flat tumour has a correlation of 1, as in scikit-image."""
    shares, marginal = matrices.reshape(*matrices.shape[:2], -1), matrices.sum(axis=3)
    variance = marginal @ _LEVEL**2 - (marginal @ _LEVEL) ** 2
    contrast = shares @ _GAP_SQUARED
    return {
        "energy": np.sqrt((shares * shares).sum(axis=2)),
        "contrast": contrast,
        "homogeneity": shares @ (1 / (1 + _GAP_SQUARED)),
        "entropy": -(shares * np.log(np.maximum(shares, 1e-12))).sum(axis=2),
        "correlation": 1 - contrast / (2 * np.maximum(variance, 1e-12)),
    }
