"""The class-band chart: where each class lies on one input, with marks for the rule and the case."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from afinn_torch.data.inputs import CategoryInput, NumberInput
from afinn_torch.data.layout import Label
from afinn_torch.plots.style import AMBER, BLUE, GREY, INK, RED, literal, tidy
from afinn_torch.rules.explanation import Check, Explanation, Ground
from afinn_torch.rules.explanation.checks import shares_satisfying

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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

    @classmethod
    def of(cls, explanation: Explanation, ground: Ground, check: Check) -> "BandChart":
        """Red and blue are `explanation.compared`; a rule for some third class adds its own in amber."""
        spec, classes = check.clause.input, explanation.model.classes
        labels: list[Label | None] = list(dict.fromkeys([*explanation.compared, ground.sentence.answer]))
        shown = zip(labels, (RED, BLUE, AMBER), strict=False) if spec.by_class else ()
        painted = [(classes.index(label), str(label), colour) for label, colour in shown]
        if isinstance(spec, CategoryInput):
            shares = 100 * shares_satisfying(check.clause)
            return cls(0, 100, tuple(Band(name, colour, 0, shares[k]) for k, name, colour in painted), suffix="%")
        spreads = [(name, colour, spec.by_class[k].mean, spec.by_class[k].sd) for k, name, colour in painted]
        spreads = spreads or [("all cases", BLUE, spec.mean, spec.sd)]
        bands = tuple(Band(name, colour, mean - sd, mean + sd, mean) for name, colour, mean, sd in spreads)
        return cls._with_marks(spec, check, bands)

    @classmethod
    def _with_marks(cls, spec: NumberInput, check: Check, bands: tuple[Band, ...]) -> "BandChart":
        clause, value = check.clause, check.reading.value
        marks = [mark for mark in (value, clause.low, clause.high) if spec.usual.low <= mark <= spec.usual.high]
        marks += [spec.clip.low, spec.clip.high] if spec.clip else [spec.mean - spec.sd, spec.mean + spec.sd]
        marks += [end for band in bands for end in (band.start, band.end)]
        margin = (max(marks) - min(marks)) / 20 or abs(marks[-1]) or 1.0
        low, high = min(marks) - margin, max(marks) + margin
        start, end = (min(max(bound, low), high) for bound in (clause.low, clause.high))
        is_closed = low < clause.low and clause.high < high  # a shoulder's centre is its edge, not its peak
        return cls(
            low, high, bands, Band("rule", GREY, start, end, clause.condition.centre if is_closed else None), value
        )

    @property
    def rows(self) -> tuple[Band, ...]:
        """From the top down."""
        return (self.rule, *self.bands) if self.rule else self.bands

    @property
    def ticks(self) -> list[float]:
        """Two to five round values."""
        least = (self.high - self.low) / 4.5
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(factor * decade for factor in (1, 2, 2.5, 5, 10) if factor * decade >= least)
        return [k * step for k in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def place(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 100."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)


def plot_bands(ax: "Axes", chart: BandChart) -> None:
    """The class-band chart of one condition."""
    for row, band in enumerate(chart.rows):
        ax.barh(row, band.end - band.start, 0.7, band.start, color=band.colour, alpha=0.55)
        if band.middle is not None:
            ax.vlines(band.middle, row - 0.35, row + 0.35, band.colour, linewidth=2)
    if chart.case is not None:
        at = min(max(chart.case, chart.low), chart.high)
        ax.plot(at, -0.7, "v" if at == chart.case else ">" if at < chart.case else "<", color=INK, clip_on=False)
        ax.axvline(at, color=INK, visible=at == chart.case)
    ax.set(xlim=(chart.low, chart.high), ylim=(len(chart.rows) - 0.4, -0.7))
    ax.set_xticks(chart.ticks, [f"{tick:.10g}{chart.suffix}" for tick in chart.ticks])
    ax.set_yticks(range(len(chart.rows)), [literal(band.label) for band in chart.rows])
    tidy(ax)
