"""The statistics of training columns that scaling and wording need."""

import math
from collections.abc import Sequence

import numpy as np

from afinn_features.catalogue import CATALOGUE
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Floats
from afinn_torch.data.inputs import CategoryInput, Input, Interval, NumberInput, Spread
from afinn_torch.data.layout import Layout

_DESCRIBED_ROWS = 200_000
_RANKED_CELLS = 2_000_000


def quantiles(cases: Cases, shares: Sequence[float]) -> Floats:
    """(shares, columns): weighted quantiles of canonical cases, whose first rows are a sample; 0 if all blank."""
    sample = cases.take(slice(min(20_000, max(2_000, _RANKED_CELLS // max(cases.inputs.shape[1], 1)))))
    lines = np.ascontiguousarray(sample.inputs.numpy().T)
    order = lines.argsort(axis=1)
    ordered = np.take_along_axis(lines, order, axis=1)
    cumulative = (sample.weights.numpy()[order] * ~np.isnan(ordered)).cumsum(axis=1)
    places = np.array([(cumulative < share * cumulative[:, -1:]).sum(axis=1) for share in shares])
    return np.asarray(np.nan_to_num(np.take_along_axis(ordered.T, places, axis=0)))


def extremes(cells: Floats) -> Floats:
    """(2, columns): the least and the most of each column; 0 if it is all blank."""
    return np.asarray(np.nan_to_num([np.fmin.reduce(cells), np.fmax.reduce(cells)]))


def moments(cells: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean and SD of each column, passing over blanks."""
    present = ~np.isnan(cells)
    totals = np.maximum(weights @ present, np.finfo(float).tiny)
    mean = weights @ np.where(present, cells, 0) / totals
    return mean, np.sqrt(weights @ np.where(present, cells - mean, 0) ** 2 / totals)


def blurred(values: Sequence[float], extent: float) -> list[float]:
    """Rounded to four digits of `extent`: a quantile is one case's exact value, which a model should not hold."""
    return [round(float(value), 3 - math.floor(math.log10(extent))) if extent > 0 else float(value) for value in values]


def describe_inputs(layout: Layout, cases: Cases, families: Sequence[str]) -> list[Input]:
    """The stored record of each column, from canonical cases."""
    cells = cases.inputs.numpy()
    (least, most), blanks = extremes(cells), np.isnan(cells).any(0)
    mean, sd = moments(cells, cases.weights.numpy())  # of every row: evaluation knows the training table by its means
    whole = np.count_nonzero(np.abs(cells - cells.round()) > 0, axis=0) == 0
    cases = cases.take(slice(_DESCRIBED_ROWS))
    margin, middle, truth = np.maximum(3 * sd, (most - least) / 2), quantiles(cases, (0.02, 0.98)), layout.truth(cases)
    classes = [cases.take(truth == k) for k in range(len(layout.classes))]
    class_moments = [moments(part.inputs.numpy(), part.weights.numpy()) for part in classes]

    inputs: list[Input] = []
    for i, name in enumerate(layout.names):
        if i in layout.levels:
            shares = tuple(_level_shares(part, i, len(layout.levels[i])) for part in classes)
            inputs.append(CategoryInput(name=name, label=name, levels=layout.levels[i], by_class=shares))
            continue
        entry = CATALOGUE.get(name)
        low, high = middle[:, i] if middle[1, i] > middle[0, i] else (least[i], most[i])
        low, high = blurred((low, high), high - low)
        inputs.append(
            NumberInput(
                name=name,
                label=entry.label if entry else name,
                unit=entry.unit if entry else "",
                grades=entry.grades if entry else None,
                counts=entry.counts if entry else None,
                membership=families[i],
                levels=layout.ranks.get(i),
                blanks=bool(blanks[i]),
                middle=Interval(low=low, high=high),
                usual=Interval(low=least[i] - margin[i], high=most[i] + margin[i]),
                mean=mean[i],
                sd=sd[i] or 1.0,
                whole=bool(whole[i]),
                by_class=tuple(Spread(mean=means[i], sd=sds[i]) for means, sds in class_moments),
            )
        )
    return inputs


def _level_shares(cases: Cases, column: int, count: int) -> tuple[float, ...]:
    codes = cases.inputs[:, column].nan_to_num(-1).numpy().astype(int)
    totals = np.bincount(codes + 1, cases.weights.numpy(), count + 1)
    return tuple((totals[1:] / (totals.sum() or 1)).tolist())
