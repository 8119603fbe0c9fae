"""How well scores match the truth."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from afinn_features.errors import InputError
from afinn_torch.data.encoding import Floats
from afinn_torch.metrics import Curve, sensitivity, specificity
from afinn_torch.pages import BLUE, GREY, INK
from afinn_torch.plots.scored import Scored, sample_rows
from afinn_torch.plots.style import class_colours, has_key, literal, tidy
from afinn_torch.rules.links import decide
from afinn_torch.rules.numerals import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEW_CLASSES = 3  # up to this many, the plots fit a small Axes
_CURVE_POINTS = 400
_SCATTER_POINTS = 1000
_CALIBRATION_BINS = 10
_COUNTED_CLASSES = 10  # with more, the confusion matrix has only shades
_NAMED_CLASSES = 17
_UNIT = (-0.02, 1.02)


def plot_roc(ax: "Axes", scored: Scored) -> None:
    """Sensitivity against false alarms, with a dot at the threshold. With several classes, each against the rest."""
    model = scored.model
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    for name, colour, curve in _curves(scored):
        found, alarms = curve.found / curve.found[-1], curve.alarms / curve.alarms[-1]
        _draw_curve(ax, scored, alarms, found, colour, f"{name}, AUC {curve.auc():.3f}")
    if model.positive is not None and model.threshold is not None:
        k = model.classes.index(model.positive)
        sides = scored.truth == k, decide(model, scored.scores) == k, scored.weight
        label = f"threshold {percent(model.threshold)}"
        ax.plot(1 - specificity(*sides), sensitivity(*sides), "o", color=INK, markersize=5, label=label)
    _finish(ax, "ROC curve", "1 − specificity", "sensitivity")


def plot_precision_recall(ax: "Axes", scored: Scored) -> None:
    """Precision against sensitivity; with two classes, the dotted line is what guessing gets."""
    for name, colour, curve in _curves(scored):
        precision = curve.found[1:] / (curve.found + curve.alarms)[1:]
        # Each precision holds over the sensitivity that its threshold adds, so the area is the average precision.
        recall = np.repeat(curve.found / curve.found[-1], 2)[1:-1]
        _draw_curve(ax, scored, recall, np.repeat(precision, 2), colour, f"{name}, AP {curve.average_precision():.3f}")
        if scored.model.positive is not None:
            ax.axhline(precision[-1], linestyle=":", color=GREY, linewidth=1)
    _finish(ax, "Precision and recall", "sensitivity (recall)", "precision")


def plot_calibration(ax: "Axes", scored: Scored) -> None:
    """How often a probability comes true, in ten equal bins, with 95% Wilson intervals.

    With several classes, the probability is that of the most probable one.
    """
    model = _need_classes(scored).model
    k = scored.scores.argmax(1) if model.positive is None else model.classes.index(model.positive)
    chance = scored.scores[np.arange(len(scored.truth)), k]
    bins = np.minimum((chance * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    sums = np.array([np.bincount(bins, scored.weight * v) for v in (1, chance, scored.truth == k, scored.weight)])
    total, stated, happened, squares = sums[:, sums[0] > 0]
    share, slack = happened / total, 1.96**2 * squares / total**2  # z² over the effective number of rows
    middle, reach = share + slack / 2, np.sqrt(slack * share * (1 - share) + slack**2 / 4)
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    ax.vlines(stated / total, (middle - reach) / (1 + slack), (middle + reach) / (1 + slack), BLUE, alpha=0.35)
    ax.plot(stated / total, share, "o", color=BLUE, markersize=5)
    subject = "the likeliest class" if model.positive is None else literal(model.positive, 20)
    _finish(ax, "Calibration", f"probability of {subject}", "share that turned out so")


def plot_confusion(ax: "Axes", scored: Scored) -> None:
    """Cases by true class and answer, shaded by their share of the true class."""
    classes = _need_classes(scored).model.classes
    size, called = len(classes), decide(scored.model, scored.scores)
    few = size <= FEW_CLASSES
    counts = np.bincount(scored.truth * size + called, scored.weight, size**2).reshape(size, size)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1.1, aspect="auto", interpolation="nearest")
    if size <= _COUNTED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            text = f"{count:,.0f}" + f"\n{percent(shares[row, column])}" * few
            if count or few:
                colour, points = "white" if shares[row, column] > 0.6 else INK, "medium" if size <= 6 else "small"
                ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=points)
    ticks = range(0, size, -(-size // _NAMED_CLASSES))
    names = [literal(classes[k], 22 // size if few else 14) for k in ticks]
    ax.set_xticks(ticks, names, rotation=0 if few else 40, ha="center" if few else "right", rotation_mode="anchor")
    ax.set_yticks(ticks, names, rotation=90 * few, va="center")
    ax.set(xlabel="answer", ylabel="true class")
    tidy(ax, "Confusion matrix")


def plot_predictions(ax: "Axes", scored: Scored, target: int = 0) -> None:
    """Predicted against true values of one regression target."""
    truth, predicted = _values(scored, target)
    rows, _ = sample_rows(scored.truth, _SCATTER_POINTS)
    ends = [truth[rows].min(), truth[rows].max()]
    ax.plot(ends, ends, ":", color=GREY, linewidth=1)
    ax.plot(truth[rows], predicted[rows], "o", color=BLUE, alpha=0.45, markersize=3.5, markeredgewidth=0)
    ax.set(xlabel="true", ylabel="predicted")
    tidy(ax, literal(scored.model.targets[target], 30))


def plot_errors(ax: "Axes", scored: Scored, target: int = 0) -> None:
    """A histogram of one regression target's errors."""
    truth, predicted = _values(scored, target)
    ax.stairs(*np.histogram(predicted - truth, 30, weights=scored.weight), fill=True, color=BLUE, alpha=0.55)
    ax.axvline(0, linestyle=":", color=INK, linewidth=1)
    ax.set(xlabel="predicted − true", ylabel="cases")
    tidy(ax, f"Errors in {literal(scored.model.targets[target], 20)}")


def _need_classes(scored: Scored) -> Scored:
    if not scored.model.classes:
        raise InputError("this plot is for classes; for regression there are plot_predictions and plot_errors")
    return scored


def _values(scored: Scored, target: int) -> tuple[Floats, Floats]:
    if scored.model.classes:
        raise InputError("this plot is for regression, and these rules predict a class")
    return scored.truth[:, target], scored.scores[:, target]


def _curves(scored: Scored) -> Iterator[tuple[str, str, Curve]]:
    model = _need_classes(scored).model
    for k, (label, colour) in enumerate(zip(model.classes, class_colours(model), strict=True)):
        truth = scored.truth == k
        if model.positive in (None, label) and truth.any() and not truth.all():
            yield literal(label, 18), colour, Curve(truth, scored.scores[:, k], scored.weight)


def _draw_curve(ax: "Axes", scored: Scored, x: Floats, y: Floats, colour: str, label: str) -> None:
    if len(x) > _CURVE_POINTS:  # keep points evenly along the line, so that no corner is cut by much
        travelled = np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0])).cumsum()
        kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _CURVE_POINTS)))
        x, y = x[kept], y[kept]
    if has_key(scored.model):
        ax.plot(x, y, color=colour, linewidth=1.6, label=label)
    else:
        ax.plot(x, y, color=BLUE, linewidth=0.8, alpha=0.4)


def _finish(ax: "Axes", title: str, xlabel: str, ylabel: str) -> None:
    ax.set(xlim=_UNIT, ylim=_UNIT, xlabel=xlabel, ylabel=ylabel, xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(edgecolor="none", fontsize="small", handlelength=1.2)
    tidy(ax, title)
