"""What dermatologists look for: each feature's value, and a picture of where it was measured."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from afinn_features.arrays import Pixels
from afinn_features.catalogue import CATALOGUE
from afinn_features.measures.clinical.asymmetry import find_asymmetry
from afinn_features.measures.clinical.border import find_border
from afinn_features.measures.clinical.colours import find_colours
from afinn_features.measures.clinical.fine import find_fine_structures
from afinn_features.measures.clinical.patches import find_patches
from afinn_features.measures.clinical.pattern import find_pattern
from afinn_features.measures.clinical.picture import draw_evidence
from afinn_features.measures.clinical.plate import Finding
from afinn_features.measures.clinical.structures import find_structures
from afinn_features.measures.clinical.sun import find_sun_damage
from afinn_features.measures.clinical.unevenness import find_unevenness
from afinn_features.measures.clinical.view import View
from afinn_features.measures.lesion import Lesion

__all__ = ["FINDERS", "draw_feature", "measure_clinical", "measure_group"]

FINDERS: Mapping[str, Callable[[View], Mapping[str, Finding]]] = {
    "asymmetry": find_asymmetry,
    "outline": find_border,
    "named colours": find_colours,
    "pattern": find_pattern,
    "coarse structures": find_structures,
    "unevenness": find_unevenness,
    "patches": find_patches,
    "fine structures": find_fine_structures,
    "surrounding skin": find_sun_damage,
}


def measure_clinical(lesion: Lesion) -> dict[str, float]:
    """Every clinical feature."""
    return {name: value for group in FINDERS for name, value in measure_group(lesion, group).items()}


def measure_group(lesion: Lesion, group: str) -> dict[str, float]:
    return {name: finding.value for name, finding in _findings(lesion, group).items()}


def draw_feature(lesion: Lesion, name: str) -> Pixels:
    """An RGB picture of the outlined lesion, tinted where the clinical feature `name` was found."""
    group = CATALOGUE[name].group
    return draw_evidence(lesion, _findings(lesion, group)[name].where(), whole=group == "surrounding skin")


# The last lesion's work is kept, because its pictures are drawn after it is measured.
@lru_cache(maxsize=len(FINDERS))
def _findings(lesion: Lesion, group: str) -> Mapping[str, Finding]:
    return FINDERS[group](_view(lesion))


@lru_cache(maxsize=1)
def _view(lesion: Lesion) -> View:
    return View(lesion)
