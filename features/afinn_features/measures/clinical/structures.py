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
HOLE_PIXELS = 50
HOLE_DEPTH = 0.7
HOLES_A_PIXEL = 0.008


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
        "network_area": plate.share(_network(smooth, holes)),
        "streak_count": _streaks(plate, clear, xx, yy, xy),
    }


def _peaks(values: Floats, least: float) -> Mask:
    return np.asarray((values > least) & (values == cv2.dilate(values, disc(2))))


def _network(darkness: Floats, holes: Mask) -> Mask:
    """Where pale holes lie close together, each closed in by pigment; the gaps between dots run into each other."""
    paler = darkness < blur(darkness, 3) - HOLE_DEPTH
    enclosed = holes & paler & (_region_areas(_regions(paler, 4)) <= HOLE_PIXELS)
    return np.asarray(blur(enclosed.astype(np.float32), 7) > HOLES_A_PIXEL)


def _streaks(plate: Plate, clear: Mask, xx: Floats, yy: Floats, xy: Floats) -> Finding:
    """Dark lines near the border that run across it: sharply curved along the border, and flat across."""
    x, y = slopes(blur(plate.depth, 2))
    across = xx * x * x + 2 * xy * x * y + yy * y * y
    along = xx * y * y - 2 * xy * x * y + yy * x * x
    ridges = (-along - np.abs(across) > STREAK_CURVATURE) & clear & plate.band(-2, 0.25 * float(plate.depth.max()) + 1)
    regions = _regions(ridges, 8)
    streaks = ridges & (_region_areas(regions) >= STREAK_PIXELS)
    return plate.finding(len(np.unique(regions[streaks])), streaks, region=streaks)


def _regions(found: Mask, connectivity: int) -> Floats:
    return cv2.connectedComponents(as_bytes(found), connectivity=connectivity)[1]


def _region_areas(regions: Floats) -> Floats:
    """At each pixel, the area of its region."""
    return np.asarray(np.bincount(regions.ravel())[regions])
