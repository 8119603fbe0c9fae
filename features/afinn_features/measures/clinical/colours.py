"""The six colours of the ABCD rule, veil and regression, and colour variety. All are judged on the reference skin."""

import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.measures.clinical.plate import Finding, Plate, blur, detail
from afinn_features.measures.clinical.view import RIM, View
from afinn_features.morphology import dilate, erode

PRESENT = 4  # the percentage of the lesion from which a colour counts


def find_colours(view: View) -> dict[str, Finding]:
    chart = view.chart
    named = _named_colours(chart)
    shares = {name: chart.share(found) for name, found in named.items()}
    present = [named[name] for name, share in shares.items() if share.value >= PRESENT]
    edges = np.any([np.zeros_like(chart.mask), *(found & ~erode(found, 1) for found in present)], axis=0)
    milky = chart.lab[..., 0] > 35
    return {
        **{f"{name}_area": share for name, share in shares.items()},
        "colour_count": chart.finding(len(present), edges),
        "veil_area": chart.share(_confluent(named["blue_grey"] & milky & (chart.lab[..., 2] < 4) & chart.band(2))),
        "regression_area": chart.share(_confluent(_depigmented(chart))),
        "colour_variety": _variety(chart),
        "red_mottling": chart.average(np.abs(detail(view.tints[..., 0], 0.8)), 1),
        "blue_mottling": chart.average(np.abs(detail(view.tints[..., 1], 0.8)), 1),
    }


def _named_colours(chart: Plate) -> dict[str, Mask]:
    """Each pixel takes the first colour that fits it; one that looks like the skin takes none."""
    lightness, redness, yellowness = np.moveaxis(chart.lab, -1, 0)
    tests = {
        "black": lightness < 22,
        "white": (lightness > 80) & (np.hypot(redness, yellowness) < 17),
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
    """Well inside the lesion, yet with no more brown than the skin and nearly as light."""
    return np.asarray(chart.band(RIM / 2) & (chart.darkness < 8) & (chart.lab[..., 2] < 15) & (chart.lab[..., 1] < 18))


def _variety(chart: Plate) -> Finding:
    """The geometric mean of the colours' spread along their two lesser principal axes; the greatest is mere shade."""
    inside = chart.band(RIM / 2)
    centred: Floats = blur(chart.lab, 1) - chart.lab[inside].mean(axis=0)
    colours = centred[inside].astype(np.float64)
    colours -= colours.mean(axis=0)
    variances, axes = np.linalg.eigh(colours.T @ colours / len(colours))
    return chart.finding(np.abs(variances[:2].prod()) ** 0.25, np.linalg.norm(centred @ axes[:, :2], axis=2), 8, inside)
