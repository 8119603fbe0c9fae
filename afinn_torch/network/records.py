"""Rules as plain values, for writing a network by hand and for reading one out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from afinn_torch.membership import MembershipFunction


@dataclass(frozen=True)
class Term:
    """A fuzzy condition on a number, in the input's own units. Shape values left out take the family's start."""

    centre: float
    width: float
    shape: Mapping[str, float] = field(default_factory=dict)

    def half_range(self, family: MembershipFunction) -> tuple[float, float]:
        """The inputs between which the membership is at least 0.5."""
        low, high = sorted(self.centre + self.width * z for z in family.half_range(self.shape))
        return low, high


Condition = Term | frozenset[int]  # a categorical condition is the set of level codes that satisfy it


@dataclass(frozen=True)
class Rule:
    """IF every condition (keyed by input column) THEN the consequent (a value for each output)."""

    conditions: Mapping[int, Condition]
    consequent: Sequence[float]
