"""The feature families: each is a function from a Lesion to its features by name."""

from collections.abc import Callable, Mapping, Sequence

from afinn_features.catalogue import CATALOGUE
from afinn_features.measures.border import measure_border
from afinn_features.measures.clinical import measure_clinical, measure_group
from afinn_features.measures.colour import count_colours, measure_colour
from afinn_features.measures.lesion import Lesion
from afinn_features.measures.symmetry import measure_symmetry
from afinn_features.measures.texture import measure_texture

__all__ = ["FAMILIES", "Lesion", "measure"]

FAMILIES: Mapping[str, Callable[[Lesion], Mapping[str, float]]] = {
    "colour": measure_colour,
    "colour counts": count_colours,
    "symmetry": measure_symmetry,
    "border": measure_border,
    "texture": measure_texture,
    "clinical": measure_clinical,
}


def measure(lesion: Lesion, names: Sequence[str]) -> dict[str, float]:
    """The named catalogue features, in that order. Only their families run, and of the clinical family their groups."""
    values: dict[str, float] = {}
    for family, group in dict.fromkeys((CATALOGUE[name].family, CATALOGUE[name].group) for name in names):
        values.update(measure_group(lesion, group) if group else FAMILIES[family](lesion))
    return {name: float(values[name]) for name in names}
