"""Phase four: the cues whose weighted sum says whether a dermatologist would draw a pixel inside the outline."""

import cv2
import numpy as np

from afinn_features.arrays import Floats
from afinn_features.morphology import slope
from afinn_features.segmentation.classical.core import Core

_CHANNEL_WEIGHTS = np.array([1, 0.7, 3], np.float32)  # shadows change lightness; pigment also changes yellowness
_LEAST_SKIN_VARIANCE = 0.4

Cues = dict[str, Floats | float]


def border_cues(core: Core) -> Cues:
    """Maps over the scene, and numbers that describe the whole core and so move all of its border."""
    scene, radius = core.scene, core.radius
    from_skin = scene.difference - np.median(core.skin[::3], axis=0)
    pigment = np.array(cv2.mean(from_skin, core.mask.view(np.uint8))[:3], np.float32)
    direction = pigment * _CHANNEL_WEIGHTS / (pigment**2 @ _CHANNEL_WEIGHTS + 1)
    likeness = cv2.transform(from_skin, direction[None])  # 0 for skin, 1 for the core's mean colour
    edges = slope(likeness)
    sharpness = float(np.log(edges[np.abs(core.depth) < 2].sum() / (8 * np.pi * radius) + 0.01))
    likeness = np.clip(likeness, -0.3, 1)
    rows, columns = np.nonzero(core.mask)
    x = np.arange(core.mask.shape[1], dtype=np.float32) - float(columns.mean())
    y = np.arange(core.mask.shape[0], dtype=np.float32)[:, None] - float(rows.mean())
    return {
        "bias": 1.0,
        "depth in core": np.clip(core.depth / radius, -1.5, 0.5),
        "distance from centre": np.minimum(np.sqrt(x * x + y * y) / radius, 3),
        "near the frame": np.exp(scene.inset / -5),
        "contrast": np.log((scene.contrast + 1) / (core.threshold + 1)),
        "like the core": likeness,
        "like the core nearby": _nearby(likeness, radius),
        "unlike skin nearby": _nearby(_surprise(from_skin, core.skin), radius),
        "redder than skin": np.tanh(from_skin[..., 1] / 5),
        "on an edge": cv2.GaussianBlur(np.minimum(edges, 0.3), (0, 0), 1.5),
        "core size": float(np.log(radius)),
        "core solidity": core.solidity,
        "core sharpness": sharpness,
    }


def confidence_cues(core: Core, odds: Floats) -> Cues:
    """What tells a good outline from a poor one, given each pixel's log-odds of being inside."""
    inside = (odds > 0) & core.scene.view
    chance = core.scene.view / (1 + np.exp(-np.clip(odds, -20, 20)))
    return {
        "bias": 1.0,
        "expected overlap": float(chance[inside].sum() / (np.count_nonzero(inside) + chance[~inside].sum() + 1)),
        "overlap with core": np.count_nonzero(inside & core.mask) / np.count_nonzero(inside | core.mask),
        "core solidity": core.solidity,
        "near the frame": float(np.mean(core.scene.inset[core.mask] < 8)),
        "threshold": float(np.log(core.threshold + 1)),
        "skin clutter": float(np.log(core.skin.std(axis=0).sum() + 1)),
    }


def _surprise(from_skin: Floats, skin: Floats) -> Floats:
    """The log of the squared Mahalanobis distance from the skin's colours."""
    whiten = np.linalg.cholesky(np.linalg.inv(np.cov(skin.T) + _LEAST_SKIN_VARIANCE * np.eye(3))).T
    squared = cv2.transform(np.square(cv2.transform(from_skin, whiten)), np.ones((1, 3)))
    return np.asarray(np.minimum(np.log1p(squared), 5))


def _nearby(cue: Floats, radius: float) -> Floats:
    """A mean over about a sixth of the core's radius. It fades between box sizes, so that no size is a jump."""
    reach, share = divmod(radius / 6 + 0.5, 1)
    small, large = (
        cv2.blur(cv2.blur(cue, (side, side)), (side, side)) for side in (2 * int(reach) + 1, 2 * int(reach) + 3)
    )
    return cv2.addWeighted(small, 1 - share, large, share, 0)
