"""Which rows each fit is scored on: stratified folds, leave-one-out, or the table's own test split."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_features.tables import Cohort
from afinn_torch.data.splits import Rows, make_folds

MAX_LEFT_OUT_IN_TURN = 20_000
_MOST_WITHHELD = 0.05  # of a class, to even out the training sets of leave-one-out


@dataclass(frozen=True)
class Fold:
    """The rows to score, and further rows to withhold from the fit. All others are learned from."""

    scored: Rows
    withheld: Rows = field(default_factory=lambda: np.zeros(0, dtype=np.intp))

    def training_mask(self, n_rows: int) -> NDArray[np.bool_]:
        """True for the rows to learn from."""
        mask = np.ones(n_rows, dtype=bool)
        mask[self.scored] = mask[self.withheld] = False
        return mask


def k_folds(cohort: Cohort, count: int, seed: int) -> list[Fold]:
    """Folds with the cohort's class shares that split no group."""
    labels = cohort.truth if cohort.classes else None
    splits = make_folds(len(cohort), count, labels=labels, groups=cohort.groups, seed=seed)
    return [Fold(scored) for _, scored in splits if len(scored)]


def leave_one_out(cohort: Cohort, seed: int) -> list[Fold]:
    """A fold for each group, with the same class counts in every training set.

    Leaving out a positive lowers the share of positives that the model learns, and with it that very case's score.
    Pooled, such scores give a model that knows nothing an AUC of 0. So each fold also withholds a random row of every
    class that it does not score (or as many as the largest group holds).
    """
    members = list(pd.Series(cohort.groups).groupby(cohort.groups, sort=False).indices.values())
    if not 2 < len(members) <= MAX_LEFT_OUT_IN_TURN:
        raise InputError(
            f"leave-one-out takes 3 to {MAX_LEFT_OUT_IN_TURN:,} separate groups of rows, not {len(members):,}"
        )
    groups = [np.asarray(rows, dtype=np.intp) for rows in members]
    if cohort.task == "regression":
        return [Fold(rows) for rows in groups]

    codes = cohort.truth
    totals = np.bincount(codes)
    in_group = np.array([np.bincount(codes[rows], minlength=len(totals)) for rows in groups])
    absent = np.minimum(in_group.max(0), np.ceil(_MOST_WITHHELD * totals).astype(int)) * (totals > 2)
    by_class = [np.flatnonzero(codes == code) for code in range(len(totals))]
    random = np.random.default_rng(seed)
    folds = []
    for rows, shortfalls in zip(groups, np.maximum(absent - in_group, 0), strict=True):
        withheld = [
            random.choice(own[~np.isin(own, rows)], shortfall, replace=False)
            for own, shortfall in zip(by_class, shortfalls, strict=True)
        ]
        folds.append(Fold(rows, np.concatenate(withheld)))
    return folds


def own_split(cohort: Cohort) -> list[Fold]:
    """One fold that scores the test split and learns from the rows that share no group with it."""
    if not cohort.is_test.any():
        raise InputError("--cv split needs a column `split` in which some usable rows are `test`")
    linked = np.isin(cohort.groups, cohort.test_groups) & ~cohort.is_test
    return [Fold(np.flatnonzero(cohort.is_test), np.flatnonzero(linked))]
