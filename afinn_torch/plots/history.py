"""Training curves. A history has a mapping for each epoch, with "epoch" and figures such as "train/loss"."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from afinn_torch.pages import BLUE, INK, RED
from afinn_torch.plots.style import tidy

if TYPE_CHECKING:
    from matplotlib.axes import Axes

History = Sequence[Mapping[str, float]]

_NAMES = {"auc": "AUC", "r2": "R²"}
_LINES = ((INK, "-"), (RED, "--"), (BLUE, ":"))


def plot_history(ax: "Axes", history: History, keys: Sequence[str] = ("train/loss",), title: str = "Loss") -> None:
    """Those of `keys` that the history has, epoch by epoch."""
    for index, key in enumerate(keys):
        if epochs := [epoch for epoch in history if key in epoch]:
            name, (colour, dashes) = key.rpartition("/")[2], _LINES[index % len(_LINES)]
            x, y = [epoch["epoch"] for epoch in epochs], [epoch[key] for epoch in epochs]
            ax.plot(x, y, dashes, color=colour, label=_NAMES.get(name, name), marker="o" if len(x) == 1 else "")
    if len(ax.lines) > 1:
        ax.legend(frameon=False, fontsize="small")
    ax.set_xlabel("epoch")
    ax.locator_params(nbins=5)
    ax.locator_params("x", integer=True)
    tidy(ax, title)


def plot_size(ax: "Axes", history: History) -> None:
    """The number of rules and of conditions, as they were created and pruned."""
    plot_history(ax, history, ("size/rules", "size/conditions"), "Rules and conditions")
    for line in ax.lines:
        line.set_drawstyle("steps-post")
    ax.set_ylim(bottom=0)
    ax.locator_params("y", integer=True)
