"""The clinical features: what dermatologists look for, in their words."""

from afinn_features.catalogue.feature import Feature

Grades = tuple[str, str, str, str, str]

_DEGREE = ("very slight", "slight", "moderate", "marked", "very marked")
_LEVEL = ("very low", "low", "moderate", "high", "very high")
_SIZE = ("very small", "small", "medium", "large", "very large")
# Most lesions have none of these, so the grade around the mean starts at zero and must be true of zero.
_PATCH = ("minimal", "very small", "absent or small", "sizeable", "extensive")


def _graded(name: str, label: str, unit: str, definition: str, grades: Grades = _DEGREE) -> Feature:
    return Feature(name, "clinical", label, unit, definition, grades[1], grades[3], grades)


def _counted(name: str, noun: str, definition: str) -> Feature:
    return Feature(name, "clinical", f"number of {noun}", "", definition, grades=_LEVEL, counts=noun)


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
    _graded(
        "colour_asymmetry",
        "asymmetry of colour",
        "",
        "Mean CIELAB distance between opposite points, leaving out lightness.",
    ),
    _graded(
        "structure_asymmetry",
        "asymmetry of structure",
        "",
        "Mean difference between opposite points in the strength of local texture, in CIELAB lightness.",
    ),
    _counted(
        "asymmetric_axes",
        "asymmetric axes",
        "How many of the two principal axes mirror the pigment with a mean error above a quarter of its mean.",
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
    _graded(
        "border_notching", "notching of the outline", "%", "Share of the convex hull that the lesion leaves empty."
    ),
    _graded(
        "rim_raggedness",
        "raggedness of pigment at the rim",
        "",
        "How fast pigment comes and goes on the way around the outer quarter of the radius (root mean square).",
    ),
    _graded(
        "rim_colour_change",
        "colour change around the rim",
        "",
        "How fast the balance of grey and brown changes on the way around the outer quarter of the radius.",
    ),
    _counted(
        "abrupt_sectors",
        "abrupt border sectors",
        "How many of eight sectors have a border so steep that the lesion's pigment would be gone in 0.4 radii.",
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
    _colour("white", "L above 80, lighter than the skin, and chroma below 17"),
    _colour("red", "a above 20 and above 1.25 b, L above 35"),
    _colour("blue-grey", "b below 9, a below 14, L from 22 to 70"),
    _colour("dark brown", "L below 48, and none of the colours above"),
    _colour("light brown", "L from 48 to 73, b above 0.8 a, and none of the colours above", _SIZE),
    _counted("colour_count", "colours", "How many of the six named colours cover at least 4% of the lesion."),
    _graded(
        "veil_area",
        "blue-white veil-like area",
        "%",
        "Share of the lesion in confluent, milky blue patches: blue-grey with b below 4 and L above 35.",
        _PATCH,
    ),
    _graded(
        "regression_area",
        "pale regression-like area",
        "%",
        "Share of the lesion in confluent inner patches that are nearly as light as the skin and less brown.",
        _PATCH,
    ),
    _graded(
        "colour_variety",
        "variety of colour",
        "",
        "Spread of the lesion's CIELAB colours away from their main run from light to dark.",
        _LEVEL,
    ),
    _graded(
        "red_mottling",
        "mottling with red or pink",
        "",
        "Contrast in redness (CIELAB a) between small neighbouring patches, beyond what their darkness explains.",
    ),
    _graded(
        "blue_mottling",
        "mottling of grey and brown",
        "",
        "Contrast in yellowness (CIELAB b) between small neighbouring patches, beyond what their darkness explains.",
    ),
)

_PATTERN = (
    _graded(
        "pigment_disorder",
        "disorder of the pigment pattern",
        "",
        "0 if pigment only fades from the centre outwards, 100 if it changes in all directions alike.",
    ),
    _graded(
        "pigment_patchiness",
        "patchiness of pigment",
        "",
        "Contrast between small pigmented and pale patches, as a percentage of full pigment.",
    ),
    _graded(
        "core_unevenness",
        "unevenness of the centre",
        "",
        "How fast broad light and dark areas alternate on the way around the inner 60% of the radius.",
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
    _counted("dot_count", "dark dots", "Round dark spots, a few pixels wide at the working size: dots and globules."),
    _graded(
        "network_area",
        "net-like area",
        "%",
        "Share of the lesion where small pale holes lie close together in pigment. A fine network is not resolved.",
        _PATCH,
    ),
    _counted("streak_count", "streak-like lines", "Short dark lines at the rim that run across the border."),
    _graded(
        "pattern_coarseness",
        "grain of the pigment pattern",
        "",
        "Contrast of features about 8 pixels wide over that of the finest, in red light at the working size.",
        ("very fine", "fine", "medium", "coarse", "very coarse"),
    ),
)

CLINICAL_FEATURES = (*_ASYMMETRY, *_BORDER, *_COLOURS, *_PATTERN, *_STRUCTURES)
