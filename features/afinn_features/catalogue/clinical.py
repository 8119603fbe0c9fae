"""The clinical features: what dermatologists look for, in their words."""

from afinn_features.catalogue.feature import Feature

_DEGREE = ("very slight", "slight", "moderate", "marked", "very marked")
_SIZE = ("very small", "small", "medium", "large", "very large")


def _graded(name: str, label: str, unit: str, definition: str, grades: tuple[str, str, str, str, str]) -> Feature:
    return Feature(name, "clinical", label, unit, definition, grades[1], grades[3], grades)


CLINICAL_FEATURES = (
    _graded("lesion_size", "lesion size in the picture", "%", "The lesion's share of the picture.", _SIZE),
    _graded("shape_asymmetry", "asymmetry of shape", "%", "Area with no counterpart opposite.", _DEGREE),
    _graded("pigment_asymmetry", "asymmetry of pigment", "", "Pigment difference of opposite points.", _DEGREE),
    _graded("colour_asymmetry", "asymmetry of colour", "", "Colour difference of opposite points.", _DEGREE),
    _graded("structure_asymmetry", "asymmetry of structure", "", "Texture difference of opposite points.", _DEGREE),
    _graded("outward_darkening", "darkening towards the edge", "", "Mean outward rise in darkness.", _DEGREE),
    _graded("colour_mottling", "colour mottling", "", "Colour contrast between neighbouring patches.", _DEGREE),
)
