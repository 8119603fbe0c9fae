"""Coloured patches with a meaning in dermoscopy. A colour counts by degrees, so that no value steps at a threshold."""

import cv2
import numpy as np

from afinn_features.arrays import Floats
from afinn_features.measures.clinical.plate import Finding, Plate, blur, ramp
from afinn_features.measures.clinical.view import CHART_RADIUS, RIM, View
from afinn_features.morphology import disc

NEST_RADIUS = 7  # chart pixels: a nest is at most about a third of the lesion wide


def find_patches(view: View) -> dict[str, Finding]:
    chart = view.chart
    lightness, redness, yellowness = cv2.split(chart.lab)
    red, green, _ = chart.density
    blue = ramp(red, 0.15, 0.35) * ramp(chart.warmth, 0.2, 0)
    pale = ramp(lightness, 70, 78) * ramp(yellowness, 18, 10)
    return {
        "blue_white_area": chart.cover(_confluent(blue * ramp(lightness, 25, 35))),
        "blue_black_area": chart.cover(ramp(green, 0.8, 1.2) * ramp(chart.warmth, 0.15, -0.05)),
        "scar_area": chart.cover(_confluent(_lost_pigment(chart) * ramp(yellowness, 24, 15) * ramp(redness, 24, 16))),
        "pink_area": chart.cover(chart.pink * ramp(lightness, 35, 50)),
        "pearly_area": chart.cover(pale),
        "unpigmented_area": chart.cover(ramp(red, 0.3, 0.1) * (1 - chart.brown)),
        "ovoid_nest_area": chart.cover(_nests(chart)),
        "ulcer_area": chart.cover(_ulcers(chart)),
    }


def _confluent(cover: Floats) -> Floats:
    return cv2.morphologyEx(cover, cv2.MORPH_OPEN, disc(2))


def _lost_pigment(chart: Plate) -> Floats:
    """About as light as the skin, with real pigment on both sides."""
    bay = np.ones((CHART_RADIUS + 1, CHART_RADIUS + 1), np.uint8)
    pigment = chart.darkness * chart.mask * (1 - chart.pink)
    around = cv2.morphologyEx(pigment, cv2.MORPH_CLOSE, bay)
    lost = ramp(around - chart.darkness, 4, 12) * ramp(around, 12, 22)
    return np.asarray(lost * ramp(chart.darkness, 28, 16) * ramp(chart.depth, 0, RIM))


def _nests(chart: Plate) -> Floats:
    """Separate blue or grey spots on a ground that is neither dark nor brown, as a mole's dark centre is."""
    spots = _raised(chart.density[0])
    ground = ramp(chart.density[0] - spots, 0.6, 0.3) * ramp(blur(chart.brown, 5), 0.45, 0.2)
    return np.asarray(ramp(spots, 0.12, 0.3) * ramp(chart.warmth, 0.35, 0.15) * ramp(chart.redness, 0.4, 0.25) * ground)


def _ulcers(chart: Plate) -> Floats:
    """Deep red that stands out from its surroundings: blood darkens green far more than red, and blue no more."""
    red, green, _ = chart.density
    stands_out = ramp(_raised(blur(green - red, 0.5)), 0.12, 0.3)
    bloody = ramp(chart.redness, 0.35, 0.5) * ramp(chart.warmth - chart.redness, 0.3, 0.1) * ramp(green, 0.35, 0.6)
    return np.asarray(stands_out * bloody)


def _raised(values: Floats) -> Floats:
    return cv2.morphologyEx(values, cv2.MORPH_TOPHAT, disc(NEST_RADIUS))
