"""The points that a cohort supports for added rules whose conditions are taken as they stand."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, log_expit, log_softmax, softmax, stdtrit

from afinn_torch.evaluation.intervals import Estimate
from afinn_torch.metrics import Floats
from afinn_torch.rules.schema import Model

_PRIOR_SD = 4.0  # in logits, or SDs of the target: keeps points finite where a rule's cases are all of one class
_STEPS = 40
_TAIL = 0.025
_RIVALS = 50  # a learned rule counts as the best of this many; benchmarks/intervals.py checks the coverage


def point_intervals(
    model: Model, firing: Floats, targets: Floats, groups: NDArray[np.int64], *, seen: bool
) -> list[dict[int, Estimate]]:
    """For each rule, by output: its points refitted by maximum likelihood, with Wald's 95% interval.

    The variance is the larger of the likelihood's own and the sandwich over groups. `firing` has the base last.
    Rows that a rule has `seen` overstate it, as they chose it, so on that side the interval takes Bonferroni's bound.
    """
    live = (model.consequents != 0) | (model.n_outputs == 1)
    live[-1] = True
    rules, outputs = np.nonzero(live)
    origin, unit = np.zeros(model.n_outputs), np.ones(model.n_outputs)
    if not model.classes:
        origin, unit = targets.mean(0), np.where(targets.std(0) > 0, targets.std(0), 1)
    design, placed = firing[:, rules], outputs[:, None] == np.arange(model.n_outputs)
    points, errors, inverse = _fitted(model, design, placed, (targets - origin) / unit)

    scores = pd.DataFrame(design * errors[:, outputs]).groupby(groups).sum().to_numpy()
    freedom = max(len(scores) - int(placed.sum(0).max()), 1)
    sandwich = np.square(scores @ inverse).sum(0) * len(scores) / freedom
    noise = 1 if model.classes else (np.square(errors).sum(0) / np.maximum(len(errors) - placed.sum(0), 1))[outputs]
    error = np.sqrt(np.maximum(noise * inverse.diagonal(), sandwich)) * unit[outputs]
    leans = np.sign(model.consequents[rules, outputs]) * [seen and not model.all_rules[j].given for j in rules]
    below, above = (error * stdtrit(freedom, 1 - _TAIL / np.where(leans == side, _RIVALS, 1)) for side in (1, -1))
    values = points * unit[outputs]

    found: list[dict[int, Estimate]] = [{} for _ in model.all_rules]
    for rule, output, *estimate in zip(rules, outputs, values, values - below, values + above, strict=True):
        if np.ptp(firing[:, rule]) > 1e-3:  # else these rows cannot tell it from the base
            found[rule][int(output)] = Estimate(*map(float, estimate))
    return found[:-1]


def _fitted(model: Model, design: Floats, placed: NDArray[np.bool_], targets: Floats) -> tuple[Floats, Floats, Floats]:
    """By Newton's method: the points, each row's errors, and the inverse of the curvature."""
    outputs, ridge = placed.argmax(1), _PRIOR_SD**-2 if model.classes else 1e-6

    def loss(points: Floats) -> float:
        totals = design @ (points[:, None] * placed)
        if model.link == "logistic":
            fit = -log_expit(totals * (2 * targets - 1))
        else:
            fit = -targets * log_softmax(totals, 1) if model.classes else np.square(totals - targets) / 2
        return float(fit.sum() + ridge * points @ points / 2)

    points = np.zeros(len(placed))
    for _ in range(_STEPS):
        totals = design @ (points[:, None] * placed)
        means = totals if not model.classes else expit(totals) if model.link == "logistic" else softmax(totals, 1)
        scaled = design * means[:, outputs] if model.classes else design
        curvature = (scaled.T @ design) * (placed @ placed.T) - (scaled.T @ scaled if model.classes else 0)
        inverse = np.linalg.inv(curvature + ridge * np.eye(len(points)))
        step = inverse @ ((design * (targets - means)[:, outputs]).sum(0) - ridge * points)
        if np.abs(step).max() < 1e-5:
            break
        before = loss(points)
        while loss(points + step) > before:
            step /= 2
        points = points + step
    return points, targets - means, np.asarray(inverse, dtype=np.float64)
