"""The clinical features: what dermatologists look for, in their words."""

from afinn_features.catalogue.feature import Feature

Grades = tuple[str, str, str, str, str]

_DEGREE = ("very slight", "slight", "moderate", "marked", "very marked")
_LEVEL = ("very low", "low", "moderate", "high", "very high")
_SIZE = ("very small", "small", "medium", "large", "very large")
# Most lesions have none of these, so the grade around the mean starts at zero and must be true of zero.
_PATCH = ("negligible", "minimal", "scant", "noticeable", "conspicuous")


def _graded(name: str, label: str, unit: str, definition: str, grades: Grades = _DEGREE) -> Feature:
    return Feature(name, "clinical", label, unit, definition, grades[1], grades[3], grades)


def _doubled(name: str, label: str, definition: str, grades: Grades = _DEGREE) -> Feature:
    return _graded(name, label, "points", f"{definition} Each point is about a doubling.", grades)


def _counted(name: str, label: str, noun: str, definition: str) -> Feature:
    return Feature(name, "clinical", label, "", definition, grades=_LEVEL, counts=noun)


def _colour(colour: str, test: str, grades: Grades = _PATCH) -> Feature:
    name = colour.replace(" ", "_").replace("-", "_")
    return _graded(f"{name}_area", f"{colour} area", "%", f"Share of the lesion that is {colour}: {test}.", grades)


_ASYMMETRY = (
    _graded(
        "shape_asymmetry",
        "asymmetry of shape",
        "%",
        "Share of the lesion whose opposite point, through the centre, lies outside it.",
    ),
    _graded(
        "pigment_asymmetry",
        "asymmetry of pigment",
        "",
        "Mean difference in pigment between opposite points, over the pigment's standard deviation.",
    ),
    _doubled("colour_asymmetry", "asymmetry of colour", "Mean distance in CIELAB a and b between opposite points."),
    _doubled(
        "structure_asymmetry",
        "asymmetry of structure",
        "Mean difference between opposite points in the strength of light and dark texture.",
    ),
    _doubled(
        "red_asymmetry",
        "asymmetry of reddish mottling",
        "Mean difference between opposite points in how much redness varies, beyond what darkness explains.",
    ),
    _counted(
        "asymmetric_axes",
        "extent of asymmetry",
        "directions",
        "How many of the two principal axes mirror the pigment with a mean error above a quarter of its typical level.",
    ),
)

_BORDER = (
    _graded(
        "lesion_size",
        "lesion size in the picture",
        "%",
        "Square root of the lesion's share of the picture. It depends on magnification and is no diameter in mm.",
        _SIZE,
    ),
    _doubled("border_notching", "notching of the outline", "Share of the convex hull that the lesion leaves empty."),
    _doubled(
        "rim_raggedness",
        "raggedness of pigment at the rim",
        "How fast pigment comes and goes on the way around the outer quarter of the radius.",
    ),
    _counted(
        "abrupt_sectors",
        "extent of abrupt border",
        "sectors",
        "How many of eight sectors have a border so steep that the lesion's pigment would be gone in 0.25 radii.",
    ),
    _graded(
        "border_sharpness",
        "sharpness of the border",
        "",
        "The steepest fall of pigment near the outline, in lesion pigments a radius, averaged over eight sectors.",
        _LEVEL,
    ),
)

_COLOURS = (
    _colour("black", "L below 22"),
    _colour("white", "L above 76, as light as the skin, and chroma below 15"),
    _colour("red", "a above 20 and above 1.25 b, L above 35"),
    _colour("blue-grey", "b below 9, a below 14, L from 22 to 70"),
    _colour("dark brown", "L below 48, and none of the colours above"),
    _colour("light brown", "L from 48 to 73, b above 0.8 a, and none of the colours above", _SIZE),
    _counted(
        "colour_count", "palette", "colours", "How many of the six named colours cover at least 4% of the lesion."
    ),
    _graded(
        "veil_area",
        "blue-white veil-like area",
        "%",
        "Share of the lesion in confluent, milky blue patches: blue-grey with b below 3 and L above 28.",
        _PATCH,
    ),
    _graded(
        "regression_area",
        "pale regression-like area",
        "%",
        "Share of the lesion in confluent pale patches that are hardly brown and have darker pigment around them.",
        _PATCH,
    ),
    _doubled(
        "colour_variety",
        "variety of colour",
        "Spread of the lesion's CIELAB colours away from their main run from light to dark.",
        _LEVEL,
    ),
    _doubled(
        "red_mottling",
        "reddish mottling",
        "How fast redness (CIELAB a) changes on the way around the centre, beyond what darkness explains.",
    ),
    _doubled(
        "grey_mottling",
        "mottling of grey and brown",
        "How fast yellowness (CIELAB b) changes on the way around the centre, beyond what darkness explains.",
    ),
    _graded(
        "red_scatter",
        "scatter of the redder patches",
        "",
        "How often redder and less red parts alternate around the centre, however faint the difference is.",
    ),
)

_PATTERN = (
    _doubled(
        "pigment_disorder",
        "disorder of the pigment pattern",
        "Share of the pigment's slopes that do anything but fade from the centre outwards.",
    ),
    _graded(
        "ring_departure",
        "departure from a concentric pattern",
        "%",
        "The pigment's spread within rings that follow the outline, as a share of its whole spread.",
    ),
    _doubled(
        "pigment_patchiness",
        "patchiness of pigment",
        "Contrast between small pigmented and pale patches, relative to the lesion's pigment.",
    ),
    _graded(
        "darkest_pigment",
        "darkest pigment",
        "",
        "CIELAB lightness below the skin's, at the lesion's 97th percentile.",
        ("very faint", "faint", "medium", "dark", "very dark"),
    ),
    _graded(
        "blotch_offset",
        "darkest blotch's distance from the centre",
        "% of radius",
        "Distance from the lesion's centre to the centre of the parts in the darkest fifth of its range.",
        _SIZE,
    ),
    _graded(
        "dark_area_irregularity",
        "irregularity of the darker areas",
        "",
        "Perimeter of the parts in the darker 55% of the lesion's range, over that of one disc of their area.",
    ),
)

_STRUCTURES = (
    _counted(
        "dot_count",
        "dark dotting",
        "dots",
        "Round dark spots, a few pixels wide at the working size: dots and globules.",
    ),
    _graded(
        "network_area",
        "net-like area",
        "%",
        "Share of the lesion where small, enclosed pale holes lie close together. A fine network is not resolved.",
        _PATCH,
    ),
    _counted(
        "streak_count", "streaking at the rim", "lines", "Short dark lines at the rim that run across the border."
    ),
)

CLINICAL_FEATURES = (*_ASYMMETRY, *_BORDER, *_COLOURS, *_PATTERN, *_STRUCTURES)
