"""The class-band chart, in matplotlib."""

from typing import TYPE_CHECKING

from afinn_torch.pages import INK
from afinn_torch.plots.style import literal, tidy
from afinn_torch.rules.explanation.chart import BandChart

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_bands(ax: "Axes", chart: BandChart) -> None:
    """The class-band chart of one condition."""
    for row, band in enumerate(chart.rows):
        ax.barh(row, band.end - band.start, 0.7, band.start, color=band.colour, alpha=0.55)
        if band.middle is not None:
            ax.vlines(band.middle, row - 0.35, row + 0.35, band.colour, linewidth=2)
    if chart.case is not None:
        at = min(max(chart.case, chart.low), chart.high)
        ax.plot(at, -0.7, "v" if at == chart.case else ">" if at < chart.case else "<", color=INK, clip_on=False)
        ax.axvline(at, color=INK, visible=at == chart.case)
    ax.set(xlim=(chart.low, chart.high), ylim=(len(chart.rows) - 0.4, -0.7))
    ax.set_xticks(list(chart.ticks), list(map(literal, chart.ticks.values())))
    ax.set_yticks(range(len(chart.rows)), [literal(band.label) for band in chart.rows])
    tidy(ax)
