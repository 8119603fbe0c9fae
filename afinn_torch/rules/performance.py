"""A model's figures on scored rows, whatever its task."""

import math
from typing import Any

from numpy.typing import NDArray

from afinn_torch.data.encoding import Floats
from afinn_torch.metrics import Figure, named_by_target, task_figures
from afinn_torch.rules.links import decide
from afinn_torch.rules.schema import Model


def model_figures(
    model: Model,
    truth: NDArray[Any],
    scores: Floats,
    weight: Floats | None = None,
    at_sensitivity: float | None = None,
) -> dict[str, dict[str, Figure]]:
    """The figures for each target. `truth` holds positions among the classes, or (rows, targets) numbers."""
    figures = task_figures(
        truth,
        scores,
        decide(model, scores) if model.classes else None,
        weight,
        positive=None if model.positive is None else model.classes.index(model.positive),
        at_sensitivity=at_sensitivity or model.sensitivity,
    )
    return dict(zip(model.targets, figures, strict=False))


def flat_figures(
    model: Model,
    truth: NDArray[Any],
    scores: Floats,
    weight: Floats | None = None,
    at_sensitivity: float | None = None,
) -> dict[str, float | None]:
    """`model_figures` as a file holds them: the target follows the name if there are several, and None is undefined."""
    by_target = model_figures(model, truth, scores, weight, at_sensitivity)
    figures = named_by_target(list(by_target.values()), list(by_target), " ")
    return {name: float(value) if math.isfinite(value) else None for name, value in figures.items()}
