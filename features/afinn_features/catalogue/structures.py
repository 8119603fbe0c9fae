"""The clinical features of dermoscopic structures, and of how unevenly colours and structures lie."""

from afinn_features.catalogue.entries import PATCH, SIZE, doubled, graded, group, share
from afinn_features.catalogue.feature import Feature

_UNEVENNESS = group(
    "unevenness",
    doubled(
        "redness_patchiness",
        "patchiness of reddish tones",
        "How much pink, red or red-brown alternates with other tones on the way around the centre.",
        method="Root mean square of redness's slope around the centre.",
    ),
    doubled(
        "rim_redness_patchiness",
        "patchiness of reddish tones at the rim",
        "How much pink, red or red-brown alternates with other tones on the way around the rim.",
        method="The same, from an eighth of the radius outside the outline to a third inside.",
    ),
    doubled(
        "redness_asymmetry",
        "asymmetry of reddish tones",
        "How much pink, red or red-brown differs between the lesion's halves, folded where they match best.",
        method="Mean difference across the better principal axis.",
    ),
    doubled(
        "depth_asymmetry",
        "asymmetry of dark pigment",
        "How much dark brown, grey and black differ between the lesion's halves, folded where they match best.",
        method="Likewise, of tanh(3 x density in red).",
    ),
    graded(
        "shade_scatter",
        "scatter of dark and light patches",
        "",
        "How much dark and light patches alternate on the way around the centre, rather than lying in rings.",
        method="Root mean square of L's slope around the centre, over its standard deviation.",
    ),
    graded(
        "brown_lopsidedness",
        "one-sidedness of brown",
        "%",
        "How far brown keeps to one side: 0 if it lies evenly, 100 if it fills exactly one half.",
        method="The first moment of brown about the centre, over a half disc's.",
    ),
)

_PATCHES = group(
    "patches",
    share(
        "blue_white_area",
        "blue-white veil",
        "in confluent blue or blue-grey that is not black",
        "Density in red 0.15 to 0.35, warmth 0.2 to 0, L 25 to 35.",
    ),
    share(
        "blue_black_area",
        "black or blue-black area",
        "that is very dark, and blue or neutral rather than brown",
        "Density in green 0.8 to 1.2, warmth 0.15 to -0.05.",
    ),
    share(
        "scar_area",
        "scar-like pale area",
        "that is pale and has pigment on both sides, as in regression",
        "L within 28 to 16 of the skin's, and 4 to 12 above the pigment around it; b 24 to 15, a 24 to 16.",
    ),
    share("pink_area", "pink or milky red area", "that is pink or red and not brown", "Pink, with L 35 to 50."),
    share(
        "pearly_area",
        "pearly pale area",
        "that is as light as the skin around it, and less tanned",
        "L 70 to 78, b 18 to 10.",
    ),
    share(
        "unpigmented_area",
        "area without pigment",
        "that has no brown, grey or black pigment",
        "Not brown, with density in red 0.3 to 0.1.",
        SIZE,
    ),
    share(
        "ovoid_nest_area",
        "blue-grey nests",
        "in separate blue or grey patches on a pale or pink ground",
        "Density in red 0.12 to 0.3 above a ground that is not brown, warmth 0.35 to 0.15.",
    ),
    share(
        "ulcer_area",
        "blood-red patches",
        "in deep red patches that stand out, as ulcers, erosions and blood do",
        "Density in green 0.35 to 0.6, redness 0.35 to 0.5, and redder than the surroundings.",
    ),
)


def _one_sided(name: str, what: str) -> Feature:
    definition = f"Share of the lesion with {what} that the opposite side does not match."
    return graded(f"{name}_asymmetry", f"uneven spread of {what}", "%", definition, PATCH)


_FINE_STRUCTURES = group(
    "fine structures",
    share(
        "network_cover",
        "pigment network",
        "where brown lines enclose pale holes",
        "Light spots and dark lines outweigh their reverse nearby.",
        SIZE,
    ),
    share(
        "thick_network_cover",
        "thick pigment network",
        "where the network has thick lines and wide holes",
        "Network with marks at the thick scale.",
    ),
    _one_sided("network", "pigment network"),
    share(
        "globule_cover",
        "dots and globules",
        "in round brown or black spots",
        "Dark spots at either scale, outside network and not red.",
    ),
    _one_sided("globule", "dots and globules"),
    share(
        "grey_dot_cover",
        "grey dots",
        "in small grey or blue-grey spots (peppering)",
        "Thin dark spots, with warmth 0.35 to 0.15 and L 20 to 32.",
    ),
    share(
        "streak_cover",
        "streaks at the rim",
        "in dark lines at the rim that point outwards",
        "Thin dark lines across the border, in pigment, in the outer third.",
    ),
    _one_sided("streak", "streaks"),
    share(
        "vessel_cover",
        "vessels",
        "in red lines and dots",
        "Thin dark marks that are redder than their surroundings, outside pigment.",
    ),
    share(
        "shiny_line_cover",
        "shiny white lines",
        "in whitish lines on a pink, grey or blue ground",
        "Light lines at both scales, with b 14 to 6, and darker than the skin.",
    ),
    share("scale_cover", "white scale", "in crisp white flecks, as keratin makes", "Light marks with L 64 to 76."),
)

_SURROUNDING_SKIN = group(
    "surrounding skin",
    doubled(
        "sun_damage",
        "mottling of the surrounding skin",
        "How much the skin around the lesion is freckled brown and pink, as sun damage leaves it.",
        method="Median contrast of density in blue beyond green, between blurs of 6 and 24 pixels.",
    ),
)

STRUCTURE_FEATURES = (*_UNEVENNESS, *_PATCHES, *_FINE_STRUCTURES, *_SURROUNDING_SKIN)
