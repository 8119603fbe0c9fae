"""What more than one command prints."""

from collections.abc import Mapping

_LEADING_FIGURES = ("auc", "brier", "sensitivity", "specificity", "balanced_accuracy", "r2", "rmse")


def figure_line(figures: Mapping[str, float | None]) -> str:
    """The leading figures of those in a metrics.json."""
    leading = {name: value for name, value in figures.items() if name.split()[0] in _LEADING_FIGURES}
    return ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in leading.items() if value is not None)
