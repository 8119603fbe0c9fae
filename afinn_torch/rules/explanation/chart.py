"""The class-band chart: where each class lies on one input, with marks for the rule and the case."""

import math
from dataclasses import dataclass, replace

from afinn_torch.data.inputs import CategoryInput, NumberInput
from afinn_torch.data.layout import Label
from afinn_torch.pages import AMBER, BLUE, GREY, RED, shortened
from afinn_torch.rules.cautions import training_range
from afinn_torch.rules.explanation.account import Account, Ground
from afinn_torch.rules.explanation.checks import Check, shares_satisfying
from afinn_torch.rules.wording import Clause

_LONGEST_TICK = 24


@dataclass(frozen=True)
class Band:
    """A stretch of the axis, with a mark at `middle` if it has one."""

    label: str
    colour: str
    start: float
    end: float
    middle: float | None = None


@dataclass(frozen=True)
class BandChart:
    """What the chart shows, in the input's own units. Pages and `plot_bands` both draw from this.

    For a number, a class's band is its mean ± SD and `rule` is the printed range. For a categorical input, a band is
    the percentage of the class's training cases that meet the condition, and there are no marks.
    """

    low: float
    high: float
    bands: tuple[Band, ...]
    rule: Band | None = None
    case: float | None = None  # beyond `low` or `high` when far outside the training data
    suffix: str = ""
    levels: tuple[str, ...] = ()  # of an ordered category, which name its ticks
    whole: bool = False  # it takes only whole values
    fade: tuple[float, float] | None = None  # where an added rule's open term starts, and where it is full

    @classmethod
    def of(cls, explanation: Account, ground: Ground, check: Check) -> "BandChart":
        """Red and blue are `explanation.compared`; a rule for some third class adds its own in amber."""
        spec, classes = check.clause.input, explanation.model.classes
        labels: list[Label | None] = list(dict.fromkeys([*explanation.compared, ground.sentence.answer]))
        shown = zip(labels, (RED, BLUE, AMBER), strict=False) if spec.by_class else ()
        painted = [(classes.index(label), str(label), colour) for label, colour in shown]
        if check.clause.condition.is_blank is not None:
            return cls(0, 1, ())
        if isinstance(spec, CategoryInput):
            shares = 100 * shares_satisfying(check.clause)
            return cls(0, 100, tuple(Band(name, colour, 0, shares[k]) for k, name, colour in painted), suffix="%")
        spreads = [(name, colour, spec.by_class[k].mean, spec.by_class[k].sd) for k, name, colour in painted]
        spreads = spreads or [("all cases", BLUE, spec.mean, spec.sd)]
        bands = tuple(Band(name, colour, mean - sd, mean + sd, mean) for name, colour, mean, sd in spreads)
        if check.clause.added:  # a skewed input's mean less its SD may be a value that it cannot take
            least, most = training_range(spec)
            bands = tuple(replace(band, start=max(band.start, least), end=min(band.end, most)) for band in bands)
        return cls._with_marks(spec, check, bands)

    @classmethod
    def _with_marks(cls, spec: NumberInput, check: Check, bands: tuple[Band, ...]) -> "BandChart":
        clause, value = check.clause, check.reading.value
        fade = None if clause.start is None or clause.full is None else (clause.start, clause.full)
        marks = [
            mark
            for mark in (value, clause.low, clause.high, *(fade or ()))
            if spec.usual.low <= mark <= spec.usual.high
        ]
        marks += central_range(spec)
        marks += [end for band in bands for end in (band.start, band.end)]
        margin = (max(marks) - min(marks)) / 20 or abs(marks[-1]) or 1.0
        low, high = min(marks) - margin, max(marks) + margin
        start, end = (min(max(bound, low), high) for bound in drawn_range(clause))
        is_closed = low < clause.low and clause.high < high  # a shoulder's centre is its edge, not its peak
        rule = Band("rule", GREY, start, end, clause.condition.centre if is_closed else None)
        return cls(
            low,
            high,
            bands,
            rule,
            None if math.isnan(value) else value,
            levels=spec.levels or (),
            whole=spec.whole and clause.added,
            fade=fade,
        )

    @property
    def rows(self) -> tuple[Band, ...]:
        """From the top down."""
        return (self.rule, *self.bands) if self.rule else self.bands

    @property
    def ticks(self) -> dict[float, str]:
        """Two to five round values, each with its text."""
        if self.levels:
            return {k: shortened(self.levels[k], _LONGEST_TICK) for k in (0, len(self.levels) - 1)}
        least = max((self.high - self.low) / 4.5, self.whole)
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(factor * decade for factor in (1, 2, 2 if self.whole else 2.5, 5, 10) if factor * decade >= least)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {k * step: f"{k * step:.10g}{self.suffix}" for k in steps}

    def place(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 100."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)


def central_range(spec: NumberInput) -> tuple[float, float]:
    """Where most training values lie."""
    if spec.levels:
        return 0, max(len(spec.levels) - 1, 1)
    if (middle := spec.clip or spec.middle) and middle.low < middle.high:
        return middle.low, middle.high
    return spec.mean - 2.5 * spec.sd, spec.mean + 2.5 * spec.sd


def drawn_range(clause: Clause) -> tuple[float, float]:
    """Where a condition holds. On whole numbers each takes up some room, or "is 1" would not show."""
    is_whole = clause.added and isinstance(clause.input, NumberInput) and clause.input.whole
    room = 0.4 * (is_whole and clause.condition.centre is None and not clause.condition.strict)
    return clause.low - room, clause.high + room
