"""Phases one to three: threshold, clean up the regions, select the tumour."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.morphology import best_region, dilate, erode, fill_holes, signed_distance, slope
from afinn_features.segmentation.classical.scene import Scene, positions
from afinn_features.segmentation.outline import NoLesionError

_EDGE_PERCENTILE = 80
_THRESHOLD_SHARE = 0.65  # of Otsu's, which falls halfway up the lesion's slope


@dataclass(frozen=True, eq=False)
class Core:
    """The region of a scene whose contrast is above `threshold`, and that is taken for the tumour."""

    scene: Scene
    mask: Mask
    threshold: float

    @cached_property
    def radius(self) -> float:
        return float(np.sqrt(np.count_nonzero(self.mask) / np.pi))

    @cached_property
    def depth(self) -> Floats:
        return signed_distance(self.mask)

    @cached_property
    def solidity(self) -> float:
        """The share of its convex hull that the core fills."""
        hull = cv2.convexHull(cv2.findNonZero(self.mask.view(np.uint8)))
        return float(np.pi * self.radius**2 / (cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1))

    @cached_property
    def skin(self) -> Floats:
        """The colour differences of the skin near the core, as (pixel, 3)."""
        scene = self.scene
        ring = scene.view & (self.depth < -0.3 * self.radius - 1) & (self.depth > -self.radius - 6)
        if np.count_nonzero(ring) < 30:
            ring = scene.view & (scene.contrast <= np.percentile(scene.contrast[scene.view], 10))
        return scene.difference.reshape(-1, 3).take(np.flatnonzero(ring), axis=0)


def find_core(scene: Scene) -> Core:
    attention = _attention(scene)
    threshold = _edge_threshold(scene.contrast, attention)
    regions = dilate(erode((scene.contrast > threshold) & scene.view, 1), 1)  # specks and threads go to the skin
    if not regions.any():
        raise NoLesionError("nothing stands out from the skin")
    return Core(scene, fill_holes(best_region(regions, attention * scene.contrast**2)), threshold)


def _attention(scene: Scene) -> Floats:
    """A bell around the likeliest place: photographers aim at the lesion, but strong contrast outweighs that."""
    x, y = positions(scene.view.shape)
    appeal = cv2.GaussianBlur(scene.contrast, (0, 0), 3) * (np.exp((x * x + y * y) / (-2 * 0.27**2)) + 0.1) + 1e-3
    votes = np.square(np.square(np.square(appeal / appeal.max()) + 1e-4))
    centre_x, centre_y = (float((votes * axis).sum() / votes.sum()) for axis in (x, y))
    return np.asarray(np.exp(((x - centre_x) ** 2 + (y - centre_y) ** 2) / (-2 * 0.2**2)) * scene.view)


def _edge_threshold(contrast: Floats, attention: Floats) -> float:
    """Otsu's threshold over the strongest edges, where lesion and skin are equally common whatever their areas."""
    edges = slope(contrast) * attention
    values = contrast[edges >= np.percentile(edges[::2, ::2], _EDGE_PERCENTILE)]
    step = (float(values.max()) + 1e-6) / 255
    level, _ = cv2.threshold((values / step).astype(np.uint8), 0, 1, cv2.THRESH_OTSU)
    return _THRESHOLD_SHARE * float(level) * step
