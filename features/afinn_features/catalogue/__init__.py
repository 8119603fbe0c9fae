"""Every feature's name, label, unit and definition. Imports no numerical library."""

from collections.abc import Mapping
from types import MappingProxyType

from afinn_features.catalogue.clinical import CLINICAL_FEATURES
from afinn_features.catalogue.feature import Feature
from afinn_features.catalogue.paper import PAPER_FEATURES, PAPER_NINE

__all__ = ["CATALOGUE", "DEFINITION_VERSION", "FEATURE_SETS", "PAPER_NINE", "Feature"]

# Raise this whenever a photo would give other values than before: models refuse tables of another version.
DEFINITION_VERSION = 1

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
