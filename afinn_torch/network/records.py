"""Rules as plain values, for writing a network by hand and for reading one out. All are in the inputs' own units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from afinn_torch.membership import MembershipFunction

Side = Literal["above", "below"]
UNKNOWN_LEVEL = -1  # the code of a level that training never saw


@dataclass(frozen=True)
class Term:
    """A fuzzy condition on a number: a band around `centre`, or open on one `side` and full from `centre` on.

    Shape values left out take the family's start. `blank` is the degree to which a blank cell satisfies it.
    """

    centre: float
    width: float
    shape: Mapping[str, float] = field(default_factory=dict)
    side: Side | None = None
    blank: float = 0.0

    @classmethod
    def ramp(
        cls,
        family: MembershipFunction,
        start: float,
        full: float,
        shape: Mapping[str, float] | None = None,
        blank: float = 0.0,
    ) -> Self:
        """The open term that starts at `start`, is half true midway, and is full at `full`."""
        half, reach = family.ramp(shape or {})
        width = (full - start) / 2 / reach
        return cls((start + full) / 2 - half * width, abs(width), shape or {}, "above" if width > 0 else "below", blank)

    @classmethod
    def band(
        cls,
        family: MembershipFunction,
        low: float,
        high: float,
        shape: Mapping[str, float] | None = None,
        blank: float = 0.0,
    ) -> Self:
        """The band that is at least half true from `low` to `high`."""
        first, last = family.half_range(shape or {})
        width = (high - low) / (last - first)
        return cls(low - first * width, width, shape or {}, None, blank)

    @property
    def signed_width(self) -> float:
        """Negative where the curve is mirrored."""
        return -self.width if self.side == "below" else self.width

    def half_range(self, family: MembershipFunction) -> tuple[float, float]:
        """The inputs between which the membership is at least 0.5."""
        ends = (family.ramp(self.shape).half, math.inf) if self.side else family.half_range(self.shape)
        low, high = sorted(self.centre + self.signed_width * z for z in ends)
        return low, high

    def ends(self, family: MembershipFunction) -> tuple[float, float]:
        """Where an open term starts, and where it is full."""
        half, reach = family.ramp(self.shape)
        return self.centre + self.signed_width * (half - reach), self.centre + self.signed_width * (half + reach)

    def opposite(self, family: MembershipFunction) -> Self:
        """The open term with the same ends, the other way round."""
        start, full = self.ends(family)
        return self.ramp(family, full, start, self.shape, 1 - self.blank)


@dataclass(frozen=True)
class Span:
    """A yes-or-no condition on a number: it lies from `low` to `high`, both included unless `strict`."""

    low: float = -math.inf
    high: float = math.inf
    blank: float = 0.0
    strict: bool = False


@dataclass(frozen=True)
class Levels:
    """A condition on a category: the codes that satisfy it, which may include UNKNOWN_LEVEL."""

    codes: frozenset[int]
    blank: float = 0.0


Condition = Term | Span | Levels

IS_BLANK = Span(math.inf, -math.inf, blank=1.0)
IS_NOT_BLANK = Span()


@dataclass(frozen=True)
class Rule:
    """IF every condition (keyed by input column) THEN the consequent: a value, or points, for each output."""

    conditions: Mapping[int, Condition]
    consequent: Sequence[float]


def direction_of(condition: Condition) -> int | None:
    """1 if a condition's degree only rises with its number, -1 if it only falls, 0 if it is level, and else None."""
    if isinstance(condition, Term):
        return {"above": 1, "below": -1, None: None}[condition.side]
    if isinstance(condition, Levels) or (math.isfinite(condition.low) and math.isfinite(condition.high)):
        return None
    return math.isfinite(condition.low) - math.isfinite(condition.high)
