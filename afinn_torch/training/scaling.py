"""The units in which a network trains, and the way back to the table's own."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from afinn_torch.constants import PAPER
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Floats
from afinn_torch.data.inputs import Interval
from afinn_torch.data.layout import Layout
from afinn_torch.data.summary import blurred, extremes, moments, quantiles
from afinn_torch.network import Condition, Levels, Span

_CHUNK_CELLS = 1 << 18
_FLOAT32_REACH = 1e15  # squares stay finite
_FAR = 300  # spreads from zero, beyond which float32 would blur a column
_ORDINARY_SPREADS = (1e-6, 1e9)


@dataclass(frozen=True)
class Scaling:
    """A network reads (cell - shift) / scale. The paper's first fills blanks and clips; `limits` is low, fill, high."""

    shift: Floats
    scale: Floats
    limits: Floats | None = None

    @classmethod
    def round_numbers(cls, layout: Layout, cases: Cases) -> Self:
        """Columns stay as they are, unless float32 cannot hold them; round numbers then stay round."""
        (low, median, high), (least, most) = quantiles(cases, (0.1, 0.5, 0.9)), extremes(cases.inputs.numpy())
        spread = np.where(high > low, high - low, np.where(most > least, most - least, 1))
        power = 10.0 ** np.floor(np.log10(spread))
        shift = np.where(np.abs(median) > _FAR * spread, np.round(median / power / 10) * power * 10, 0)
        scale = np.where((spread < _ORDINARY_SPREADS[0]) | (spread > _ORDINARY_SPREADS[1]), power, 1)
        codes = [*layout.levels, *layout.ranks]
        shift[codes], scale[codes] = 0, 1
        return cls(shift, scale)

    @classmethod
    def standard(cls, layout: Layout, cases: Cases) -> Self:
        """Filled with the median, clipped, and in SDs. Level codes pass through unchanged."""
        tail = PAPER.clipped_share
        low, lower, median, upper, high = quantiles(cases, (tail, 0.15, 0.5, 0.85, 1 - tail))
        spread = np.where(upper > lower, upper - lower, np.inf)
        low, high = np.maximum(low, lower - PAPER.fence * spread), np.minimum(high, upper + PAPER.fence * spread)
        if (flat := high <= low).any():  # a column that rarely differs says everything by its rare values
            low[flat], high[flat] = extremes(cases.inputs.numpy()[:, flat])
        limits = np.array([blurred(own, own[2] - own[0]) for own in zip(low, median, high, strict=True)]).T
        sample = cases.take(slice(20_000))
        cells = sample.inputs.numpy()
        shift, scale = moments(np.where(np.isnan(cells), limits[1], cells).clip(*limits[::2]), sample.weights.numpy())
        scale = np.where(high > low, np.maximum(scale, (high - low) / 16), 1.0)
        codes = list(layout.levels)
        limits[0, codes], limits[2, codes], shift[codes], scale[codes] = -1, np.inf, 0, 1
        return cls(shift, scale, limits)

    def keep(self, columns: list[int]) -> Self:
        """Only these columns."""
        return type(self)(
            self.shift[columns], self.scale[columns], None if self.limits is None else self.limits[:, columns]
        )

    def apply(self, cells: Floats) -> torch.Tensor:
        """Cells as the network reads them."""
        inputs, step = np.empty(cells.shape, np.float32), _CHUNK_CELLS // cells.shape[1] + 1
        for start in range(0, len(cells), step):
            part = cells[start : start + step]
            if self.limits is not None:
                part = np.where(np.isnan(part), self.limits[1], part).clip(self.limits[0], self.limits[2])
            inputs[start : start + step] = ((part - self.shift) / self.scale).clip(-_FLOAT32_REACH, _FLOAT32_REACH)
        return torch.from_numpy(inputs)

    def stored(self, column: int) -> dict[str, Any]:
        """What a rule file must say of a number for its rules to see what the network saw."""
        if self.limits is None or math.isinf(self.limits[2, column]):
            return {}
        low, fill, high = self.limits[:, column].tolist()
        return {"clip": Interval(low=low, high=high), "fill": fill}

    def inwards(self, column: int, condition: Condition) -> Condition:
        """A condition in the table's units, as the network takes it."""
        return _mapped(condition, -self.shift[column], 1 / self.scale[column], 0.0)

    def outwards(self, column: int, condition: Condition) -> Condition:
        """The reverse."""
        return _mapped(condition, 0.0, self.scale[column], self.shift[column])


def _mapped(condition: Condition, before: float, factor: float, after: float) -> Condition:
    def moved(value: float) -> float:
        return float((value + before) * factor + after)

    if isinstance(condition, Levels):
        return condition
    if isinstance(condition, Span):
        return replace(condition, low=moved(condition.low), high=moved(condition.high))
    return replace(condition, centre=moved(condition.centre), width=float(condition.width * factor))
