"""A case's values, set against a rule's conditions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from afinn_torch.data.encoding import Floats
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput, Spread
from afinn_torch.rules.cautions import Doubt
from afinn_torch.rules.grades import format_value, grade, grade_index
from afinn_torch.rules.numerals import plain
from afinn_torch.rules.schema import Model
from afinn_torch.rules.terms import membership
from afinn_torch.rules.wording import BLANK, Clause, Sentence

SHORT_RULE = 4  # up to this many conditions, all of an averaged rule are important
MOST_TELLING = 3  # of a longer rule, besides those that the case fails
_DIGITS = 4
_UNPRINTED = 0.005  # a membership this near to 0 or 1 prints as that
_NORMAL_SAMPLE = np.array([NormalDist().inv_cdf((k + 0.5) / 32) for k in range(32)])


@dataclass(frozen=True)
class Reading:
    """One of the case's values. For a category the numbers are level codes."""

    input: Input
    value: float  # as given; for a missing cell NaN, or among averaged rules its stand-in
    text: str  # the value with its unit, or the level
    grade: str  # the value in a word, where the model or the feature has words for it; else empty
    missing: bool
    doubt: Doubt | None = None

    @classmethod
    def of_number(cls, spec: NumberInput, given: float, seen: float, added: bool, doubt: Doubt | None) -> "Reading":
        """`given` is NaN for a missing cell."""
        if math.isnan(given):
            return cls(spec, seen, BLANK if added else f"missing, taken as {format_value(seen, spec)}", "", True, doubt)
        if not added:
            return cls(
                spec,
                given,
                number_text(given, spec) if doubt else format_value(given, spec),
                grade(given, spec),
                False,
                doubt,
            )
        word = spec.grades[grade_index(given, spec)] if spec.grades and not spec.counts else ""
        return cls(spec, given, number_text(given, spec), word, False, doubt)

    @classmethod
    def of_level(cls, spec: Input, seen: float, given: str | None, added: bool, doubt: Doubt | None) -> "Reading":
        """`given` is the cell as text, or None if it is missing."""
        if given is None:
            stand_in = f", taken as {format_value(seen, spec)}" if isinstance(spec, NumberInput) and not added else ""
            return cls(spec, seen, BLANK if added else f"missing{stand_in}", "", True, doubt)
        return cls(spec, seen, given if doubt or not spec.levels else str(spec.levels[int(seen)]), "", False, doubt)

    @property
    def outside(self) -> bool:
        """Whether it is far outside the training data, or a level that it never had."""
        return self.doubt is not None and self.doubt.is_outside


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
        """The condition without its input: "above 16.8 (from 15 to 18.6)"."""
        return self.clause.asks

    @property
    def verdict(self) -> str:
        """Agrees both with `asks` and with what the condition counts."""
        clause, value = self.clause, self.reading.value
        if not clause.added:
            return "holds" if self.holds else "fails"
        if not _UNPRINTED <= self.membership <= 1 - _UNPRINTED:
            return "holds" if self.membership > 0.5 else "fails"
        if math.isnan(value):
            return "counts in part"
        if clause.start is not None and clause.full is not None:
            along = (value - clause.start) / ((clause.full - clause.start) or math.nan)
        else:  # a band fades out over half its printed range again
            along = 0.5 + min(value - clause.low, clause.high - value) / ((clause.high - clause.low) or math.nan)
        return "holds" if along >= 1 else "fails, but for a trace" if along <= 0 else "holds in part"

    @property
    def found(self) -> str:
        """The case's side: "25.4", or among averaged rules "very large (25.4)"."""
        clause, reading, spec = self.clause, self.reading, self.reading.input
        if reading.missing or isinstance(spec, CategoryInput) or spec.levels:
            return reading.text
        if clause.added:
            ends = [end for end in (clause.low, clause.high, clause.start, clause.full) if end is not None]
            return number_text(reading.value, spec, ends) + f" ({reading.grade})" * bool(reading.grade)
        if spec.counts and reading.value.is_integer():
            return reading.grade
        if self.holds:
            return f"{reading.grade} ({reading.text})"
        end, side = (clause.low, "low") if reading.value < clause.low else (clause.high, "high")
        text = number_text(reading.value, spec, [end]) if reading.text == format_value(end, spec) else reading.text
        # A range can end inside a grade. That grade is among those asked for, so it cannot stand beside a failure.
        is_asked = grade_index(end, spec) == grade_index(reading.value, spec)
        return f"{text}, too {side}" if is_asked else f"{reading.grade} ({text}), too {side}"


def number_text(value: float, spec: NumberInput, ends: Sequence[float] = ()) -> str:
    """To four digits and whole units, or as many more as keep it on its own side of each of `ends`."""
    for digits in range(max(_DIGITS, len(f"{abs(value):.0f}")), 18):
        shown = float(f"{value:.{digits}g}")
        if all((shown < end, shown > end) == (value < end, value > end) for end in ends):
            value = shown
            break
    return f"{plain(value)} {spec.unit}".rstrip()


def check_rule(model: Model, sentence: Sentence, readings: Mapping[str, Reading]) -> tuple[Check, ...]:
    """Each of the rule's conditions against the case. In a long rule, the most telling come first."""
    clauses = list(sentence.clauses)
    if is_long := len(clauses) > SHORT_RULE and not model.added:
        own = model.classes.index(sentence.answer) if model.classes else None
        clauses.sort(key=lambda clause: -_telling(clause, own))
    checks = []
    for rank, clause in enumerate(clauses):
        reading = readings[clause.input.name]
        degree = float(membership(clause, [reading.value])[0])
        # The printed range is rounded outwards, and a value inside it must not read as a failure.
        by_range = clause.condition.centre is not None and not math.isnan(reading.value)
        holds = clause.low <= reading.value <= clause.high if by_range else degree >= 0.5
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
