"""The paper's 282 features. The paper names only nine, so their composition is a reconstruction."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from afinn_features.catalogue.feature import Feature

BRIGHTNESS_CUTS = tuple(range(5, 231, 25))
BORDER_DIVISORS = tuple(range(5, 41, 5))
TEXTURE_DIVISORS = (2, 4, 8, 16, 32, 64)
COLOUR_BINS = (8, 16)

PAPER_NINE = (
    "tumour_green_min",
    "periphery_red_min",
    "tumour_vs_skin_green_min",
    "tumour_red_max",
    "tumour_red_sd",
    "tumour_saturation_sd",
    "tumour_hue_skewness",
    "periphery_blue_skewness",
    "dark130_share",
)


class _Channel(NamedTuple):
    label: str
    unit: str
    low: str
    high: str


CHANNELS = {
    "red": _Channel("red", "levels of 255", "dark", "light"),
    "green": _Channel("green", "levels of 255", "dark", "light"),
    "blue": _Channel("blue", "levels of 255", "dark", "light"),
    "hue": _Channel("hue", "degrees", "towards purple", "towards yellow"),
    "saturation": _Channel("saturation", "", "greyish", "vivid"),
    "value": _Channel("HSV value", "levels of 255", "dark", "light"),
}
STATISTICS = {"min": "minimum", "mean": "mean", "max": "maximum", "sd": "SD", "skewness": "skewness"}
_REGIONS = {"tumour": "the lesion", "periphery": "the lesion's rim"}


def _colour() -> Iterator[Feature]:
    for relative, region, channel, statistic in product((False, True), _REGIONS, CHANNELS, STATISTICS):
        words, place, summary = CHANNELS[channel], _REGIONS[region], STATISTICS[statistic]
        unit = "" if statistic == "skewness" else words.unit
        label = f"{summary} {'of ' if statistic in ('sd', 'skewness') else ''}{words.label} in {place}"
        definition = f"The {summary} of {words.label} over the {region}"
        if relative:
            name = f"{region}_vs_skin_{channel}_{statistic}"
            yield Feature(name, "colour", f"{label} relative to skin", unit, f"{definition}, minus that of the skin.")
        else:
            ends = {"sd": ("even", "varied"), "skewness": ("low", "high")}.get(statistic, (words.low, words.high))
            yield Feature(f"{region}_{channel}_{statistic}", "colour", label, unit, f"{definition}.", *ends)


def _colour_counts() -> Iterator[Feature]:
    for region, space, bins in product(_REGIONS, ("rgb", "hsv"), COLOUR_BINS):
        yield Feature(
            f"{region}_{space}_colours{bins}",
            "colour counts",
            f"number of {'coarse' if bins == 8 else 'fine'} {space.upper()} shades in {_REGIONS[region]}",
            "",
            f"Occupied cells of a {bins} x {bins} x {bins} {space.upper()} histogram of the {region}.",
            "small",
            "large",
        )


def _skin_and_rim() -> Iterator[Feature]:
    for channel, (label, unit, low, high) in CHANNELS.items():
        definition = f"The mean of {label} over the skin."
        yield Feature(f"skin_{channel}_mean", "colour", f"mean {label} of the skin", unit, definition, low, high)
    for channel, (label, unit, _, _) in CHANNELS.items():
        yield Feature(
            f"periphery_vs_interior_{channel}_mean",
            "colour",
            f"mean {label} in the lesion's rim relative to its centre",
            unit,
            f"The mean of {label} over the periphery, minus that over the rest of the tumour.",
        )


def _symmetry() -> Iterator[Feature]:
    for cut in BRIGHTNESS_CUTS:
        stem, part = f"dark{cut}", f"the part with brightness {cut} or less"
        yield Feature(
            f"{stem}_share",
            "symmetry",
            f"share of the lesion with brightness {cut} or less",
            "",
            f"The area of {part}, over the tumour's.",
            "small",
            "large",
        )
        yield Feature(
            f"{stem}_circularity",
            "symmetry",
            f"roundness of {part}",
            "",
            f"4π area / perimeter² of {part}, at most 1.",
            "ragged",
            "round",
        )
        for axis, direction in (("major", "lengthwise"), ("minor", "crosswise")):
            along = f"along the {axis} axis"
            for statistic, label, unit, definition, low, high in (
                (
                    "offset",
                    "offset",
                    "% of length",
                    "The distance from the tumour's centre to",
                    "central",
                    "off-centre",
                ),
                ("sd", "spread", "% of length", "The SD of position within", "narrow", "wide"),
                ("skewness", "lopsidedness", "", "The absolute skewness of position within", "slight", "marked"),
            ):
                name = f"{stem}_{axis}_{statistic}"
                text = f"{definition} {'the centre of ' if statistic == 'offset' else ''}{part}, {along}."
                yield Feature(name, "symmetry", f"{direction} {label} of {part}", unit, text, low, high)


def _border() -> Iterator[Feature]:
    for channel, divisor in product(("blue", "luminance"), BORDER_DIVISORS):
        scale, windows = f"over 1/{divisor} of the lesion's length", f"in border windows of side L/{divisor}"
        yield Feature(
            f"border_{channel}_ratio{divisor}",
            "border",
            f"inside-to-outside ratio of {channel} at the border, {scale}",
            "",
            f"Mean {channel} inside over mean {channel} outside, {windows}.",
        )
        yield Feature(
            f"border_{channel}_gradient{divisor}",
            "border",
            f"change in {channel} across the border, {scale}",
            "levels per % of length",
            f"Mean {channel} outside minus inside, over half the window's side, {windows}.",
            "gradual",
            "abrupt",
        )


def _texture() -> Iterator[Feature]:
    properties = {
        "energy": ("uniformity", "", "The root of the sum of p²"),
        "contrast": ("contrast", "", "The sum of p (i - j)²"),
        "homogeneity": ("smoothness", "", "The sum of p / (1 + (i - j)²)"),
        "entropy": ("disorder", "nats", "The sum of -p ln p"),
        "correlation": ("correlation", "", "The correlation of i and j"),
    }
    for divisor, (name, (label, unit, formula)) in product(TEXTURE_DIVISORS, properties.items()):
        yield Feature(
            f"texture_{name}{divisor}",
            "texture",
            f"texture {label} over 1/{divisor} of the lesion's length",
            unit,
            f"{formula}, for pairs of pixels L/{divisor} apart.",
        )


PAPER_FEATURES = (*_colour(), *_colour_counts(), *_skin_and_rim(), *_symmetry(), *_border(), *_texture())
