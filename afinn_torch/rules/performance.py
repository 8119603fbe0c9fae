"""A model's figures on scored rows, whatever its task."""

import math
from typing import Any

from numpy.typing import NDArray

from afinn_torch.data.encoding import Floats
from afinn_torch.metrics import Figure, binary_figures, multiclass_figures, regression_figures
from afinn_torch.rules.links import decide
from afinn_torch.rules.schema import Model


def model_figures(
    model: Model, truth: NDArray[Any], scores: Floats, weight: Floats | None = None
) -> dict[str, dict[str, Figure]]:
    """The figures for each target. `truth` holds positions among the classes, or (rows, targets) numbers."""
    if model.positive is not None:
        k = model.classes.index(model.positive)
        return {model.targets[0]: binary_figures(truth == k, scores[:, k], decide(model, scores) == k, weight)}
    if model.classes:
        return {model.targets[0]: multiclass_figures(truth, scores, decide(model, scores), weight)}
    return {name: regression_figures(truth[:, k], scores[:, k], weight) for k, name in enumerate(model.targets)}


def flat_figures(
    model: Model, truth: NDArray[Any], scores: Floats, weight: Floats | None = None
) -> dict[str, float | None]:
    """`model_figures` as a file holds them: the target follows the name if there are several, and None is undefined."""
    return {
        name if len(model.targets) == 1 else f"{name} {target}": float(value) if math.isfinite(value) else None
        for target, figures in model_figures(model, truth, scores, weight).items()
        for name, value in figures.items()
    }
