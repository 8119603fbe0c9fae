"""Every feature's name, label, unit and definition. Imports no numerical library."""

from collections.abc import Mapping
from types import MappingProxyType

from afinn_features.catalogue.clinical import ABCD_FEATURES
from afinn_features.catalogue.directions import with_directions
from afinn_features.catalogue.feature import Feature
from afinn_features.catalogue.paper import PAPER_FEATURES, PAPER_NINE
from afinn_features.catalogue.structures import STRUCTURE_FEATURES

__all__ = ["CATALOGUE", "DEFINITION_VERSION", "FEATURE_SETS", "PAPER_NINE", "Feature"]

# Models refuse tables of another version. A changed measure is a new feature instead, so that stored ones still run.
DEFINITION_VERSION = 1

CLINICAL_FEATURES = tuple(map(with_directions, (*ABCD_FEATURES, *STRUCTURE_FEATURES)))
CATALOGUE: Mapping[str, Feature] = MappingProxyType(
    {feature.name: feature for feature in (*PAPER_FEATURES, *CLINICAL_FEATURES)}
)
FEATURE_SETS: Mapping[str, tuple[str, ...]] = MappingProxyType(
    {
        "paper": tuple(feature.name for feature in PAPER_FEATURES),
        "clinical": tuple(feature.name for feature in CLINICAL_FEATURES),
        "all": tuple(CATALOGUE),
    }
)
