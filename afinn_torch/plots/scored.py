"""Rows with their true targets and their scores: what the plots of performance draw from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from afinn_features.errors import InputError
from afinn_torch.data.encoding import Floats
from afinn_torch.rules import RuleBase
from afinn_torch.rules.schema import Model


@dataclass(frozen=True)
class Scored:
    """`truth` holds positions in the model's classes, or (rows, targets) numbers."""

    model: Model
    truth: NDArray[Any]
    scores: Floats  # (rows, classes) probabilities, or (rows, targets) predictions
    weight: Floats  # how many cases each row stands for

    @classmethod
    def of(cls, rules: RuleBase, y: Any, scores: ArrayLike) -> Self:
        """`scores` is what `predict_proba` gives, or `predict` for regression."""
        truth = encode_target(rules.model, y)
        return cls(rules.model, truth, score_matrix(rules.model, scores, len(truth)), np.ones(len(truth)))


def encode_target(model: Model, y: Any) -> NDArray[Any]:
    """Each row's position in the model's classes, or (rows, targets) numbers."""
    target = pd.DataFrame(y)
    if not model.classes:
        return target.to_numpy(np.float64)
    codes, labels = pd.factorize(target.iloc[:, 0], use_na_sentinel=False)
    if unknown := [label for label in labels.tolist() if label not in model.classes]:
        raise InputError(f"the target holds {unknown[0]!r}, which is not among the classes {list(model.classes)}")
    return np.array([model.classes.index(label) for label in labels.tolist()], dtype=np.intp)[codes]


def score_matrix(model: Model, scores: ArrayLike, n_rows: int) -> Floats:
    """`scores` with a column for each class or target."""
    matrix, shape = np.asarray(scores, dtype=np.float64), (n_rows, len(model.classes or model.targets))
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.shape != shape:
        raise InputError(f"expected scores of shape {shape}, a column for each class or target; got {np.shape(scores)}")
    return matrix


def sample_rows(truth: NDArray[Any], most: int) -> tuple[NDArray[np.intp], Floats]:
    """At most `most` random rows in which rare classes stay whole, and how many rows each stands for."""
    if len(truth) <= most:
        return np.arange(len(truth)), np.ones(len(truth))
    strata = truth if truth.ndim == 1 else np.zeros(len(truth), np.intp)
    counts, random = np.bincount(strata), np.random.default_rng(0)
    quota = max(1, most // int(np.count_nonzero(counts)))
    members = np.split(np.argsort(strata.astype(np.min_scalar_type(len(counts))), kind="stable"), counts.cumsum()[:-1])
    rows = np.sort(np.concatenate([random.choice(group, min(len(group), quota), replace=False) for group in members]))
    return rows, np.maximum(counts / quota, 1)[strata[rows]]
