"""A case's values, set against a rule's conditions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from afinn_torch.data.encoding import Floats
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput, Spread
from afinn_torch.network.records import UNKNOWN_LEVEL
from afinn_torch.rules.grades import format_value, grade
from afinn_torch.rules.schema import Model
from afinn_torch.rules.terms import membership
from afinn_torch.rules.wording import Clause, Sentence

SHORT_RULE = 4  # up to this many conditions, all are important
MOST_TELLING = 3  # of a longer rule, besides those that the case fails
_NORMAL_SAMPLE = np.array([NormalDist().inv_cdf((k + 0.5) / 32) for k in range(32)])


@dataclass(frozen=True)
class Reading:
    """One of the case's values. For a categorical input the numbers are level codes."""

    input: Input
    value: float  # as given, or the stand-in for a missing cell
    text: str  # the value with its unit, or the level
    grade: str  # one of the five grades; empty for a level or a missing cell
    missing: bool
    outside: bool  # far outside the training data, or a level that it never had

    @classmethod
    def of_number(cls, spec: NumberInput, given: float, seen: float, outside: bool) -> "Reading":
        """`given` is NaN for a missing cell."""
        if math.isnan(given):
            return cls(spec, seen, f"missing, taken as {format_value(seen, spec)}", "", True, False)
        return cls(spec, given, format_value(given, spec), grade(given, spec), False, outside)

    @classmethod
    def of_level(cls, spec: CategoryInput, code: int, given: str | None) -> "Reading":
        """`given` is the cell as text, or None if it is missing."""
        level = given if code == UNKNOWN_LEVEL else spec.levels[code]
        return cls(spec, code, "missing" if level is None else level, "", level is None, code == UNKNOWN_LEVEL)

    @property
    def caution(self) -> str | None:
        """Why this value weakens the answer, if it does."""
        spec = self.input
        if isinstance(spec, CategoryInput):
            unseen = f"{spec.label} is {self.text}, which the training data never had; it fails every condition on it."
            return unseen if self.outside else None
        if self.missing:
            return f"{spec.label} is missing; the training median, {format_value(self.value, spec)}, stands in for it."
        if self.outside:
            return f"{spec.label} is {self.text}, far outside the training data (mean {format_value(spec.mean, spec)})."
        return None


@dataclass(frozen=True)
class Check:
    """One condition beside the case's value. It `holds` where the value lies in the printed range."""

    clause: Clause
    reading: Reading
    membership: float
    holds: bool
    important: bool

    @property
    def asks(self) -> str:
        """The condition without its input: "large or very large (above 16.8)"."""
        return f"{self.clause.words} ({self.clause.span})" if self.clause.span else self.clause.words

    @property
    def found(self) -> str:
        """The case's side: "very large (25.4)"."""
        reading, spec = self.reading, self.reading.input
        if not reading.grade or isinstance(spec, CategoryInput):
            return reading.text
        if spec.counts and reading.value.is_integer():
            return reading.grade
        ends = [format_value(end, spec) for end in (self.clause.low, self.clause.high) if math.isfinite(end)]
        rounds_into_range = not self.holds and reading.text in ends
        text = f"{reading.value:.12g} {spec.unit}".rstrip() if rounds_into_range else reading.text
        # A range can end inside a grade, so the grade alone may not say why the value fails.
        side = "" if self.holds else ", too low" if reading.value < self.clause.low else ", too high"
        return f"{reading.grade} ({text}){side}"


def check_rule(model: Model, sentence: Sentence, readings: Mapping[str, Reading]) -> tuple[Check, ...]:
    """Each of the rule's conditions against the case. In a long rule, the most telling come first."""
    clauses = list(sentence.clauses)
    if is_long := len(clauses) > SHORT_RULE:
        own = model.classes.index(sentence.answer) if model.classes else None
        clauses.sort(key=lambda clause: -_telling(clause, own))
    checks = []
    for rank, clause in enumerate(clauses):
        reading = readings[clause.input.name]
        degree = float(membership(clause, [reading.value])[0])
        # The printed range is rounded outwards, and a value inside it must not read as a failure.
        holds = degree == 1 if isinstance(clause.input, CategoryInput) else clause.low <= reading.value <= clause.high
        checks.append(Check(clause, reading, degree, holds, not (is_long and holds and rank >= MOST_TELLING)))
    return tuple(checks)


def shares_satisfying(clause: Clause) -> Floats:
    """For each class, the mean membership of its training cases; numbers are taken as normal within a class."""
    spec = clause.input
    if isinstance(spec, CategoryInput):
        shares = np.array(spec.by_class or [[1 / len(spec.levels)] * len(spec.levels)])
        return np.asarray(shares @ membership(clause, np.arange(len(spec.levels))))
    spreads = spec.by_class or (Spread(mean=spec.mean, sd=spec.sd),)
    sample = np.array([spread.mean + spread.sd * _NORMAL_SAMPLE for spread in spreads])
    return np.asarray(membership(clause, sample).mean(1))


def _telling(clause: Clause, own: int | None) -> float:
    """How much better the rule's own class meets a condition than the others do; without classes, how rare it is."""
    shares = shares_satisfying(clause)
    if own is None or len(shares) == 1:
        return 1 - float(shares.mean())
    return float(shares[own] - np.delete(shares, own).mean())
