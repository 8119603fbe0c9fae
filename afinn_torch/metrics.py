"""Figures of merit, in NumPy alone.

Every function takes an optional `weight` for the rows: of shape (rows,), or (resamples, rows) to get the figure for
each resample at once. A figure that the rows do not define, such as sensitivity without a positive, is NaN.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Figure = Any  # a float, or an array with one for each resample

PAPER_SENSITIVITY = 0.815
_SUREST = 1e-6  # a risk counts as no nearer to 0 or 1, so that its logit is finite
_NEWTON_STEPS = 50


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

    def specificity_at(self, least_sensitivity: float) -> Figure:
        """Specificity at the highest threshold that reaches this sensitivity."""
        reached = np.argmax(self.found >= least_sensitivity * self.found[..., -1:] - 1e-9, axis=-1)
        alarms = np.take_along_axis(self.alarms, reached[..., None], axis=-1)[..., 0]
        return 1 - _ratio(alarms, self.alarms[..., -1] * (self.found[..., -1] > 0))


def net_benefit(truth: ArrayLike, risk: Floats, thresholds: ArrayLike, weight: Floats | None = None) -> Floats:
    """(..., thresholds): positives acted on per case, less negatives acted on at each threshold's odds (Vickers)."""
    cuts, weight = np.asarray(thresholds), np.ones(len(risk)) if weight is None else weight
    worth = np.where(np.asarray(truth, dtype=bool)[:, None], 1, -cuts / (1 - cuts)) * (risk[:, None] >= cuts)
    return np.asarray(weight @ worth / weight.sum(-1, keepdims=True))


def calibration(truth: ArrayLike, probability: ArrayLike, weight: Floats | None = None) -> dict[str, Figure]:
    """The slope of the outcome's log-odds on the stated ones (ideally 1), and the intercept with that held at 1 (0)."""
    outcome, risk = np.asarray(truth, dtype=float), np.clip(np.asarray(probability, dtype=float), _SUREST, 1 - _SUREST)
    logit, ones = np.log(risk / (1 - risk)), np.ones(len(risk))
    weight = ones if weight is None else weight
    return {
        "calibration_slope": _logistic(outcome, np.column_stack([ones, logit - logit.mean()]), 0 * ones, weight),
        "calibration_intercept": _logistic(outcome, ones[:, None], logit, weight),
    }


def _logistic(outcome: Floats, design: Floats, offset: Floats, weight: Floats) -> Figure:
    """The last coefficient of a logistic regression; NaN where it has no finite value.

    Each resample takes one Newton step from the fit to them all, which is right to first order and needs no loop.
    """
    size, products = design.shape[1], (design[:, :, None] * design[:, None]).reshape(len(design), -1)

    def step(coefficients: Floats, weight: Floats) -> Floats:
        risk = 0.5 + np.tanh((offset + design @ coefficients) / 2) / 2
        curvature = (weight @ (products * (risk * (1 - risk))[:, None])).reshape(*weight.shape[:-1], size, size)
        flat = np.linalg.det(curvature)[..., None, None] <= 1e-12
        pull = weight @ (design * (outcome - risk)[:, None])
        return np.where(flat, np.nan, np.linalg.solve(curvature + flat * np.eye(size), pull[..., None]))[..., 0]

    coefficients, pooled = np.zeros(size), weight.reshape(-1, len(design)).mean(0)
    for _ in range(_NEWTON_STEPS):
        if not np.isfinite(change := step(coefficients, pooled)).all():
            break
        coefficients += change / max(np.abs(change).max(), 1)
        if np.abs(change).max() < 1e-7:
            return (coefficients + step(coefficients, weight))[..., -1][()]
    return np.full(weight.shape[:-1], np.nan)[()]


def task_figures(
    truth: NDArray[Any],
    scores: Floats,
    called: NDArray[np.integer] | None,
    weight: Floats | None = None,
    *,
    positive: int | None = None,
    at_sensitivity: float | None = None,
) -> list[dict[str, Figure]]:
    """The figures that suit the task, for each target.

    For classes, `truth`, `called` and `positive` are column numbers of `scores`. For regression `called` is None,
    and `truth` is (rows, targets) as `scores` is.
    """
    if called is None:
        return [regression_figures(true, predicted, weight) for true, predicted in zip(truth.T, scores.T, strict=True)]
    if positive is None:
        return [multiclass_figures(truth, scores, called, weight)]
    return [binary_figures(truth == positive, scores[:, positive], called == positive, weight, at_sensitivity)]


def named_by_target(figures: Sequence[dict[str, Figure]], targets: Sequence[str], joint: str) -> dict[str, Figure]:
    """`task_figures` in one mapping. With several targets, each figure's name ends in its own."""
    return {
        name if len(figures) == 1 else f"{name}{joint}{target}": value
        for target, own in zip(targets, figures, strict=True)
        for name, value in own.items()
    }


def binary_figures(
    truth: ArrayLike,
    probability: ArrayLike,
    called: ArrayLike,
    weight: Floats | None = None,
    at_sensitivity: float | None = None,
) -> dict[str, Figure]:
    """All the figures for two classes. `truth` and `called` are true for the positive class."""
    asked = "paper" if at_sensitivity == PAPER_SENSITIVITY else "target"
    curve = Curve(truth, probability, weight)
    found, cleared = sensitivity(truth, called, weight), specificity(truth, called, weight)
    return {
        "auc": curve.auc(),
        "sensitivity": found,
        "specificity": cleared,
        **({f"specificity_at_{asked}_sensitivity": curve.specificity_at(at_sensitivity)} if at_sensitivity else {}),
        "ppv": _mean(truth, weight, among=called),
        "npv": _mean(np.logical_not(truth), weight, among=np.logical_not(called)),
        "balanced_accuracy": (found + cleared) / 2,
        "average_precision": curve.average_precision(),
        "brier": brier(truth, probability, weight),
        **calibration(truth, probability, weight),
    }


def multiclass_figures(
    truth: NDArray[np.integer], probability: Floats, called: NDArray[np.integer], weight: Floats | None = None
) -> dict[str, Figure]:
    """Figures for several classes, given as column numbers of `probability`.

    AUC is each class against the rest, and calibration is that of the likeliest class's probability.
    """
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
        **calibration(truth == probability.argmax(1), probability.max(1), weight),
    }


def regression_figures(truth: ArrayLike, predicted: ArrayLike, weight: Floats | None = None) -> dict[str, Figure]:
    """The figures of one target. Calibration is the slope of the truth on the prediction, and their mean difference."""
    error = np.subtract(predicted, truth, dtype=float)
    centred = np.asarray(truth, dtype=float) - np.mean(np.asarray(truth, dtype=float))
    squared_error = _mean(error**2, weight)
    mean_square = _mean(centred**2, weight)
    variance = mean_square - _mean(centred, weight) ** 2
    stated = np.asarray(predicted, dtype=float) - np.mean(np.asarray(predicted, dtype=float))
    spread = _mean(stated**2, weight) - _mean(stated, weight) ** 2
    shared = _mean(stated * centred, weight) - _mean(stated, weight) * _mean(centred, weight)
    return {
        "r2": 1 - _ratio(squared_error, variance * (variance > 1e-12 * mean_square)),
        "rmse": np.sqrt(squared_error),
        "mae": _mean(np.abs(error), weight),
        "calibration_slope": _ratio(shared, spread * (spread > 1e-12 * mean_square)),
        "calibration_intercept": -_mean(error, weight),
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
