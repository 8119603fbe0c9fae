"""A checklist in words and rounded numbers, which add up as printed and agree with the verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from afinn_features.catalogue import CATALOGUE
from afinn_torch.data.inputs import NumberInput
from afinn_torch.rules.numerals import plain
from afinn_torch.rules.wording import Clause
from afinn_torch.screening.checklist import Checklist, Finding, Sign
from afinn_torch.screening.models import is_age

_MOST_DIGITS = 9
_DOUBLINGS = "points"  # in version 1 rule files the unit of a logarithmic scale, which would pass for a finding's


@dataclass(frozen=True, eq=False)
class Line:
    """A finding and its points, in units of the last printed digit."""

    finding: Finding
    units: int

    @cached_property
    def features(self) -> list[str]:
        """Those that can be shown on the photo."""
        return [sign.clause.input.name for sign in self.finding.signs if sign.clause.input.name in CATALOGUE]

    @property
    def heading(self) -> str:
        """The title, which must not claim a condition that the lesion misses."""
        partly = self.features and not all(sign.met for sign in self.finding.signs if sign.known)
        return f"Only in part: {self.title.lower()}" if partly else self.title

    @property
    def title(self) -> str:
        if not self.finding.signs:
            return "No rule fits well"
        words = " and ".join(map(_name, self.finding.signs))
        return words[0].upper() + words[1:]


@dataclass(frozen=True)
class PrintedChecklist:
    """`lines` holds every finding. Points are whole numbers of the last of `digits` decimals."""

    checklist: Checklist
    lines: tuple[Line, ...]
    threshold: int
    digits: int

    @classmethod
    def of(cls, checklist: Checklist) -> "PrintedChecklist":
        """In tenths, unless a total just short of the threshold would then seem to reach it."""
        for digits in range(1, _MOST_DIGITS + 1):
            units = rounded_together([finding.points * 10**digits for finding in checklist.findings])
            threshold = round(checklist.threshold * 10**digits)
            if (sum(units) >= threshold) == checklist.flagged:
                break
        return cls(checklist, tuple(map(Line, checklist.findings, units)), threshold, digits)

    @property
    def total(self) -> int:
        return sum(line.units for line in self.lines)

    @cached_property
    def main(self) -> list[Line]:
        """The findings that are present, then the age. Averaged rules have no absent ones."""
        lines = [line for line in self.lines if line.units]
        lines = [
            line for line in lines if line.finding.present or not line.features or not self.checklist.rules.model.added
        ]
        return sorted(lines, key=lambda line: not line.features)

    @cached_property
    def faint(self) -> list[Line]:
        """Findings under half strength that still give points."""
        return [line for line in self.lines if line.units and line not in self.main]

    def in_full(self, line: Line) -> int:
        """The most that a finding can give, and never less than its rounded points."""
        return max(round(line.finding.full_points * 10**self.digits), line.units, key=abs)

    def text(self, units: float, sign: str = "") -> str:
        return f"{units / 10**self.digits:{sign}.{self.digits}f}".replace("-", "−")

    def place(self, units: float) -> float:
        """A percentage along a scale that starts at zero, or below a negative total or threshold."""
        low = 1.5 * min(0, self.total, self.threshold)
        reach = max(1.08 * (self.total - low), 2 * (self.threshold - low), 1)
        return round(100 * (units - low) / reach, 1)


def rounded_together(values: Sequence[float]) -> list[int]:
    """Each value rounded up or down, so that their sum is the rounded sum."""
    floors = np.floor(values)
    short = round(sum(values)) - int(floors.sum())
    floors[np.argsort(floors - values, kind="stable")[:short]] += 1
    return [int(value) for value in floors]


def asks(clause: Clause) -> str:
    """Where the condition holds at least half: "above 2.4", "at least 3"."""
    return _with_unit(clause.words if clause.added else clause.span or clause.words)


def found(sign: Sign) -> str:
    """The lesion's value, with more digits if two would put it on the wrong side of a limit."""
    spec, limits = sign.clause.input, np.array([sign.clause.low, sign.clause.high])
    assert isinstance(spec, NumberInput)
    if not sign.known:
        return "not given"
    for digits in range(max(0, 1 - math.floor(math.log10(max(abs(sign.value), spec.sd / 10)))), _MOST_DIGITS + 1):
        value = round(sign.value, digits)
        if (np.sign(value - limits) == np.sign(sign.value - limits)).all():
            break
    return _with_unit(f"{plain(value)} {spec.unit}".rstrip())


def _name(sign: Sign) -> str:
    """A finding of the form "above" goes by its feature's name."""
    clause, label = sign.clause, sign.clause.input.label
    if is_age(clause.input.name):
        return f"age {found(sign)}"
    if math.isfinite(clause.high):
        return f"{label} within a range" if math.isfinite(clause.low) else f"little {label}"
    return label


def _with_unit(text: str) -> str:
    return text.removesuffix(f" {_DOUBLINGS}").replace(" %", "%")
