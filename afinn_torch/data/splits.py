"""Folds that keep the class shares, and keep the rows of one lesion or patient on one side."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from afinn_features.errors import InputError

Rows = NDArray[np.intp]


def group_codes(groups: ArrayLike | None, n_rows: int) -> Rows:
    """A whole number for each row's group. A row without a group is a group of its own."""
    if groups is None:
        return np.arange(n_rows)
    codes, distinct = pd.factorize(np.asarray(groups).ravel())
    if len(codes) != n_rows:
        raise InputError(f"groups has {len(codes)} entries, but the table has {n_rows} rows")
    codes[codes < 0] = len(distinct) + np.arange((codes < 0).sum())
    return codes


def make_folds(
    n_rows: int, n_folds: int, *, labels: NDArray[Any] | None, groups: ArrayLike | None, seed: int
) -> list[tuple[Rows, Rows]]:
    """(training rows, held-out rows) for each fold; stratified by `labels` where given."""
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold  # slow to import

    codes = group_codes(groups, n_rows)
    n_groups = len(np.unique(codes))
    if n_groups < n_folds:
        raise InputError(f"{n_folds} folds need at least {n_folds} separate groups of rows, but there are {n_groups}")
    if labels is None or np.unique(labels, return_counts=True)[1].max() < n_folds:
        splitter = GroupKFold(n_folds, shuffle=True, random_state=seed)
    else:
        kind = StratifiedKFold if n_groups == n_rows else StratifiedGroupKFold
        splitter = kind(n_folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The groups parameter")
        return list(splitter.split(np.empty(n_rows), labels, codes))
