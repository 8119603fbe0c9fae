"""The lesion's extent and border."""

import cv2
import numpy as np

from afinn_features.measures.clinical.plate import Finding, Plate, blur, slopes
from afinn_features.measures.clinical.view import CHART_RADIUS, RIM, View, X, Y, polar_slopes
from afinn_features.morphology import as_bytes

SECTORS = 8
ABRUPT = 4  # a slope at which the typical pigment would be gone in a quarter of a radius

_SECTOR = ((np.arctan2(Y, X) + np.pi) / (2 * np.pi) * SECTORS).astype(int) % SECTORS


def find_border(view: View) -> dict[str, Finding]:
    chart, lesion = view.chart, view.lesion
    # Saturating the pigment makes a notch in pale brown count as much as one in black.
    _, around = polar_slopes(blur(np.tanh(3 * chart.pigment), 0.8))
    return {
        "lesion_size": chart.finding(100 * np.sqrt(lesion.area / lesion.mask.size), chart.mask, 2),
        "border_notching": _notching(view.close_up).in_doublings(1),
        "rim_raggedness": chart.intensity(around, 2.5, chart.band(0, RIM)).in_doublings(0.15),
        **_abruptness(chart),
    }


def _notching(close_up: Plate) -> Finding:
    hull = np.zeros(close_up.mask.shape, np.uint8)
    contours, _ = cv2.findContours(as_bytes(close_up.mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = cv2.convexHull(np.concatenate(contours))
    cv2.fillConvexPoly(hull, corners, (1,))
    whole = cv2.contourArea(corners)
    missing = whole - sum(cv2.contourArea(contour) for contour in contours)
    return close_up.finding(100 * missing / max(whole, 1), ~close_up.mask, region=hull.view(bool))


def _abruptness(chart: Plate) -> dict[str, Finding]:
    """Each sector's steepest mean fall of pigment, wherever near the outline that lies."""
    near = chart.band(-RIM / 2, RIM)
    along_x, along_y = slopes(chart.pigment)
    inward_x, inward_y = slopes(blur(chart.depth, 1.5))
    fall = (along_x * inward_x + along_y * inward_y) * CHART_RADIUS / chart.typical_pigment
    rings = np.clip(chart.depth[near] + RIM / 2, 0, 2 * RIM).astype(int)
    cells, shape = _SECTOR[near] * (rings.max() + 1) + rings, (SECTORS, rings.max() + 1)
    sums, counts = (np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape) for weights in (fall[near], None))
    steepest = (sums / np.maximum(counts, 8)).max(axis=1)
    abrupt = steepest > ABRUPT
    return {
        "abrupt_sectors": chart.finding(abrupt.sum(), abrupt[_SECTOR], region=near),
        "border_sharpness": chart.finding(steepest.mean(), fall, 2 * ABRUPT, near),
    }
