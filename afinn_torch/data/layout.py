"""Encoding a training table, and what its numbers then stand for."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from afinn_features.errors import InputError
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import (
    Floats,
    Table,
    as_frame,
    is_categorical,
    level_codes,
    level_text,
    on_host,
    rank_codes,
    read_levels,
    read_numbers,
    refuse_infinity,
)
from afinn_torch.data.splits import group_codes

MAX_LEVELS = 2000  # rarer levels than these count as unknown
_RISING_PAIRS = (("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("absent", "present"), ("0", "1"))

Label = str | bool | int | float


@dataclass(frozen=True)
class Layout:
    """The names and levels behind the columns of Cases."""

    names: tuple[str, ...]
    levels: dict[int, tuple[str | None, ...]]  # by column, for categories; None is a blank cell
    ranks: dict[int, tuple[str, ...]]  # by column, for ordered categories, which rules treat as counts
    target_names: tuple[str, ...]
    classes: tuple[Label, ...] = ()  # empty for regression
    positive: Label | None = None  # of two classes, the one that the single output scores

    def keep(self, columns: list[int]) -> Self:
        """Only these columns."""
        levels = {new: self.levels[old] for new, old in enumerate(columns) if old in self.levels}
        ranks = {new: self.ranks[old] for new, old in enumerate(columns) if old in self.ranks}
        return replace(self, names=tuple(self.names[i] for i in columns), levels=levels, ranks=ranks)

    def targets(self, truth: NDArray[Any]) -> Tensor:
        """The targets of Cases, from positions among the classes, or from (rows, targets) numbers."""
        if not self.classes:
            return torch.tensor(truth, dtype=torch.float64)
        codes = np.arange(len(self.classes)) if self.positive is None else [self.classes.index(self.positive)]
        return torch.from_numpy(np.equal.outer(truth, codes))

    def truth(self, cases: Cases) -> NDArray[Any]:
        """The reverse of `targets`."""
        targets = cases.targets.numpy()
        if self.positive is not None:
            code = self.classes.index(self.positive)
            return np.where(targets[:, 0], code, 1 - code)
        return np.asarray(targets.argmax(1)) if self.classes else targets


def encode_table(
    table: Table,
    y: Any,
    *,
    classify: bool,
    positive: Label | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    directed: Collection[str] = (),
) -> tuple[Layout, Cases]:
    """Check and encode a table. Of two classes, the later in order is positive unless another is named.

    A yes-or-no column among the `directed` ones is ordered, with yes above no.
    """
    frame, targets = as_frame(table), read_targets(y)
    if len(targets) != len(frame) or frame.empty:
        raise InputError(f"the table has {frame.shape[0]} x {frame.shape[1]} cells and {len(targets)} targets")
    names = tuple(name if isinstance(name, str) else f"y{name}" for name in targets.columns)
    names, weights = ("y",) if names == ("y0",) else names, read_weights(sample_weight, len(frame))

    classes: tuple[Label, ...] = ()
    truth: NDArray[Any]
    if classify:
        distinct, truth = np.unique(plain_labels(targets.iloc[:, 0]), return_inverse=True)
        classes = tuple(label if isinstance(label, Label) else str(label) for label in distinct.tolist())
        if len(np.unique(truth[weights > 0])) < 2:
            raise InputError(f"the target has only one class, {classes[truth[weights.argmax()]]!r}; two are needed")
    else:
        truth = target_numbers(targets)
    if positive is not None and (len(classes) != 2 or positive not in classes):
        raise InputError(f"a positive class is one of two classes, but {positive!r} was given for {list(classes)}")
    if len(classes) == 2:
        positive = classes[1 if positive is None else classes.index(positive)]
    cells, levels, ranks = _encode(frame, weights, directed)
    layout = Layout(tuple(frame.columns), levels, ranks, names, classes, positive)
    codes = None if groups is None else torch.from_numpy(group_codes(groups, len(frame)))
    return layout, Cases(torch.from_numpy(cells), layout.targets(truth), torch.from_numpy(weights), codes)


def read_targets(y: Any) -> pd.DataFrame:
    """A column for each target, with no blank."""
    y = on_host(y)
    if hasattr(y, "to_list") and not isinstance(y, pd.Series | pd.Index):  # a polars Series
        y = pd.Series(y.to_list(), name=getattr(y, "name", None) or None)
    targets = as_frame(y) if hasattr(y, "to_arrow") else pd.DataFrame(y)
    if targets.isna().any(axis=None):
        raise InputError(f"the target is missing in {targets.isna().any(axis=1).sum()} rows; leave those rows out")
    return targets


def plain_labels(labels: "pd.Series[Any]") -> NDArray[Any]:
    """Labels as given, whether or not their column could have held a blank."""
    return np.asarray(labels.astype(object).infer_objects() if not isinstance(labels.dtype, np.dtype) else labels)


def target_numbers(targets: pd.DataFrame) -> Floats:
    """(rows, targets)."""
    values = np.column_stack([read_numbers(column) for _, column in targets.items()]).astype(np.float64)
    refuse_infinity(values, list(map(str, targets.columns)))
    return values


def read_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Whole-number weights count as repeated rows; others are scaled to a mean of 1."""
    weights = np.array(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but the table has {n_rows} rows")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError("sample_weight must be finite and not negative, with at least one weight above zero")
    return weights if (weights == weights.round()).all() else weights / weights[weights > 0].mean()


def _encode(
    frame: pd.DataFrame, weights: Floats, directed: Collection[str]
) -> tuple[Floats, dict[int, tuple[str | None, ...]], dict[int, tuple[str, ...]]]:
    levels, ranks = {}, {}
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in frame.dtypes):
        cells = np.array(frame.to_numpy(np.float64), order="C")
    else:
        cells = np.empty(frame.shape)
        for i, (name, column) in enumerate(frame.items()):
            if not is_categorical(column):
                cells[:, i] = read_numbers(column)
            elif order := _order(column, name in directed):
                ranks[i], cells[:, i] = order, rank_codes(column, order)
            else:
                codes, texts = read_levels(column)
                ranked = sorted(zip(texts, np.bincount(codes, weights), strict=True), key=lambda p: (-p[1], p[0] or ""))
                common = {text for text, total in ranked[:MAX_LEVELS] if total > 0}
                levels[i] = tuple(sorted(common, key=lambda text: (text is None, text)))
                cells[:, i] = level_codes(column, levels[i])
    refuse_infinity(cells, list(frame.columns))
    return cells, levels, ranks


def _order(column: "pd.Series[Any]", directed: bool) -> tuple[str, ...]:
    """A category's levels from lowest to highest; empty if it has no order."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return tuple(str(level_text(level)) for level in column.dtype.categories)
    if not directed:
        return ()
    texts = {text.strip().casefold(): text for text in read_levels(column)[1] if text is not None}
    for pair in _RISING_PAIRS:
        if texts.keys() <= set(pair):
            return tuple(texts.get(word, word) for word in pair)
    raise InputError(
        f"{column.name!r} is a category with no order, so it cannot take a direction; make it an ordered Categorical "
        f'(on the command line: --ordered "{column.name}=low<medium<high")'
    )
