"""The clinical features of the ABCD rule and of the pigment's pattern, in dermatologists' words."""

from afinn_features.catalogue.entries import LEVEL, PATCH, SIZE, Grades, counted, doubled, graded, group, share
from afinn_features.catalogue.feature import Feature


def _colour(colour: str, test: str, grades: Grades = PATCH) -> Feature:
    name = colour.replace(" ", "_").replace("-", "_")
    return share(f"{name}_area", f"{colour} area", f"that is {colour}", f"{test}.", grades)


_ASYMMETRY = group(
    "asymmetry",
    graded(
        "shape_asymmetry",
        "asymmetry of shape",
        "%",
        "Share of the lesion whose opposite point, through the centre, lies outside it.",
    ),
    graded(
        "pigment_asymmetry",
        "asymmetry of pigment",
        "",
        "Mean difference in pigment between opposite points, over the pigment's standard deviation.",
    ),
    doubled(
        "colour_asymmetry",
        "asymmetry of colour",
        "How much the hue and strength of colour differ between opposite points.",
        method="Mean distance in a and b.",
    ),
    doubled(
        "structure_asymmetry",
        "asymmetry of structure",
        "Mean difference between opposite points in the strength of light and dark texture.",
    ),
    doubled(
        "red_asymmetry",
        "asymmetry of reddish mottling",
        "Mean difference between opposite points in how much redness varies, beyond what darkness explains.",
        method="JPEG noise inflates it: prefer `redness_asymmetry`.",
    ),
    counted(
        "asymmetric_axes",
        "extent of asymmetry",
        "directions",
        "How many of the two principal axes mirror the pigment with a mean error above a quarter of its typical level.",
    ),
)

_BORDER = group(
    "outline",
    graded(
        "lesion_size",
        "lesion size in the picture",
        "%",
        "Square root of the lesion's share of the picture. It depends on magnification and is no diameter in mm.",
        SIZE,
    ),
    doubled(
        "border_notching",
        "notching of the outline",
        "How large the bays and notches in the outline are.",
        method="Share of the convex hull that the lesion leaves empty.",
    ),
    doubled(
        "rim_raggedness",
        "raggedness of pigment at the rim",
        "How fast pigment comes and goes on the way around the outer quarter of the radius.",
    ),
    counted(
        "abrupt_sectors",
        "extent of abrupt border",
        "sectors",
        "How many of eight sectors have a border so steep that the lesion's pigment would be gone in 0.25 radii.",
    ),
    graded(
        "border_sharpness",
        "sharpness of the border",
        "",
        "How abruptly the pigment ends, on average around the border.",
        LEVEL,
        "The steepest fall of pigment near the outline, in lesion pigments a radius, averaged over eight sectors.",
    ),
)

_COLOURS = group(
    "named colours",
    _colour("black", "L below 22"),
    _colour("white", "L above 76, as light as the skin, and chroma below 15"),
    _colour("red", "a above 20 and above 1.25 b, L above 35"),
    _colour("blue-grey", "b below 9, a below 14, L from 22 to 70"),
    _colour("dark brown", "L below 48, and none of the colours above"),
    _colour("light brown", "L from 48 to 73, b above 0.8 a, and none of the colours above", SIZE),
    counted("colour_count", "palette", "colours", "How many of the six named colours cover at least 4% of the lesion."),
    graded(
        "veil_area",
        "blue-white veil-like area",
        "%",
        "Share of the lesion in confluent, milky blue patches.",
        PATCH,
        "Blue-grey with b below 3 and L above 28.",
    ),
    graded(
        "regression_area",
        "pale regression-like area",
        "%",
        "Share of the lesion in confluent pale patches that are hardly brown and have darker pigment around them.",
        PATCH,
    ),
    doubled(
        "colour_variety",
        "variety of colour",
        "How far the lesion's colours differ other than by being lighter or darker.",
        LEVEL,
        "Spread of L, a and b along their two lesser principal axes.",
    ),
    doubled(
        "red_mottling",
        "reddish mottling",
        "How fast redness changes on the way around the centre, beyond what darkness explains.",
        method="Of a. JPEG noise inflates it: prefer `redness_patchiness`.",
    ),
    doubled(
        "grey_mottling",
        "mottling of grey and brown",
        "How fast yellowness changes on the way around the centre, beyond what darkness explains.",
        method="Of b.",
    ),
    graded(
        "red_scatter",
        "scatter of the redder patches",
        "",
        "How often redder and less red parts alternate around the centre, however faint the difference is.",
        method="JPEG noise inflates it: prefer `rim_redness_patchiness`.",
    ),
)

_PATTERN = group(
    "pattern",
    doubled(
        "pigment_disorder",
        "disorder of the pigment pattern",
        "Share of the pigment's slopes that do anything but fade from the centre outwards.",
    ),
    graded(
        "ring_departure",
        "departure from a concentric pattern",
        "%",
        "The pigment's spread within rings that follow the outline, as a share of its whole spread.",
    ),
    doubled(
        "pigment_patchiness",
        "patchiness of pigment",
        "Contrast between small pigmented and pale patches, relative to the lesion's pigment.",
    ),
    graded(
        "darkest_pigment",
        "darkest pigment",
        "",
        "How much darker than the skin the lesion's darkest parts are.",
        ("very faint", "faint", "medium", "dark", "very dark"),
        "L below the skin's, at the lesion's 97th percentile.",
    ),
    graded(
        "blotch_offset",
        "darkest blotch's distance from the centre",
        "% of radius",
        "Distance from the lesion's centre to the centre of the parts in the darkest fifth of its range.",
        SIZE,
    ),
    graded(
        "dark_area_irregularity",
        "irregularity of the darker areas",
        "",
        "Perimeter of the parts in the darker 55% of the lesion's range, over that of one disc of their area.",
    ),
)

_STRUCTURES = group(
    "coarse structures",
    counted(
        "dot_count",
        "dark dotting",
        "dots",
        "Round dark spots, a few pixels wide at the working size: dots and globules.",
    ),
    graded(
        "network_area",
        "net-like area",
        "%",
        "Share of the lesion where small, enclosed pale holes lie close together. A fine network is not resolved.",
        PATCH,
    ),
    counted("streak_count", "streaking at the rim", "lines", "Short dark lines at the rim that run across the border."),
)

ABCD_FEATURES = (*_ASYMMETRY, *_BORDER, *_COLOURS, *_PATTERN, *_STRUCTURES)
