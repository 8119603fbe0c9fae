"""The six colours of the ABCD rule, veil and regression, and colour variety. All are judged on the reference skin."""

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.measures.clinical.plate import Finding, Plate, blur, rms
from afinn_features.measures.clinical.view import CHART_RADIUS, RIM, View, polar_slopes
from afinn_features.morphology import dilate, erode

PRESENT = 4  # the percentage of the lesion from which a colour counts
JPEG_VARIANCE = 2  # added to each axis, so that the false colours of a compressed photo change little


def find_colours(view: View) -> dict[str, Finding]:
    chart = view.chart
    named = _named_colours(chart)
    shares = {name: chart.share(found) for name, found in named.items()}
    present = [named[name] for name, share in shares.items() if share.value >= PRESENT]
    edges = np.any([np.zeros_like(chart.mask), *(found & ~erode(found, 1) for found in present)], axis=0)
    milky_blue = named["blue_grey"] & (chart.lab[..., 0] > 28) & (chart.lab[..., 2] < 3)
    return {
        **{f"{name}_area": share for name, share in shares.items()},
        "colour_count": chart.finding(len(present), edges),
        "veil_area": chart.share(_confluent(milky_blue)),
        "regression_area": chart.share(_confluent(_depigmented(chart))),
        "colour_variety": _variety(chart).in_doublings(0.3),
        "red_mottling": _mottling(chart, view.tints[0]),
        "grey_mottling": _mottling(chart, view.tints[1]),
        "red_scatter": _scatter(chart, view.tints[0]),
    }


def _named_colours(chart: Plate) -> dict[str, Mask]:
    """Each pixel takes the first colour that fits it; one that looks like the skin takes none."""
    lightness, redness, yellowness = np.moveaxis(chart.lab, -1, 0)
    tests = {
        "black": lightness < 22,
        "white": (lightness > 76) & (np.hypot(redness, yellowness) < 15),
        "red": (redness > 20) & (redness > 1.25 * yellowness) & (lightness > 35),
        "blue_grey": (yellowness < 9) & (redness < 14) & (lightness < 70),
        "dark_brown": lightness < 48,
        "light_brown": (lightness < 73) & (yellowness > 0.8 * redness),
    }
    named, free = {}, chart.mask
    for name, fits in tests.items():
        named[name], free = free & fits, free & ~fits
    return named


def _confluent(found: Mask) -> Mask:
    return dilate(erode(found, 2), 2)


def _depigmented(chart: Plate) -> Mask:
    """Pale and hardly brown, with darker pigment on both sides: a lesion that is pale all over has lost nothing."""
    bay = np.ones((CHART_RADIUS + 1, CHART_RADIUS + 1), np.uint8)
    lost = cv2.morphologyEx(chart.darkness, cv2.MORPH_BLACKHAT, bay)
    _, redness, yellowness = np.moveaxis(chart.lab, -1, 0)
    return np.asarray(chart.band(RIM / 2) & (lost > 6) & (chart.darkness < 16) & (yellowness < 18) & (redness < 20))


def _variety(chart: Plate) -> Finding:
    """The geometric mean of the colours' spread along their two lesser principal axes; the greatest is mere shade."""
    inside = chart.band(0.8 * RIM)
    centred = blur(chart.lab, 1.5)
    centred -= centred[inside].mean(axis=0)
    colours = centred[inside].astype(np.float64)
    variances, axes = np.linalg.eigh(colours.T @ colours / len(colours))
    spread = np.prod(variances[:2] + JPEG_VARIANCE) ** 0.25 - np.sqrt(JPEG_VARIANCE)
    return chart.finding(max(spread, 0), np.linalg.norm(centred @ axes[:, :2], axis=2), 8, inside)


def _mottling(chart: Plate, tint: Floats) -> Finding:
    """Only change around the centre counts: a black core in a brown ring is not mottled."""
    _, around = polar_slopes(blur(tint, 1))
    return chart.intensity(around, 25, chart.mask).in_doublings(1)


def _scatter(chart: Plate, tint: Floats) -> Finding:
    """High for a tint in separate patches, low for one that lies in rings or on one side."""
    smooth = blur(tint, 2)
    _, around = polar_slopes(smooth)
    return chart.finding(rms(around[chart.mask]) / (float(tint[chart.mask].std()) + 0.2), smooth)
