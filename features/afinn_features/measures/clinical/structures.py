"""Fine structure, measured on the close-up: dots, network and streaks."""

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.measures.clinical.plate import Finding, Plate, blur, slopes
from afinn_features.measures.clinical.view import View
from afinn_features.morphology import as_bytes, dilate, disc

# Curvatures are in CIELAB lightness a square pixel; a spot's is taken in the direction in which it is flattest.
DOT_CURVATURE = 0.7
HOLE_CURVATURE = 0.35
STREAK_CURVATURE = 0.5
STREAK_PIXELS = 8


def find_structures(view: View) -> dict[str, Finding]:
    plate = view.close_up
    smooth = blur(plate.darkness, 1.3)
    clear = ~dilate(view.lesion.photo.hair[view.window], 2)  # painting over a hair leaves specks beside it
    xx, yy = (cv2.Sobel(smooth, -1, dx, 2 - dx, ksize=1) for dx in (2, 0))
    xy = cv2.Sobel(smooth, -1, 1, 1, scale=1 / 4)
    mean, difference = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
    dots = _peaks(-mean - difference, DOT_CURVATURE) & plate.mask & clear
    holes = _peaks(mean - difference, HOLE_CURVATURE) & plate.mask & clear
    return {
        "dot_count": plate.finding(dots.sum(), dilate(dots, 2)),
        "network_area": plate.share(_network(holes, dots) & (smooth > 5)),
        "streak_count": _streaks(plate, clear, xx, yy, xy),
    }


def _peaks(values: Floats, least: float) -> Mask:
    return np.asarray((values > least) & (values == cv2.dilate(values, disc(2))))


def _network(holes: Mask, dots: Mask) -> Mask:
    """Where pale holes lie close together, and are not merely the gaps between dots."""
    nearby_holes, nearby_dots = (blur(points.astype(np.float32), 4) for points in (holes, dots))
    return np.asarray((nearby_holes > 0.012) & (nearby_holes > nearby_dots))


def _streaks(plate: Plate, clear: Mask, xx: Floats, yy: Floats, xy: Floats) -> Finding:
    """Dark lines near the border that run across it: sharply curved along the border, and flat across."""
    x, y = slopes(blur(plate.depth, 2))
    across = xx * x * x + 2 * xy * x * y + yy * y * y
    along = xx * y * y - 2 * xy * x * y + yy * x * x
    ridges = (-along - np.abs(across) > STREAK_CURVATURE) & clear & plate.band(-2, 0.25 * float(plate.depth.max()) + 1)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(as_bytes(ridges))
    long = statistics[:, cv2.CC_STAT_AREA] >= STREAK_PIXELS
    long[0] = False
    return plate.finding(long.sum(), long[labels], region=ridges)
