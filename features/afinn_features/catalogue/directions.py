"""What dermoscopy expects of each clinical feature. A feature that is not named here may point either way."""

from dataclasses import replace

from afinn_features.catalogue.feature import Feature

# Asymmetry and disorder, an abrupt border, many colours, and the structures of the seven-point checklist.
_FOR_MELANOMA = """
    shape_asymmetry pigment_asymmetry colour_asymmetry structure_asymmetry red_asymmetry asymmetric_axes
    redness_asymmetry depth_asymmetry brown_lopsidedness network_asymmetry globule_asymmetry streak_asymmetry
    lesion_size border_notching rim_raggedness abrupt_sectors border_sharpness
    black_area white_area red_area blue_grey_area colour_count colour_variety red_mottling grey_mottling red_scatter
    pigment_disorder ring_departure pigment_patchiness blotch_offset dark_area_irregularity shade_scatter
    redness_patchiness rim_redness_patchiness veil_area regression_area blue_white_area blue_black_area scar_area
    pink_area ulcer_area thick_network_cover grey_dot_cover streak_count streak_cover vessel_cover shiny_line_cover
    sun_damage
"""
# A pink or white growth on damaged skin, with vessels, ulcers, scale or nests, and no order to it.
_FOR_CARCINOMA = """
    white_area red_area pink_area pearly_area unpigmented_area vessel_cover ulcer_area scale_cover shiny_line_cover
    ovoid_nest_area grey_dot_cover sun_damage redness_patchiness redness_asymmetry shade_scatter pigment_disorder
    shape_asymmetry
"""
# What moles and keratoses have: brown pigment, a network and a sharp border.
_AGAINST_CARCINOMA = """
    light_brown_area dark_brown_area network_area network_cover thick_network_cover border_sharpness abrupt_sectors
"""


def with_directions(feature: Feature) -> Feature:
    melanoma, carcinoma, benign = (
        int(feature.name in names.split()) for names in (_FOR_MELANOMA, _FOR_CARCINOMA, _AGAINST_CARCINOMA)
    )
    return replace(feature, melanoma=melanoma, carcinoma=carcinoma - benign)
