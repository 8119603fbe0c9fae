"""Figures of merit, in NumPy alone.

Every function takes an optional `weight` for the rows: of shape (rows,), or (resamples, rows) to get the figure for
each resample at once. A figure that the rows do not define, such as sensitivity without a positive, is NaN.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Figure = Any  # a float, or an array with one for each resample

PAPER_SENSITIVITY = 0.815


def sensitivity(truth: ArrayLike, called: ArrayLike, weight: Floats | None = None) -> Figure:
    """The share of positives that are called positive."""
    return _mean(called, weight, among=truth)


def specificity(truth: ArrayLike, called: ArrayLike, weight: Floats | None = None) -> Figure:
    """The share of negatives that are called negative."""
    return _mean(np.logical_not(called), weight, among=np.logical_not(truth))


def brier(truth: ArrayLike, probability: ArrayLike, weight: Floats | None = None) -> Figure:
    """The mean squared error of the positive class's probability."""
    return _mean(np.square(np.subtract(probability, truth, dtype=float)), weight)


def auc(truth: ArrayLike, score: ArrayLike, weight: Floats | None = None) -> Figure:
    """The chance that a positive outscores a negative, with ties counting half."""
    return Curve(truth, score, weight).auc()


class Curve:
    """The positives found and the false alarms raised as the threshold falls through each distinct score."""

    def __init__(self, truth: ArrayLike, score: ArrayLike, weight: Floats | None = None) -> None:
        score = np.asarray(score, dtype=float)
        order = np.argsort(-score)
        positive = np.asarray(truth, dtype=bool)[order]
        weight = np.ones(len(score)) if weight is None else weight[..., order]
        last_of_tie = np.flatnonzero(np.diff(score[order], append=-np.inf))
        start = np.zeros((*weight.shape[:-1], 1))
        self.found = np.concatenate([start, np.cumsum(weight * positive, -1)[..., last_of_tie]], -1)
        self.alarms = np.concatenate([start, np.cumsum(weight * ~positive, -1)[..., last_of_tie]], -1)

    def auc(self) -> Figure:
        """The area under the ROC curve."""
        area = (np.diff(self.alarms) * (self.found[..., 1:] + self.found[..., :-1])).sum(-1) / 2
        return _ratio(area, self.found[..., -1] * self.alarms[..., -1])

    def average_precision(self) -> Figure:
        """Precision, averaged over the positives."""
        precision = self.found / np.maximum(self.found + self.alarms, np.finfo(float).tiny)
        return _ratio((np.diff(self.found) * precision[..., 1:]).sum(-1), self.found[..., -1])

    def specificity_at(self, least_sensitivity: float = PAPER_SENSITIVITY) -> Figure:
        """Specificity at the highest threshold that reaches this sensitivity."""
        reached = np.argmax(self.found >= least_sensitivity * self.found[..., -1:] - 1e-9, axis=-1)
        alarms = np.take_along_axis(self.alarms, reached[..., None], axis=-1)[..., 0]
        return 1 - _ratio(alarms, self.alarms[..., -1] * (self.found[..., -1] > 0))


def binary_figures(
    truth: ArrayLike, probability: ArrayLike, called: ArrayLike, weight: Floats | None = None
) -> dict[str, Figure]:
    """All the figures for two classes. `truth` and `called` are true for the positive class."""
    curve = Curve(truth, probability, weight)
    found, cleared = sensitivity(truth, called, weight), specificity(truth, called, weight)
    return {
        "auc": curve.auc(),
        "sensitivity": found,
        "specificity": cleared,
        "specificity_at_paper_sensitivity": curve.specificity_at(),
        "ppv": _mean(truth, weight, among=called),
        "npv": _mean(np.logical_not(truth), weight, among=np.logical_not(called)),
        "balanced_accuracy": (found + cleared) / 2,
        "average_precision": curve.average_precision(),
        "brier": brier(truth, probability, weight),
    }


def multiclass_figures(
    truth: NDArray[np.integer], probability: Floats, called: NDArray[np.integer], weight: Floats | None = None
) -> dict[str, Figure]:
    """Figures for several classes, given as column numbers of `probability`. AUC is each class against the rest."""
    present = np.unique(truth)
    curves = (Curve(truth == code, probability[:, code], weight) for code in present)
    areas, precisions = zip(*((curve.auc(), curve.average_precision()) for curve in curves), strict=True)
    one_hot = truth[:, None] == np.arange(probability.shape[1])
    return {
        "auc": _mean_of_defined(areas),
        "accuracy": _mean(truth == called, weight),
        "balanced_accuracy": _mean_of_defined([sensitivity(truth == code, called == code, weight) for code in present]),
        "average_precision": _mean_of_defined(precisions),
        "brier": _mean(np.square(probability - one_hot).sum(1), weight),
    }


def regression_figures(truth: ArrayLike, predicted: ArrayLike, weight: Floats | None = None) -> dict[str, Figure]:
    """R², and the root mean squared and mean absolute errors, of one target."""
    error = np.subtract(predicted, truth, dtype=float)
    centred = np.asarray(truth, dtype=float) - np.mean(np.asarray(truth, dtype=float))
    squared_error = _mean(error**2, weight)
    mean_square = _mean(centred**2, weight)
    variance = mean_square - _mean(centred, weight) ** 2
    return {
        "r2": 1 - _ratio(squared_error, variance * (variance > 1e-12 * mean_square)),
        "rmse": np.sqrt(squared_error),
        "mae": _mean(np.abs(error), weight),
    }


def _mean(values: ArrayLike, weight: Floats | None, among: ArrayLike | None = None) -> Figure:
    values = np.asarray(values, dtype=float)
    among = np.ones(len(values)) if among is None else np.asarray(among, dtype=float)
    weight = np.ones(len(values)) if weight is None else weight
    return _ratio(weight @ (values * among), weight @ among)


def _mean_of_defined(figures: ArrayLike) -> Figure:
    return _ratio(np.nansum(figures, axis=0), np.isfinite(figures).sum(axis=0))


def _ratio(top: Figure, bottom: Figure) -> Figure:
    return top / np.where(bottom > 0, bottom, np.nan)
