"""The plots that a journal's reviewer asks for."""

from typing import TYPE_CHECKING, Any

import numpy as np

from afinn_torch.evaluation.decisions import DecisionCurve
from afinn_torch.pages import BLUE, GREY, INK, RED
from afinn_torch.plots.scored import Scored
from afinn_torch.plots.style import OKABE_ITO, literal, tidy

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BINS, _LEAST_IN_A_BIN = 10, 5


def plot_decision_curve(ax: "Axes", curve: DecisionCurve) -> None:
    """Net benefit against the risk from which one acts. The first model has its 95% interval.

    With several models, the legend stands to the right of the Axes.
    """
    thresholds = 100 * np.array(curve.thresholds)
    colours = (RED, *(colour for colour in OKABE_ITO if colour != OKABE_ITO[1]))
    for k, ((name, estimates), colour) in enumerate(zip(curve.models.items(), colours, strict=False)):
        values, lows, highs = np.array([[own.value, own.low, own.high] for own in estimates]).T
        ax.plot(thresholds, values, color=colour, linewidth=1 if k else 1.8, label=name, zorder=2 if k else 3)
        if not k:
            ax.fill_between(thresholds, lows, highs, color=colour, alpha=0.15, linewidth=0)
    ax.plot(thresholds, curve.everyone, "--", color=GREY, linewidth=1.2, label="act on everyone")
    ax.axhline(0, linestyle=":", color=INK, linewidth=1, label="act on nobody")
    most = max(curve.everyone[0], *(own[0].value for own in curve.models.values()), 0.01)
    ax.set(xlim=(0, 95), ylim=(-0.2 * most, 1.2 * most), xlabel="risk from which one acts, %", ylabel="net benefit")
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(curve.models) > 1 else {}
    ax.legend(edgecolor="none", fontsize="small", handlelength=1.6, framealpha=0.7, **beside)
    tidy(ax, "Decision curve")


def plot_value_calibration(ax: "Axes", scored: Scored, target: int = 0) -> None:
    """The mean true value in each tenth of the predictions, with 95% intervals."""
    truth, predicted = scored.truth[:, target], scored.scores[:, target]
    count = max(1, min(_BINS, len(truth) // _LEAST_IN_A_BIN))
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, count) / count), predicted)  # equal values stay together
    parts = [bins == own for own in np.unique(bins)]
    stated, found = (np.array([values[rows].mean() for rows in parts]) for values in (predicted, truth))
    reach = np.array([1.96 * truth[rows].std() / np.sqrt(max(rows.sum() - 1, 1)) for rows in parts])
    ends = [min(stated.min(), found.min()), max(stated.max(), found.max())]
    ax.plot(ends, ends, ":", color=GREY, linewidth=1)
    ax.vlines(stated, found - reach, found + reach, BLUE, alpha=0.35)
    ax.plot(stated, found, "o", color=BLUE, markersize=5)
    ax.set(xlabel="predicted", ylabel="mean true value")
    tidy(ax, f"Calibration of {literal(scored.model.targets[target], 16)}")
