"""How pigment is laid out: orderly around a centre, or in patches and blotches."""

import cv2
import numpy as np

from afinn_features.measures.clinical.plate import FAINT, Finding, Plate, blur
from afinn_features.measures.clinical.view import RIM, View, X, Y, polar_slopes
from afinn_features.morphology import as_bytes, erode


def find_pattern(view: View) -> dict[str, Finding]:
    chart = view.chart
    presence = np.tanh(1.2 * chart.pigment / chart.typical_pigment)  # 0 on skin, near 1 on the pigment, pale or dark
    return {
        "pigment_disorder": _disorder(chart).in_doublings(5),
        "ring_departure": _ring_departure(chart),
        "pigment_patchiness": chart.average(100 * np.abs(blur(presence, 0.8) - blur(presence, 1.6)), 6).in_doublings(
            0.3
        ),
        **_darkest(chart),
    }


def _ring_departure(chart: Plate) -> Finding:
    """How much of the pigment's spread is left after taking out the mean of each ring that follows the outline."""
    rings = np.clip(6 * chart.depth / chart.depth.max(), 0, 5).astype(int)
    inside, pigment = rings[chart.mask], chart.pigment[chart.mask]
    means = np.bincount(inside, pigment, 6) / np.maximum(np.bincount(inside, minlength=6), 1)
    departure = 100 * (chart.pigment - means[rings]) / (float(pigment.std()) + FAINT / 4)
    return chart.intensity(departure, 200, chart.mask)


def _disorder(chart: Plate) -> Finding:
    """0 where pigment only fades outwards, 100 where its slopes point anywhere."""
    region = chart.band(-RIM)
    outward, around = polar_slopes(np.sqrt(np.maximum(chart.pigment, 0) + 0.05))
    steepness = np.hypot(outward, around) + 1e-3
    astray = steepness + outward
    return chart.finding(
        100 * astray[region].sum() / steepness[region].sum(), astray, 2.5 * steepness[region].mean(), region
    )


def _darkest(chart: Plate) -> dict[str, Finding]:
    darkness = blur(chart.darkness, 1)
    faint, peak = np.percentile(darkness[chart.mask], (5, 97))
    blotches = chart.mask & (darkness >= faint + 0.8 * (peak - faint))
    dark = chart.mask & (darkness >= faint + 0.45 * (peak - faint))
    contours, _ = cv2.findContours(as_bytes(dark), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    perimeter = sum(cv2.arcLength(contour, True) for contour in contours)
    return {
        "darkest_pigment": chart.finding(peak, blotches),
        "blotch_offset": chart.finding(100 * np.hypot(X[blotches].mean(), Y[blotches].mean()), blotches),
        "dark_area_irregularity": chart.finding(perimeter / np.sqrt(4 * np.pi * dark.sum()), dark & ~erode(dark, 1)),
    }
