"""What dermatologists look for: each feature's value, and a picture of where it was measured."""

from afinn_features.arrays import Pixels
from afinn_features.measures.clinical.asymmetry import find_asymmetry
from afinn_features.measures.clinical.border import find_border
from afinn_features.measures.clinical.colours import find_colours
from afinn_features.measures.clinical.pattern import find_pattern
from afinn_features.measures.clinical.picture import draw_evidence
from afinn_features.measures.clinical.plate import Finding
from afinn_features.measures.clinical.structures import find_structures
from afinn_features.measures.clinical.view import View
from afinn_features.measures.lesion import Lesion

__all__ = ["draw_feature", "measure_clinical"]


def measure_clinical(lesion: Lesion) -> dict[str, float]:
    return {name: finding.value for name, finding in _findings(lesion).items()}


def draw_feature(lesion: Lesion, name: str) -> Pixels:
    """An RGB picture of the outlined lesion, tinted where the clinical feature `name` was found."""
    return draw_evidence(lesion, _findings(lesion)[name].where())


def _findings(lesion: Lesion) -> dict[str, Finding]:
    view = View(lesion)
    finders = (find_asymmetry, find_border, find_colours, find_pattern, find_structures)
    return {name: finding for find in finders for name, finding in find(view).items()}
