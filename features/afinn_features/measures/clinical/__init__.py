"""What dermatologists look for: each feature's value, and a picture of where it was measured."""

from afinn_features.arrays import Pixels
from afinn_features.measures.clinical.pattern import find_pattern
from afinn_features.measures.clinical.picture import draw_evidence
from afinn_features.measures.clinical.view import Finding, View
from afinn_features.measures.lesion import Lesion

__all__ = ["draw_feature", "measure_clinical"]


def measure_clinical(lesion: Lesion) -> dict[str, float]:
    return {name: finding.value for name, finding in _findings(lesion).items()}


def draw_feature(lesion: Lesion, name: str) -> Pixels:
    """An RGB picture of the outlined lesion, tinted where the clinical feature `name` was found."""
    return draw_evidence(lesion, _findings(lesion)[name].where())


def _findings(lesion: Lesion) -> dict[str, Finding]:
    return find_pattern(View.of(lesion))
