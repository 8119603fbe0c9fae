"""The one form in which every loss reads its arguments."""

import math

import torch
from torch import Tensor


def paired(probabilities: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Check both tensors and return them as (batch, classes, height, width), in float32 or better."""
    if probabilities.ndim != 4 or probabilities.numel() == 0:
        raise ValueError(f"predictions must have shape (batch, classes, height, width), not {_shape(probabilities)}")
    batch, classes, height, width = probabilities.shape
    if target.shape == (batch, height, width):
        target = target[:, None] if classes == 1 else _one_hot(target, classes)
    if target.shape != probabilities.shape:
        raise ValueError(
            f"target must have shape {_shape(probabilities)} or {(batch, height, width)}, not {_shape(target)}"
        )
    dtype = torch.promote_types(probabilities.dtype, torch.float32)  # squared distances underflow in half precision
    probabilities, target = probabilities.to(dtype), target.to(dtype)
    _require_range(probabilities, "probabilities", 1, "apply a sigmoid or softmax to logits")
    _require_range(target, "target", 1, "divide a 0/255 mask by 255")
    return probabilities, target


def diagonal(images: Tensor) -> float:
    """The length in pixels of the unit in which the losses measure distance."""
    return math.hypot(*images.shape[-2:])


def _one_hot(class_numbers: Tensor, classes: int) -> Tensor:
    if class_numbers.is_floating_point():
        raise ValueError(f"a target of class numbers must have an integer type, not {class_numbers.dtype}")
    _require_range(class_numbers, "class numbers", classes - 1, f"the prediction has {classes} classes")
    return class_numbers[:, None] == torch.arange(classes, device=class_numbers.device)[:, None, None]


def _require_range(values: Tensor, name: str, limit: int, advice: str) -> None:
    lowest, highest = torch.aminmax(values.detach())
    if lowest < 0 or highest > limit:
        raise ValueError(f"{name} must lie in [0, {limit}], not [{lowest:g}, {highest:g}]: {advice}")


def _shape(values: Tensor) -> tuple[int, ...]:
    return tuple(values.shape)
