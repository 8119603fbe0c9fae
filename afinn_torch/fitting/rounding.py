"""Terms moved to numbers with few digits, so that the printed page is the model and not a likeness of it."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from afinn_torch.data.encoding import Floats
from afinn_torch.membership import MembershipFunction
from afinn_torch.network import Condition, Levels, Span, Term

STEPS_IN_A_REACH = 5  # at least; so rounding moves a degree by at most 0.05
_NUDGE = 1e-9  # in widths


class Column(NamedTuple):
    """What rounding needs to know of an input."""

    values: Floats  # distinct, and rising
    whole: bool
    blanks: bool

    @classmethod
    def of(cls, line: Floats) -> Self:
        """From its cells."""
        values = np.unique(line[~np.isnan(line)])
        return cls(values, bool((values == values.round()).all()), bool(np.isnan(line).any()))


def step_for(reach: float) -> float:
    """The power of ten to which a term with this reach is rounded."""
    return 10.0 ** math.floor(math.log10(reach / STEPS_IN_A_REACH) + 1e-6)


def rounded(condition: Condition, family: MembershipFunction, column: Column, directed: bool) -> Condition:
    """A learned condition as it will be printed. On whole numbers, a term within one step becomes yes or no."""
    if isinstance(condition, Levels) or not len(column.values):
        return condition
    blank = round(condition.blank, 1) if column.blanks else condition.blank
    if isinstance(condition, Span):
        return _plainest(replace(condition, blank=blank), column, directed)
    least, most = column.values[[0, -1]].tolist()
    low, high = sorted(condition.ends(family)) if condition.side else condition.half_range(family)
    middle, reach = (low + high) / 2, (high - low) / 2
    if not 0 < reach < math.inf:
        return condition
    step = max(step_for(reach), float(column.whole))
    first, last = math.ceil(least / step - 1e-6), math.floor(most / step + 1e-6)
    if column.whole or not condition.side:
        low, high = max(round(low / step), first), min(round(high / step), last)
    else:
        half = min(max(round(middle / step), first + 1), last - 1)
        steps = max(1, min(round(reach / step), half - first, last - half))
        low, high = half - steps, half + steps

    if column.whole and step == 1 and high - low <= 1:
        if condition.side is None:
            return Span(min(low, high), high, blank)
        start = min(max(math.ceil(middle), first + 1), last)
        return _plainest(
            Span(low=start, blank=blank) if condition.side == "above" else Span(high=start - 1, blank=blank),
            column,
            directed,
        )
    if high <= low:
        return condition
    return placed(replace(condition, blank=blank), family, low * step, high * step, inclusive=column.whole)


def placed(like: Term, family: MembershipFunction, low: float, high: float, *, inclusive: bool) -> Term:
    """`like`, with its printed ends at `low` and `high`, and a value at its half point just in or just out."""
    nudge = _NUDGE if inclusive else -_NUDGE
    if like.side is None:
        term = Term.band(family, low, high, like.shape, like.blank)
        return replace(term, width=term.width * (1 + _NUDGE))
    term = Term.ramp(family, *((low, high) if like.side == "above" else (high, low)), like.shape, like.blank)
    return replace(term, centre=term.centre - nudge * term.signed_width)


def _plainest(span: Span, column: Column, directed: bool) -> Span:
    """ "Is 0" for "is at most 0", and "is 1" for a flag. A direction needs the open end."""
    if directed or span.strict:
        return span
    if span.low == -math.inf and span.high == column.values[0]:
        return replace(span, low=span.high)
    if span.high == math.inf and span.low == column.values[-1] and len(column.values) == 2:
        return replace(span, high=span.low)
    return span
