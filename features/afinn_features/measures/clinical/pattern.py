"""How pigment and colour are laid out over the lesion."""

import numpy as np

from afinn_features.arrays import Floats
from afinn_features.measures.clinical.view import RADIUS, Finding, View, X, Y, blur, slopes


def find_pattern(view: View) -> dict[str, Finding]:
    chart = view.chart
    mask = chart.mask
    spread = float(chart.pigment[mask].std()) + 0.01
    smooth = blur(chart.pigment, 1.5)
    structure = blur(np.abs(chart.darkness - blur(chart.darkness, 1.5)), 3)
    along_x, along_y = slopes(blur(chart.darkness, 0.7))
    outward = (along_x * X + along_y * Y) / RADIUS
    lopsided = mask ^ mask[::-1, ::-1]
    return {
        "lesion_size": chart.finding(100 * view.lesion.area / view.lesion.mask.size, mask),
        "shape_asymmetry": chart.finding(100 * chart.mean(lopsided), lopsided),
        "pigment_asymmetry": chart.averaged(_unlike_opposite(smooth) / spread, 2),
        "colour_asymmetry": chart.averaged(_unlike_opposite(blur(chart.lab[..., 2], 1.5)), 10),
        "structure_asymmetry": chart.averaged(_unlike_opposite(structure), 1),
        "outward_darkening": chart.averaged(np.maximum(outward, 0), 1.5),
        "colour_mottling": chart.averaged(
            np.linalg.norm((blur(chart.lab, 0.7) - blur(chart.lab, 1.4))[..., 1:], axis=2), 2
        ),
    }


def _unlike_opposite(values: Floats) -> Floats:
    return np.asarray(np.abs(values - values[::-1, ::-1]))
