"""Asymmetry: how each part of the lesion differs from the part opposite it."""

import numpy as np

from afinn_features.arrays import Floats
from afinn_features.measures.clinical.plate import Finding, Plate, blur
from afinn_features.measures.clinical.view import View

FAINT = 0.02  # optical density that is lost in the skin's own grain
MIRROR_MISMATCH = 0.25  # of the mean pigment


def find_asymmetry(view: View) -> dict[str, Finding]:
    chart = view.chart
    pigment = blur(chart.pigment, 1.5)
    spread = float(chart.pigment[chart.mask].std()) + FAINT
    texture = blur(np.abs(chart.darkness - blur(chart.darkness, 1.5)), 3)
    return {
        "shape_asymmetry": chart.share(~_opposite(chart.mask)),
        "pigment_asymmetry": chart.average(np.abs(pigment - _opposite(pigment)) / spread, 2),
        "colour_asymmetry": chart.average(_colour_mismatch(view), 8),
        "structure_asymmetry": chart.average(np.abs(texture - _opposite(texture)), 1),
        "asymmetric_axes": _asymmetric_axes(chart, pigment),
    }


def _opposite(values: Floats) -> Floats:
    return values[::-1, ::-1]


def _colour_mismatch(view: View) -> Floats:
    colour = blur(view.chart.lab, 1.5)
    difference = colour - _opposite(colour)
    return np.asarray(np.hypot(difference[..., 1], difference[..., 2]))


def _asymmetric_axes(chart: Plate, pigment: Floats) -> Finding:
    typical = float(np.abs(pigment[chart.mask]).mean()) + FAINT
    mismatches = [np.abs(pigment - np.flip(pigment, axis)) / typical for axis in (0, 1)]
    failed = [mismatch for mismatch in mismatches if mismatch[chart.mask].mean() > MIRROR_MISMATCH]
    return chart.finding(len(failed), np.max([np.zeros_like(pigment), *failed], axis=0))
