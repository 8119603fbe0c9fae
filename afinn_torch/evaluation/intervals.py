"""Figures with 95% intervals from resampling whole groups, and paired differences between models."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from afinn_torch.metrics import Figure, Floats

Measure = Callable[[Floats | None], dict[str, Figure]]  # from row weights to figures

_RESAMPLES = 1000
_LEAST_RESAMPLES = 200
_WORK = 4_000_000  # rows x resamples; a table this long has narrow intervals, and gets fewer resamples
_BLOCK = 200_000  # weights at a time, to stay in the cache
_SHARING, _LARGEST_BLOCK = 25, 5_000_000  # but on a long table, so many resamples share each sort and each fit
_TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. Any of them is NaN where the rows do not define it."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "-"
        interval = "" if np.isnan(self.low) else f" ({self.low:{spec}} to {self.high:{spec}})"
        return f"{self.value:{spec}}{interval}"


@dataclass(frozen=True)
class Resampled:
    """A model's figures on the rows as they are, and on each resample."""

    values: dict[str, float]
    resamples: dict[str, Floats]

    def __sub__(self, other: "Resampled") -> "Resampled":
        """Paired: both were measured on the same resamples."""
        return Resampled(
            {name: value - other.values[name] for name, value in self.values.items()},
            {name: draws - other.resamples[name] for name, draws in self.resamples.items()},
        )

    def estimates(self) -> dict[str, Estimate]:
        """Each figure with its percentile interval."""
        estimates = {}
        for name, draws in self.resamples.items():
            defined = draws[np.isfinite(draws)]
            low, high = np.quantile(defined, [_TAIL, 1 - _TAIL]) if len(defined) else (np.nan, np.nan)
            estimates[name] = Estimate(self.values[name], float(low), float(high))
        return estimates


def resample(measures: Mapping[str, Measure], groups: NDArray[np.int64], seed: int = 0) -> dict[str, Resampled]:
    """Measure every model on the same resamples of the groups."""
    blocks: dict[str, list[dict[str, Figure]]] = {model: [] for model in measures}
    for weights in _weights(groups, seed):
        for model, measure in measures.items():
            blocks[model].append(measure(weights))
    results = {}
    for model, measure in measures.items():
        values = {name: float(value) for name, value in measure(None).items()}
        draws = {name: np.concatenate([np.zeros(0), *(block[name] for block in blocks[model])]) for name in values}
        results[model] = Resampled(values, draws)
    return results


def with_exact_bound(share: Estimate, n_groups: int) -> Estimate:
    """A share of 0 or 1 is the same in every resample, so its interval comes from the binomial instead."""
    if share.value not in (0, 1):
        return share
    bound = _TAIL ** (1 / n_groups)
    return Estimate(1.0, bound, 1.0) if share.value else Estimate(0.0, 0.0, 1 - bound)


def _weights(groups: NDArray[np.int64], seed: int) -> Iterator[Floats]:
    """(resamples, rows) blocks of how often each row's group was drawn. One group cannot be resampled."""
    distinct, codes = np.unique(groups, return_inverse=True)
    count, random = len(distinct), np.random.default_rng(seed)
    total = min(_RESAMPLES, max(_WORK // len(groups), _LEAST_RESAMPLES)) if count > 1 else 0
    step = max(_BLOCK // len(groups), min(_SHARING, _LARGEST_BLOCK // len(groups)), 1)
    for start in range(0, total, step):
        size = min(step, total - start)
        drawn = random.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
        yield np.bincount(drawn.ravel(), minlength=size * count).reshape(size, count)[:, codes].astype(float)
