"""The statistics of training columns that scaling and wording need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from afinn_features.catalogue import CATALOGUE
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Floats
from afinn_torch.data.inputs import CategoryInput, Input, Interval, NumberInput, Spread

TAIL_SHARE = 0.02  # clipped at each end
FENCE = 1.5  # nor may a value lie more than this many central spreads beyond the central 70%
_DESCRIBED_ROWS = 200_000
_SUMMARY_CELLS = 2_000_000


@dataclass(frozen=True)
class Scaling:
    """For each column: the clip range, the median, and the mean and SD after filling and clipping."""

    low: Floats
    high: Floats
    fill: Floats
    shift: Floats
    scale: Floats

    @classmethod
    def of(cls, cases: Cases) -> Self:
        """From canonical cases, whose first rows are a random sample. Category codes pass through unchanged."""
        sample = cases.take(slice(min(20_000, max(2_000, _SUMMARY_CELLS // len(cases.names)))))
        shares = (TAIL_SHARE, 0.15, 0.5, 0.85, 1 - TAIL_SHARE)
        low, lower, median, upper, high = np.nan_to_num(_quantiles(sample.cells, sample.counts, shares))
        spread = np.where(upper > lower, upper - lower, np.inf)
        low, high = np.maximum(low, lower - FENCE * spread), np.minimum(high, upper + FENCE * spread)
        if (flat := high <= low).any():  # a column that rarely differs says everything by its rare values
            low[flat] = np.nan_to_num(np.fmin.reduce(cases.cells[:, flat]))
            high[flat] = np.nan_to_num(np.fmax.reduce(cases.cells[:, flat]))
        for i in np.flatnonzero(high > low):  # a quantile is one case's exact value, which a model should not hold
            digits = 3 - math.floor(math.log10(high[i] - low[i]))
            low[i], median[i], high[i] = (round(float(value[i]), digits) for value in (low, median, high))
        clipped = np.where(np.isnan(sample.cells), median, sample.cells).clip(low, high)
        shift, scale = _moments(clipped, sample.counts)
        scale = np.where(high > low, np.maximum(scale, (high - low) / 16), 1.0)
        categorical = list(cases.levels)
        low[categorical], high[categorical], shift[categorical], scale[categorical] = -1, np.inf, 0, 1
        return cls(low, high, median, shift, scale)

    def standardise(self, cells: Floats) -> Floats:
        """Filled, clipped and scaled."""
        result: Floats = np.clip(cells, self.low, self.high)
        np.copyto(result, self.fill, where=np.isnan(result))
        result -= self.shift
        result /= self.scale
        return result

    def keep(self, columns: list[int]) -> Self:
        """Only these columns."""
        return type(self)(*(values[columns] for values in vars(self).values()))


def _quantiles(cells: Floats, counts: Floats, shares: Sequence[float]) -> Floats:
    """(shares, columns): weighted quantiles that pass over missing cells."""
    lines = np.ascontiguousarray(cells.T)
    order = lines.argsort(axis=1)
    ordered = np.take_along_axis(lines, order, axis=1)
    cumulative = (counts[order] * ~np.isnan(ordered)).cumsum(axis=1)
    places = np.array([(cumulative < share * cumulative[:, -1:]).sum(axis=1) for share in shares])
    return np.take_along_axis(ordered.T, places, axis=0)


def _moments(cells: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The weighted mean and SD of each column, passing over missing cells."""
    present = ~np.isnan(cells)
    totals = np.maximum(counts @ present, np.finfo(float).tiny)
    mean = counts @ np.where(present, cells, 0) / totals
    return mean, np.sqrt(counts @ np.where(present, cells - mean, 0) ** 2 / totals)


def describe_inputs(cases: Cases, scaling: Scaling, families: Sequence[str], *, clip: bool) -> list[Input]:
    """The stored record of each column, from canonical cases."""
    least, most = np.nan_to_num([np.fmin.reduce(cases.cells), np.fmax.reduce(cases.cells)])
    mean, sd = _moments(cases.cells, cases.counts)  # of every row: evaluation knows the training table by its means
    cases = cases.take(slice(_DESCRIBED_ROWS))
    margin = np.maximum(3 * sd, (most - least) / 2)
    whole = np.count_nonzero(np.abs(cases.cells - cases.cells.round()) > 0, axis=0) == 0
    classes = [cases.take(cases.targets == k) for k in range(len(cases.classes))]
    class_moments = [_moments(part.cells, part.counts) for part in classes]

    inputs: list[Input] = []
    for i, name in enumerate(cases.names):
        if i in cases.levels:
            shares = tuple(_level_shares(part, i) for part in classes)
            inputs.append(CategoryInput(name=name, label=name, levels=cases.levels[i], by_class=shares))
            continue
        entry = CATALOGUE.get(name)
        inputs.append(
            NumberInput(
                name=name,
                label=entry.label if entry else name,
                unit=entry.unit if entry else "",
                grades=entry.grades if entry else None,
                counts=entry.counts if entry else None,
                membership=families[i],
                clip=Interval(low=scaling.low[i], high=scaling.high[i]) if clip else None,
                fill=scaling.fill[i],
                usual=Interval(low=least[i] - margin[i], high=most[i] + margin[i]),
                mean=mean[i],
                sd=sd[i] or 1.0,
                whole=bool(whole[i]),
                by_class=tuple(Spread(mean=means[i], sd=sds[i]) for means, sds in class_moments),
            )
        )
    return inputs


def _level_shares(cases: Cases, column: int) -> tuple[float, ...]:
    totals = np.bincount(cases.cells[:, column].astype(int) + 1, cases.counts, len(cases.levels[column]) + 1)
    return tuple((totals[1:] / (totals.sum() or 1)).tolist())
