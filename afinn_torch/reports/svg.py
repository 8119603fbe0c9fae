"""A plot as SVG text that can stand inside a page."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

from afinn_torch.pages import INK

_STYLE = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "afinn",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.titlesize": 10.5,
    "axes.formatter.limits": (-4, 6),
    "text.color": INK,
}


@dataclass(frozen=True)
class Frame:
    """A plot's size and margins in inches. Fixed margins spare matplotlib from laying every plot out twice."""

    width: float
    height: float
    left: float = 0.6
    bottom: float = 0.5
    right: float = 0.15
    top: float = 0.32

    def draw(self, plot: Callable[..., None], *arguments: Any) -> Markup:
        """Call `plot(ax, *arguments)`, whatever style the user has set. matplotlib escapes the text."""
        text = io.StringIO()
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure = Figure((self.width, self.height))
            size = 1 - (self.left + self.right) / self.width, 1 - (self.bottom + self.top) / self.height
            plot(figure.add_axes((self.left / self.width, self.bottom / self.height, *size)), *arguments)
            figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        svg = text.getvalue()
        return Markup(re.sub(r'<g id="\w+">', "<g>", svg[svg.index("<svg") :]))  # such ids would repeat in a page
