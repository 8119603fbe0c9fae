"""What more than one command prints."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from afinn_torch.rules import RuleBase

_LEADING_FIGURES = ("auc", "brier", "sensitivity", "specificity", "balanced_accuracy", "r2", "rmse")


def rule_page(rules: "RuleBase") -> str:
    """The rules, and how to read them. Added rules say that themselves."""
    from afinn_torch.rules.page import how_to_read

    return str(rules) if rules.model.added else f"{rules}\n\n{how_to_read(rules.model)}"


def figure_line(figures: Mapping[str, float | None]) -> str:
    """The leading figures of those in a metrics.json."""
    leading = {name: value for name, value in figures.items() if name.split()[0] in _LEADING_FIGURES}
    return ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in leading.items() if value is not None)
