"""Network, dots, streaks, vessels, shiny lines and scale: marks of a certain shape, on a certain colour."""

from dataclasses import replace

import cv2
import numpy as np

from afinn_features.arrays import Floats
from afinn_features.measures.clinical.loupe import Loupe, Marks
from afinn_features.measures.clinical.plate import Finding, Plate, blur, ramp, slopes
from afinn_features.measures.clinical.view import SOFTNESS, View

THIN, THICK = 1.1, 2.0  # the scales of the marks, in working pixels
NEIGHBOURHOOD = 4  # pixels over which marks make a pattern


def find_fine_structures(view: View) -> dict[str, Finding]:
    loupe = Loupe(view)
    on_slopes = loupe.marks(THIN)  # network often lies where the pigment fades
    thin, thick = on_slopes.without_edges(), loupe.marks(THICK).without_edges()
    plate = replace(view.close_up, ratio=blur(view.close_up.ratio, SOFTNESS))
    depth = view.lesion.depth[view.window]
    network = _network(on_slopes) * plate.brown
    boldness = ramp(blur(thick.dark_lines + 2 * thick.light_spots, NEIGHBOURHOOD), 0.3, 0.9)
    pigmented = (1 - plate.pink) * ramp(plate.redness, 0.65, 0.5)
    room = ramp(depth.max(), 4 * THICK, 10 * THICK)  # a tiny lesion is no globule
    globules = ramp(np.maximum(thin.dark_spots, room * thick.dark_spots), 0.8, 2.2) * pigmented * (1 - network)
    grey = ramp(plate.warmth, 0.35, 0.15) * ramp(plate.lab[..., 0], 20, 32) * pigmented
    streaks = _streaks(plate, thin, depth) * pigmented
    return {
        "network_cover": plate.cover(network),
        "thick_network_cover": plate.cover(network * boldness),
        "network_asymmetry": _one_sided(view, plate, network),
        "globule_cover": plate.cover(globules),
        "globule_asymmetry": _one_sided(view, plate, globules),
        "grey_dot_cover": plate.cover(ramp(thin.dark_spots, 0.6, 1.6) * grey),
        "streak_cover": plate.cover(streaks),
        "streak_asymmetry": _one_sided(view, plate, streaks),
        "vessel_cover": plate.cover(_vessels(plate, thin)),
        "shiny_line_cover": plate.cover(_shiny_lines(plate, thin, thick)),
        "scale_cover": plate.cover(_scale(plate, thin, thick)),
    }


def _network(marks: Marks) -> Floats:
    """Dark lines around light holes. Globules are the reverse: dark spots between light lines."""
    holes = blur(marks.light_spots, NEIGHBOURHOOD)
    mesh, reverse = (
        blur(lines + 2 * spots, NEIGHBOURHOOD)
        for lines, spots in ((marks.dark_lines, marks.light_spots), (marks.light_lines, marks.dark_spots))
    )
    return np.asarray(ramp(holes, 0.05, 0.13) * ramp(mesh / (reverse + 0.05), 0.8, 1.0))


def _streaks(plate: Plate, marks: Marks, depth: Floats) -> Floats:
    """Dark lines in the outer third of the lesion that point at the border. Stubble has no pigment around it."""
    x, y = slopes(blur(depth, 3))
    mean, stretch, shear = marks.curvature
    outward = stretch * (x * x - y * y) + 2 * shear * x * y
    radial = np.maximum(mean - outward - np.abs(mean + outward), 0)
    rim = ramp(depth / float(depth.max()), 0.45, 0.3)
    return np.asarray(ramp(blur(radial, 1), 0.8, 2) * rim * ramp(blur(plate.darkness, NEIGHBOURHOOD), 12, 22))


def _vessels(plate: Plate, marks: Marks) -> Floats:
    """Dark lines and dots that are redder than what lies around them, and no browner."""
    red, green, blue = (density - blur(density, NEIGHBOURHOOD) for density in plate.density)
    blood = np.minimum(green - red, 2 * (green - 0.45 * red - 0.55 * blue))
    dark = np.maximum(marks.dark_lines, marks.dark_spots)
    return np.asarray(
        ramp(dark, 0.3, 1.1) * ramp(blood, 0.005, 0.03) * (1 - plate.brown) * ramp(plate.density[0], 0.6, 0.3)
    )


def _shiny_lines(plate: Plate, thin: Marks, thick: Marks) -> Floats:
    """Light lines that are white rather than tan. They lie in the skin, so unlike scale they are no lighter than it."""
    lines = np.minimum(blur(thin.light_lines, 0.7), 2 * thick.light_lines)
    lightness, _, yellowness = cv2.split(plate.lab)
    return np.asarray(
        ramp(lines, 0.5, 1.5) * ramp(yellowness, 14, 6) * ramp(lightness, 30, 45) * ramp(lightness, 78, 70)
    )


def _scale(plate: Plate, thin: Marks, thick: Marks) -> Floats:
    """Crisp flecks that are about as light as the skin, or lighter."""
    flecks = np.maximum(thin.light_spots, thick.light_spots) + thin.light_lines / 2
    return np.asarray(ramp(flecks, 1, 2.8) * ramp(plate.lab[..., 0], 64, 76))


def _one_sided(view: View, plate: Plate, cover: Floats) -> Finding:
    """The percentage of the lesion that `cover` fills beyond what it fills on the opposite side."""
    chart = view.chart
    nearby = blur(view.charted(cover * plate.mask), 3)
    excess = np.maximum(nearby - nearby[::-1, ::-1], 0)
    value = 100 * excess.sum() / np.count_nonzero(chart.mask)
    unmatched = chart.finding(value, excess / (nearby + 1e-3), region=np.ones_like(chart.mask))
    marks = plate.cover(cover)
    return Finding(float(value), lambda: marks.where() * unmatched.where())
