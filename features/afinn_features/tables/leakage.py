"""Inputs that nearly give the target away, by their values or by their blanks."""

import itertools

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_SAMPLE_CELLS = 1_000_000
_LEAST_ROWS = 20
_LEAST_PER_CLASS = 5
_VALUES_AUC = 0.98
_BLANKS_AUC = 0.85  # being measured at all should say little, so the bar is lower
_CORRELATION = 0.99


def find_leakage(inputs: pd.DataFrame, target: "pd.Series[str] | pd.DataFrame", classes: bool) -> list[str]:
    """A warning for each input that alone tells the classes apart, or follows a regression target."""
    if len(inputs) < _LEAST_ROWS:
        return []
    size = min(len(inputs), 5000, max(_SAMPLE_CELLS // inputs.shape[1], 300))
    rows = np.sort(np.random.default_rng(0).choice(len(inputs), size, replace=False))
    inputs, targets = inputs.iloc[rows], pd.DataFrame(target).iloc[rows]
    if classes:
        truth = pd.get_dummies(targets.iloc[:, 0]).to_numpy(dtype=float)
        truth = truth[:, np.minimum(truth.sum(0), size - truth.sum(0)) >= _LEAST_PER_CLASS]
    else:
        truth = targets.rank().to_numpy()
    if truth.shape[1] == 0:
        return []

    numbers = inputs.select_dtypes("number")
    by_value = dict(zip(numbers.columns, _strength(numbers.rank().to_numpy(), truth, classes), strict=True))
    for name in inputs.columns.difference(numbers.columns):
        ranks = pd.DataFrame(_level_means(pd.factorize(inputs[name])[0], truth)).rank().to_numpy()
        each = [_strength(ranks[:, [k]], truth[:, [k]], classes)[0] for k in range(truth.shape[1])]
        by_value[name] = min(each) if classes else max(each)
    by_blank = _strength(inputs.isna().rank().to_numpy(), truth, classes, any_class=True)

    measure, bar = ("AUC", _VALUES_AUC) if classes else ("rank correlation", _CORRELATION)
    notes = []
    for name, blanks in zip(inputs.columns, by_blank, strict=True):
        if blanks >= _BLANKS_AUC or by_value[name] >= bar:
            how, figure = ("blanks", blanks) if blanks >= _BLANKS_AUC else ("values", by_value[name])
            notes.append(
                f"Warning: {name!r} nearly gives the target away by its {how} ({measure} {figure:.2f} alone); "
                "--exclude it if it is not known before the answer"
            )
    return notes[:20]


def _strength(
    ranks: NDArray[np.float64], truth: NDArray[np.float64], classes: bool, any_class: bool = False
) -> NDArray[np.float64]:
    """For each column of ranks: its best rank correlation with a target, or its AUC between pairs of classes."""
    filled = ~np.isnan(ranks)
    ranks = np.where(filled, ranks, 0.0)
    count = filled.sum(0)[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        if not classes:
            centred = np.where(filled, ranks - (count.T + 1) / 2, 0.0)
            truth = truth - truth.mean(0)
            spread = np.sqrt((centred**2).sum(0)[:, None] * (filled.T @ truth**2))
            return np.asarray(np.nan_to_num(np.abs(centred.T @ truth) / spread * (count >= _LEAST_ROWS)).max(1))
        members = filled.T @ truth
        auc = (ranks.T @ truth - members * (members + 1) / 2) / (members * (count - members))
    enough = np.minimum(members, count - members) >= _LEAST_PER_CLASS
    auc = np.where(enough, np.maximum(auc, 1 - auc), 0.5)
    if any_class or truth.shape[1] <= 2:
        return np.asarray(auc.max(1))
    # Of many classes one often stands apart honestly. Order them by mean rank and ask the same of every neighbour.
    order = np.argsort(ranks.T @ truth / np.maximum(members, 1), axis=1)
    weakest = np.ones(ranks.shape[1])
    for column in np.flatnonzero(auc.max(1) >= _VALUES_AUC):
        groups = [ranks[filled[:, column] & (truth[:, k] > 0), column] for k in order[column]]
        for low, high in itertools.pairwise(groups):
            below = np.searchsorted(np.sort(low), high).sum() / max(len(low) * len(high), 1)
            weakest[column] = min(weakest[column], below)
    return np.asarray(np.minimum(auc.max(1), weakest))


def _level_means(codes: NDArray[np.intp], truth: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean target of each row's level. A level seen once or twice would only predict itself, so it says nothing."""
    codes = codes + 1  # blanks are a level
    sums = np.zeros((codes.max() + 1, truth.shape[1]))
    np.add.at(sums, codes, truth)
    others = np.bincount(codes)[codes, None] - 1
    return np.where(others >= 2, sums[codes] / (others + 1), truth.mean(0))
