"""How unevenly redness, brown and shade lie. Change around the centre counts; rings are orderly."""

import numpy as np

from afinn_features.arrays import Floats
from afinn_features.measures.clinical.plate import Finding, Plate, blur, rms
from afinn_features.measures.clinical.view import RIM, View, X, Y, polar_slopes


def find_unevenness(view: View) -> dict[str, Finding]:
    chart = view.chart
    redness = blur(chart.redness, 1.5)
    rim = chart.band(-RIM / 2, 4 * RIM / 3)
    deep_pigment = blur(np.tanh(3 * chart.density[0]), 1)  # blood is clear in red light, and melanin is not
    return {
        "redness_patchiness": chart.intensity(polar_slopes(redness)[1], 0.8, chart.mask).in_doublings(0.04),
        "rim_redness_patchiness": chart.intensity(polar_slopes(redness)[1], 0.8, rim).in_doublings(0.04),
        "redness_asymmetry": _mirror_mismatch(chart, redness, 0.25).in_doublings(0.01),
        "depth_asymmetry": _mirror_mismatch(chart, deep_pigment, 0.4).in_doublings(0.02),
        "shade_scatter": _scatter(chart, chart.darkness),
        "brown_lopsidedness": _lopsidedness(chart, chart.brown),
    }


def _mirror_mismatch(chart: Plate, values: Floats, full: float) -> Finding:
    """The mean difference across whichever principal axis mirrors `values` better."""
    mismatches = (chart.average(np.abs(values - np.flip(values, axis)), full) for axis in (0, 1))
    return min(mismatches, key=lambda mismatch: mismatch.value)


def _scatter(chart: Plate, darkness: Floats) -> Finding:
    _, around = polar_slopes(blur(darkness, 2.5))
    spread = float(darkness[chart.mask].std()) + 0.5
    return chart.finding(rms(around[chart.mask]) / spread, np.abs(around), 3 * spread)


def _lopsidedness(chart: Plate, cover: Floats) -> Finding:
    """The first moment of `cover` about the centre, as a percentage of that of a half disc."""
    inside = cover[chart.mask] - cover[chart.mask].mean()
    moment = np.hypot((inside * X[chart.mask]).mean(), (inside * Y[chart.mask]).mean())
    return chart.finding(100 * moment / (2 / (3 * np.pi)), cover)
