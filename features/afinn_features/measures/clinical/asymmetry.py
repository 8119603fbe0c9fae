"""Asymmetry: how each part of the lesion differs from the part opposite it."""

import numpy as np

from afinn_features.arrays import Floats
from afinn_features.measures.clinical.plate import FAINT, Finding, Plate, blur
from afinn_features.measures.clinical.view import RIM, View

MIRROR_MISMATCH = 0.25  # of the typical pigment


def find_asymmetry(view: View) -> dict[str, Finding]:
    chart = view.chart
    pigment = blur(chart.pigment, 1.5)
    spread = float(chart.pigment[chart.mask].std()) + FAINT
    return {
        "shape_asymmetry": chart.share(~_opposite(chart.mask)),
        "pigment_asymmetry": chart.average(np.abs(pigment - _opposite(pigment)) / spread, 2),
        "colour_asymmetry": chart.average(_colour_mismatch(view), 12).in_doublings(1),
        "structure_asymmetry": _texture_mismatch(chart, chart.darkness, 1).in_doublings(0.05),
        "red_asymmetry": _texture_mismatch(chart, 13 * np.tanh(view.tints[0] / 13), 0.3).in_doublings(0.015),
        "asymmetric_axes": _asymmetric_axes(chart, pigment),
    }


def _texture_mismatch(chart: Plate, values: Floats, full: float) -> Finding:
    texture = blur(np.abs(values - blur(values, 1.5)), 3)
    return chart.average(np.abs(texture - _opposite(texture)), full, chart.band(-0.8 * RIM))


def _opposite(values: Floats) -> Floats:
    return values[::-1, ::-1]


def _colour_mismatch(view: View) -> Floats:
    colour = blur(view.chart.lab, 1.5)
    difference = colour - _opposite(colour)
    return np.asarray(np.hypot(difference[..., 1], difference[..., 2]))


def _asymmetric_axes(chart: Plate, pigment: Floats) -> Finding:
    mismatches = [np.abs(pigment - np.flip(pigment, axis)) / chart.typical_pigment for axis in (0, 1)]
    failed = [mismatch for mismatch in mismatches if mismatch[chart.mask].mean() > MIRROR_MISMATCH]
    return chart.finding(len(failed), np.max([np.zeros_like(pigment), *failed], axis=0))
