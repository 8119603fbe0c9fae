"""Everything that decides a photo's feature values, recorded with each table and model."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from afinn_features.catalogue import DEFINITION_VERSION, FEATURE_SETS
from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.images import WORKING_SIZE
from afinn_features.segmentation import METHODS, Segmenter, load_segmenter

GIVEN_MASKS = "masks"


@dataclass(frozen=True)
class ExtractionSettings:
    """`segmenter` is a method (the learned ones with their `weights_hash`), or "masks" for the user's outlines."""

    features: str = "all"
    segmenter: str = "classical"
    weights_hash: str | None = None
    working_size: int = WORKING_SIZE
    version: int = DEFINITION_VERSION

    def __post_init__(self) -> None:
        if (self.version, self.working_size) != (DEFINITION_VERSION, WORKING_SIZE):
            raise InputError(
                f"these settings are for version {self.version} of the features at {self.working_size} pixels, "
                f"but this release measures version {DEFINITION_VERSION} at {WORKING_SIZE}; extract and train again"
            )
        for name, choices in (("features", tuple(FEATURE_SETS)), ("segmenter", (*METHODS, GIVEN_MASKS))):
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")

    @classmethod
    def of(cls, features: str, segmenter: Segmenter | None) -> "ExtractionSettings":
        """The settings for measuring with `segmenter`, or with given masks if it is None."""
        if segmenter is None:
            return cls(features, GIVEN_MASKS)
        return cls(features, segmenter.method, segmenter.weights_hash)

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "ExtractionSettings":
        if set(record) != set(cls().to_dict()):
            raise InputError(f"extraction settings must hold {', '.join(cls().to_dict())}; found {', '.join(record)}")
        return cls(**record)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return FEATURE_SETS[self.features]

    def load_segmenter(self, choice: StrPath | None = None) -> Segmenter:
        """The recorded segmenter. `choice` says where it is, if its weights are not the shipped ones."""
        if self.segmenter == GIVEN_MASKS:
            raise InputError("the model was trained on given masks, so it needs them here too: pass --masks DIR")
        segmenter = load_segmenter(choice or self.segmenter)
        if (segmenter.method, segmenter.weights_hash) != (self.segmenter, self.weights_hash):
            wanted = f"{self.segmenter} segmenter" + (f" with SHA-256 {self.weights_hash}" if self.weights_hash else "")
            raise InputError(f"the model was trained on outlines from the {wanted}; name that one with --segmenter")
        return segmenter
