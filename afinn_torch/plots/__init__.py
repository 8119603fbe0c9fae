"""Plots, each a function that draws on a matplotlib Axes."""

from afinn_torch.plots.bands import plot_bands
from afinn_torch.plots.boundary import Plane, plot_boundary, plot_linear_boundary
from afinn_torch.plots.history import plot_history, plot_size
from afinn_torch.plots.performance import (
    plot_calibration,
    plot_confusion,
    plot_errors,
    plot_precision_recall,
    plot_predictions,
    plot_roc,
)
from afinn_torch.plots.review import plot_decision_curve, plot_value_calibration
from afinn_torch.plots.rules import plot_memberships, plot_rule_map
from afinn_torch.plots.scored import Scored
from afinn_torch.rules.explanation.chart import BandChart

__all__ = [
    "BandChart",
    "Plane",
    "Scored",
    "plot_bands",
    "plot_boundary",
    "plot_calibration",
    "plot_confusion",
    "plot_decision_curve",
    "plot_errors",
    "plot_history",
    "plot_linear_boundary",
    "plot_memberships",
    "plot_precision_recall",
    "plot_predictions",
    "plot_roc",
    "plot_rule_map",
    "plot_size",
    "plot_value_calibration",
]
