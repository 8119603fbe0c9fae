"""Training rows in one canonical form, so that neither their order nor their repetition changes what is learned."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from afinn_features.errors import InputError
from afinn_torch.data.encoding import (
    Floats,
    Table,
    as_frame,
    is_categorical,
    level_codes,
    read_levels,
    read_numbers,
    refuse_infinity,
)

MAX_LEVELS = 200  # rarer levels than these satisfy no condition

Label = str | bool | int | float


@dataclass(frozen=True)
class Cases:
    """Rows of inputs with their targets. `counts` says how many cases each row stands for."""

    names: tuple[str, ...]
    cells: Floats  # (rows, columns): NaN where missing, level codes for categories
    levels: dict[int, tuple[str | None, ...]]  # by column, for the categorical ones
    target_names: tuple[str, ...]
    classes: tuple[Label, ...]  # empty for regression
    targets: NDArray[Any]  # (rows,) positions in `classes`, or (rows, outputs) numbers
    counts: Floats

    @classmethod
    def of(cls, table: Table, y: Any, *, classify: bool, sample_weight: ArrayLike | None = None) -> Self:
        """Check and encode a table. Whole-number weights count as repeated rows; others are scaled to a mean of 1."""
        frame = as_frame(table)
        targets = pd.DataFrame(y)
        if len(targets) != len(frame) or frame.empty:
            raise InputError(f"the table has {frame.shape[0]} x {frame.shape[1]} cells and {len(targets)} targets")
        if targets.isna().any(axis=None):
            raise InputError(f"the target is missing in {targets.isna().any(axis=1).sum()} rows; leave those rows out")
        names = tuple(name if isinstance(name, str) else f"y{name}" for name in targets.columns)
        names = ("y",) if names == ("y0",) else names
        counts = _counts(sample_weight, len(frame))

        classes: tuple[Label, ...] = ()
        values: NDArray[Any]
        if classify:
            distinct, values = np.unique(targets.iloc[:, 0].to_numpy(), return_inverse=True)
            classes = tuple(label if isinstance(label, Label) else str(label) for label in distinct.tolist())
            if len(np.unique(values[counts > 0])) < 2:
                raise InputError(f"the target has only one class, {classes[values[counts.argmax()]]!r}; two are needed")
        else:
            values = np.column_stack([read_numbers(column) for _, column in targets.items()]).astype(np.float64)
            refuse_infinity(values, names)
        cells, levels = _encode(frame, counts)
        return cls(tuple(frame.columns), cells, levels, names, classes, values, counts)

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """Only these rows."""
        return replace(self, cells=self.cells[rows], targets=self.targets[rows], counts=self.counts[rows])

    def keep(self, columns: list[int]) -> Self:
        """Only these columns."""
        if columns == list(range(len(self.names))):
            return self
        levels = {new: self.levels[old] for new, old in enumerate(columns) if old in self.levels}
        return replace(
            self, names=tuple(self.names[i] for i in columns), cells=self.cells.take(columns, 1), levels=levels
        )

    def canonical(self) -> Self:
        """Identical rows merged and counted, in an order that looks random and depends on their content alone."""
        words = self.cells.view(np.uint64), np.asarray(self.targets, np.float64).reshape(len(self), -1).view(np.uint64)
        keys = np.zeros(len(self), np.uint64)
        multipliers = np.random.default_rng(0)
        for block in words:
            odd = multipliers.integers(1 << 63, size=block.shape[1], dtype=np.uint64) * np.uint64(2) + np.uint64(1)
            for start in range(0, len(self), 4096):
                part = block[start : start + 4096]
                keys[start : start + 4096] += (
                    part ^ (part >> np.uint64(32))
                ) @ odd  # round numbers differ in high bits
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        counts = np.bincount(inverse, self.counts).astype(np.float64)
        return replace(self.take(first[counts > 0]), counts=counts[counts > 0])


def _counts(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but the table has {n_rows} rows")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError("sample_weight must be finite and not negative, with at least one weight above zero")
    return weights if (weights == weights.round()).all() else weights / weights[weights > 0].mean()


def _encode(frame: pd.DataFrame, counts: Floats) -> tuple[Floats, dict[int, tuple[str | None, ...]]]:
    levels = {}
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in frame.dtypes):
        cells = np.ascontiguousarray(frame.to_numpy(np.float64))
    else:
        cells = np.empty(frame.shape)
        for i, (_, column) in enumerate(frame.items()):
            if is_categorical(column):
                codes, texts = read_levels(column)
                totals = np.bincount(codes, counts)
                ranked = sorted(zip(texts, totals, strict=True), key=lambda pair: (-pair[1], pair[0] or ""))
                common = {text for text, total in ranked[:MAX_LEVELS] if total > 0}
                levels[i] = tuple(sorted(common, key=lambda text: (text is None, text)))
                cells[:, i] = level_codes(column, levels[i])
            else:
                cells[:, i] = read_numbers(column)
    refuse_infinity(cells, list(frame.columns))
    return cells, levels
