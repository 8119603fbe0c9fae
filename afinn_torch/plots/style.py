"""What all plots share. The colours stay apart for colour-blind readers."""

from typing import TYPE_CHECKING

from afinn_torch.data.inputs import Input, NumberInput
from afinn_torch.pages import BLUE, GREY, RED, shortened
from afinn_torch.rules.page import one_line
from afinn_torch.rules.schema import Model

if TYPE_CHECKING:  # matplotlib is slow to import
    from matplotlib.axes import Axes

OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def class_colours(model: Model) -> list[str]:
    """A colour for each class. Past seven classes the colours repeat, and `has_key` is false."""
    if model.positive is not None:
        return [RED if label == model.positive else BLUE for label in model.classes]
    return [OKABE_ITO[k % len(OKABE_ITO)] for k in range(len(model.classes))]


def has_key(model: Model) -> bool:
    """Whether a colour tells the class."""
    return 0 < len(model.classes) <= len(OKABE_ITO)


def literal(text: object, longest: int = 40) -> str:
    """Users' text as matplotlib must get it: short, with "$" no formula and a leading "_" no reason to hide it."""
    line = shortened(one_line(str(text)), longest)
    return " " * line.startswith("_") + line.replace("$", r"\$")


def axis_label(spec: Input, longest: int = 48) -> str:
    """An input's label with its unit."""
    return literal(
        f"{spec.label} ({spec.unit})" if isinstance(spec, NumberInput) and spec.unit else spec.label, longest
    )


def tidy(ax: "Axes", title: str | None = None) -> None:
    """Two grey axis lines, and the title at the left."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    if title:
        ax.set_title(title, loc="left", fontweight="bold", y=1)  # a given y spares a slow search for overlaps
