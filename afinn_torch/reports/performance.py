"""The figures and plots of scored rows, for the training report and the page of an evaluation."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from afinn_torch import plots
from afinn_torch.evaluation.assessment import RULES, model_estimates
from afinn_torch.evaluation.decisions import DecisionCurve
from afinn_torch.evaluation.intervals import Estimate
from afinn_torch.evaluation.summary import figure_title, shown
from afinn_torch.plots.performance import FEW_CLASSES
from afinn_torch.plots.scored import Scored
from afinn_torch.reports.svg import Frame
from afinn_torch.rules.numerals import percent

PICTURED_TARGETS = 4
_HEADLINES = ("auc", "sensitivity", "specificity", "accuracy", "balanced_accuracy", "brier", "r2", "rmse", "mae")
_SHARES = ("sensitivity", "specificity", "accuracy", "balanced_accuracy")
_THIRD, _HALF = Frame(3.3, 2.9, left=0.7, right=0.1), Frame(4.9, 4.3, left=1.2, bottom=0.95)


class Tile(NamedTuple):
    """A headline figure."""

    name: str
    value: str
    interval: str


def tiles(figures: dict[str, Estimate]) -> list[Tile]:
    """The leading figures, and calibration."""
    found = []
    for name, estimate in figures.items():
        kind, _, target = name.partition(" of ")
        if kind in _HEADLINES or kind.startswith("calibration"):
            value, _, interval = shown(name, estimate).partition(" ")
            if kind in _SHARES and interval:
                value, interval = percent(estimate.value), f"({100 * estimate.low:.0f} to {100 * estimate.high:.0f})"
            title = ", ".join(filter(None, (figure_title(kind), target)))
            found.append(Tile(title, "undefined" if np.isnan(estimate.value) else value, interval))
    return found


def estimates(scored: Scored, groups: NDArray[np.int64]) -> dict[str, Estimate]:
    """The figures of the pictured targets, with intervals from resampling groups."""
    truth, scores = (
        part if scored.model.classes else part[:, :PICTURED_TARGETS] for part in (scored.truth, scored.scores)
    )

    return model_estimates(scored.model, truth, scores, scored.weight, groups)


def performance_plots(scored: Scored, curve: DecisionCurve | None, *, with_answers: bool = True) -> list[Markup]:
    """Three across, or two for many classes. Without `with_answers`, nothing that depends on one threshold."""
    model = scored.model
    if not model.classes:
        drawn = plots.plot_predictions, plots.plot_value_calibration, plots.plot_errors
        return [
            _THIRD.draw(plot, scored, k) for k in range(min(len(model.targets), PICTURED_TARGETS)) for plot in drawn
        ]
    if not with_answers:
        scored = replace(scored, model=model.model_copy(update={"threshold": None}))
    frame = _THIRD if len(model.classes) <= FEW_CLASSES else _HALF
    pictures = [frame.draw(plot, scored) for plot in (plots.plot_roc, plots.plot_calibration)]
    pictures += [frame.draw(plots.plot_decision_curve, curve.only(RULES))] if curve else []
    pictures.append(frame.draw(plots.plot_precision_recall, scored))
    return pictures + [frame.draw(plots.plot_confusion, scored)] * with_answers
