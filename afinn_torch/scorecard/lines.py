"""The lines that a card may have: yes-or-no forms of the fuzzy rules, and of their parts."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from afinn_torch.data.inputs import CategoryInput, Input
from afinn_torch.fitting.rounding import Column, rounded
from afinn_torch.fitting.vocabulary import degrees_of
from afinn_torch.membership import MembershipFunction
from afinn_torch.network import AFINN, Condition, Levels, Span, Term
from afinn_torch.network.records import IS_BLANK, IS_NOT_BLANK, UNKNOWN_LEVEL
from afinn_torch.scorecard.constants import CARD

Line = tuple[tuple[int, Condition], ...]  # conditions, each with its input's position

_BAND_WIDTHS = (1.0, 0.7, 1.4)  # times the stretch in which a band is half true


class Lines:
    """The given rules' lines, which come first, and every other candidate."""

    def __init__(self, network: AFINN, specs: Sequence[Input], inputs: Tensor) -> None:
        self._network, self._specs = network, specs
        self._columns = [Column.of(line) for line in inputs.T.numpy()]
        given: list[Line] = []
        others: list[Line] = []
        for slot, rule in network.rules().items():
            if network.given[slot]:
                given.append(tuple((i, self._as_given(i, own)) for i, own in rule.conditions.items()))
                continue
            forms = [[(i, form) for form in self._forms(i, own)] for i, own in rule.conditions.items()]
            for size in sorted({1, max(len(forms) - 1, 1), len(forms)}):
                for part in itertools.combinations(forms, size):
                    # The forms nearest to the fuzzy conditions come first.
                    ranks = sorted(itertools.product(*(range(len(own)) for own in part)), key=sum)[: CARD.variants]
                    others += [tuple(own[k] for own, k in zip(part, each, strict=True)) for each in ranks]
        for i, (spec, column) in enumerate(zip(specs, self._columns, strict=True)):
            if column.blanks and not isinstance(spec, CategoryInput):
                others.append(((i, IS_BLANK),))
        self.n_given = len(given)
        self.lines = [*given, *(line for line in dict.fromkeys(sorted(others, key=len)) if line not in given)]

    def holding(self, inputs: Tensor) -> Tensor:
        """(lines, rows): 1 where a line holds, else 0."""
        place = {own: k for k, own in enumerate(dict.fromkeys(itertools.chain(*self.lines)))}
        degrees = degrees_of(self._network, list(place), inputs).detach().float()
        return torch.stack([degrees[[place[own] for own in line]].prod(0) for line in self.lines])

    def opposite(self, line: Line) -> Line | None:
        """The line that holds for just the other cases, where it is as plain to say."""
        (i, own), *further = line
        spec, column = self._specs[i], self._columns[i]
        if further:
            return None
        if isinstance(own, Levels):
            assert isinstance(spec, CategoryInput)
            others = frozenset(range(len(spec.levels))) - own.codes
            names = [spec.levels[code] for code in others]
            return ((i, Levels(others)),) if 0 < len(others) <= max(len(own.codes), 3) and None not in names else None
        assert isinstance(own, Span)
        if column.blanks and not own.blank:
            return None
        if own.low == own.high and len(column.values) == 2:
            value = float(column.values[column.values != own.low][0])
            return ((i, Span(value, value)),)
        if math.isfinite(own.low) == math.isfinite(own.high):
            return None
        rises = math.isfinite(own.high)
        return ((i, self._open(i, own.high if rises else own.low, rises, included=own.strict)),)

    def _as_given(self, i: int, own: Condition) -> Condition:
        """Its own words: a fuzzy term counts from where it is half true."""
        if isinstance(own, Term):
            family = self._network.families[i]
            low, high = (float(f"{end:.7g}") for end in own.half_range(family))
            own = Span(low, high, own.blank, strict=bool(own.side))
        return replace(own, blank=float(own.blank == 1))

    def _forms(self, i: int, own: Condition) -> list[Condition]:
        spec, column = self._specs[i], self._columns[i]
        if isinstance(own, Levels):
            assert isinstance(spec, CategoryInput)
            # "Is not" would leave a reader in doubt about a blank.
            return [Levels(own.codes - {UNKNOWN_LEVEL} if spec.blanks else own.codes)]
        if own in (IS_BLANK, IS_NOT_BLANK):
            return [own]
        spans = [own] if isinstance(own, Span) else list(self._cuts(i, own, self._network.families[i]))
        blanks = sorted((0.0, 1.0), key=lambda blank: abs(blank - own.blank)) if column.blanks else [0.0]
        return list(dict.fromkeys(replace(span, blank=blank) for span in spans for blank in blanks))

    def _cuts(self, i: int, term: Term, family: MembershipFunction) -> Iterator[Span]:
        column, (low, high) = self._columns[i], term.half_range(family)
        if math.isfinite(high - low):
            middle, reach = (low + high) / 2, (high - low) / 2
            for width in _BAND_WIDTHS:
                first, last = (_roundest(middle + side * width * reach, reach / 6, column) for side in (-1, 1))
                yield Span(first, last)
            return
        rises = math.isinf(high)
        start, full = replace(term, width=abs(term.width), side="above" if rises else "below").ends(family)
        for share in CARD.cuts:
            cut = _roundest(start + share * (full - start), abs(full - start) / 10, column)
            yield self._open(i, cut, rises, included=rises)

    def _open(self, i: int, cut: float, rises: bool, *, included: bool) -> Span:
        """Where a column has few whole values, "below 2" is said as "at most 1", and "at most 0" as "is 0"."""
        column = self._columns[i]
        beyond = cut + (1 if rises else -1)
        if column.whole and not included and len(column.values) <= 10 and cut.is_integer():
            cut, included = beyond, True
        span = Span(low=cut, strict=not included) if rises else Span(high=cut, strict=not included)
        plain = rounded(span, self._network.families[i], column, bool(self._network.directions[i]))
        assert isinstance(plain, Span)
        return plain


def _roundest(value: float, slack: float, column: Column) -> float:
    """The number with the fewest digits within `slack` of `value`, and a whole one in a column of such."""
    top = math.ceil(math.log10(slack)) + 1
    steps = np.outer(10.0 ** np.arange(top, top - 3, -1), (1, 0.5)).ravel()
    nearest = next(near for step in steps if abs((near := round(value / step) * step) - value) <= slack)
    return float(math.ceil(nearest - 1e-9)) if column.whole else round(float(nearest), 3 - top) + 0.0
