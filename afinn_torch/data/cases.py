"""A table's rows once they are encoded: for a whole table, a batch, or the sample that edits are judged on."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

_HASHED_ROWS = 4096


class Cases(NamedTuple):
    """Rows of inputs with their targets."""

    inputs: Tensor  # (rows, columns): NaN where blank, level codes for categories
    targets: Tensor  # (rows, outputs): numbers, or whether the row has each class (of two, only the positive one)
    weights: Tensor  # (rows,): how many cases each row stands for
    groups: Tensor | None = None  # (rows,): rows of one patient share a number
    observed: Tensor | None = None  # the real targets where a teacher's stand in `targets`; NaN in made-up rows

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.weights)

    def take(self, rows: Any) -> "Cases":
        """The rows at these positions, under this mask or in this slice."""
        return Cases._make(None if part is None else part[rows] for part in self)

    def keep(self, columns: list[int]) -> "Cases":
        """Only these columns."""
        return self if columns == list(range(self.inputs.shape[1])) else self._replace(inputs=self.inputs[:, columns])

    def like(self, tensor: Tensor) -> "Cases":
        """On the device and in the type of `tensor`, with each column in one stretch of memory."""
        inputs, targets = (part.to(tensor).T.contiguous().T for part in (self.inputs, self.targets))
        observed = None if self.observed is None else self.observed.to(tensor)
        return Cases(inputs, targets, self.weights.to(tensor), self.groups, observed)

    def outcomes(self) -> tuple[Tensor, Tensor]:
        """The targets that were really seen, and weights that leave made-up rows out but keep the total."""
        if self.observed is None:
            return self.targets, self.weights
        weights = self.weights * ~self.observed[:, 0].isnan()
        return self.observed.nan_to_num(), weights * (self.weights.sum() / weights.sum())

    def canonical(self) -> "Cases":
        """Identical rows merged and counted, in an order that looks random and depends on their content alone."""
        keys, multipliers = np.zeros(self.size, np.uint64), np.random.default_rng(0)
        for block in (self.inputs, self.targets):
            odd = multipliers.integers(1 << 63, size=block.shape[1], dtype=np.uint64) * np.uint64(2) + np.uint64(1)
            for start in range(0, self.size, _HASHED_ROWS):
                part = block[start : start + _HASHED_ROWS].double().contiguous().numpy().view(np.uint64)
                keys[start : start + _HASHED_ROWS] += (part ^ (part >> np.uint64(32))) @ odd  # mixes in the high bits
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        weights = np.bincount(inverse, self.weights.numpy())
        return self.take(first[weights > 0])._replace(weights=torch.from_numpy(weights[weights > 0]))
