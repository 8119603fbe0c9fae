"""Fine structure, measured on the close-up: dots, network, streaks and the pattern's coarseness."""

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.measures.clinical.plate import Finding, Plate, blur, slopes
from afinn_features.measures.clinical.view import View
from afinn_features.morphology import as_bytes, dilate, disc

DOT_CURVATURE = 0.012  # optical density a square pixel, in the direction in which a dot is flattest
HOLE_CURVATURE = 0.008
STREAK_CURVATURE = 0.012
STREAK_PIXELS = 5


def find_structures(view: View) -> dict[str, Finding]:
    plate = view.close_up
    smooth = blur(plate.density[1], 1)
    xx, yy = (cv2.Sobel(smooth, -1, dx, 2 - dx, ksize=1) for dx in (2, 0))
    xy = cv2.Sobel(smooth, -1, 1, 1, scale=1 / 4)
    mean, difference = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
    dots = _peaks(-mean - difference, DOT_CURVATURE) & plate.mask
    holes = _peaks(mean - difference, HOLE_CURVATURE) & plate.mask
    return {
        "dot_count": plate.finding(dots.sum(), dilate(dots, 2)),
        "network_area": plate.share(_network(holes, dots)),
        "streak_count": _streaks(plate, xx, yy, xy),
        **_coarseness(plate),
    }


def _peaks(values: Floats, least: float) -> Mask:
    return np.asarray((values > least) & (values == cv2.dilate(values, disc(2))))


def _network(holes: Mask, dots: Mask) -> Mask:
    """Where pale holes lie close together, and are not merely the gaps between dots."""
    nearby_holes, nearby_dots = (blur(points.astype(np.float32), 4) for points in (holes, dots))
    return np.asarray((nearby_holes > 0.012) & (nearby_holes > 0.8 * nearby_dots))


def _streaks(plate: Plate, xx: Floats, yy: Floats, xy: Floats) -> Finding:
    """Dark lines near the border that run across it: sharply curved along the border, and flat across."""
    x, y = slopes(blur(plate.depth, 2))
    across = xx * x * x + 2 * xy * x * y + yy * y * y
    along = xx * y * y - 2 * xy * x * y + yy * x * x
    ridges = (-along - np.abs(across) > STREAK_CURVATURE) & plate.band(-2, 0.25 * float(plate.depth.max()) + 1)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(as_bytes(ridges))
    long = statistics[:, cv2.CC_STAT_AREA] >= STREAK_PIXELS
    long[0] = False
    return plate.finding(long.sum(), long[labels], region=ridges)


def _coarseness(plate: Plate) -> dict[str, Finding]:
    red = plate.density[0]
    levels = [red, *(blur(red, sigma) for sigma in (0.7, 1.2, 2))]
    fine, coarse = np.abs(levels[0] - levels[1]), np.abs(levels[2] - levels[3])
    typical = float(fine[plate.mask].mean()) + 1e-4
    a = np.ascontiguousarray(plate.lab[..., 1])
    return {
        "pattern_coarseness": plate.average(coarse / typical, 5),
        "pxa": plate.average(np.abs(blur(a, 1) - blur(a, 2)), 5),
    }
