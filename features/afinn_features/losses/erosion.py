"""The morphological loss: an error costs more the more erosions it survives."""

from typing import Any

import torch
from torch import Tensor, nn

from afinn_features.losses.inputs import diagonal, paired


def erosion_loss(probabilities: Tensor, target: Tensor, alpha: float = 2.0, erosions: int = 10) -> Tensor:
    """(mean(e) + sum over k = 1..erosions of k^alpha mean(erode^k(e))) / diagonal^alpha, where e = (p - q)².

    erode(e) = max(0, 2z - 1), where z is the mean of e over a 3 x 3 cross and e is 0 outside the image. The first
    term is our addition: one erosion wipes out every error below 0.71, so an untrained network would get no gradient.
    """
    probabilities, target = paired(probabilities, target)
    errors = nn.functional.mse_loss(probabilities, target, reduction="none")
    # Masks become the channels of one image, as a channels-last depthwise convolution is by far the fastest.
    # A CPU takes them a vector's width at a time, which keeps the work in its cache.
    masks = errors.flatten(0, 1)[None]
    groups = masks.split(16, dim=1) if masks.is_cpu else (masks,)
    weights = [depth**alpha for depth in range(1, erosions + 1)]
    totals = [_ErodedSum.apply(group.contiguous(memory_format=torch.channels_last), weights) for group in groups]
    return torch.stack(totals).sum().div(errors.numel() * diagonal(errors) ** alpha)


class _ErodedSum(torch.autograd.Function):
    """sum(e) + sum over k of weights[k] sum(erode^k(e)). It keeps only which pixels survived, a byte each."""

    @staticmethod
    def forward(context: Any, errors: Tensor, weights: list[float]) -> Tensor:
        total, survivors = errors.sum(), []
        for weight in weights:
            errors = _crossed(errors, -1).relu_()
            total.add_(errors.sum(), alpha=weight)
            survivors.append(errors.bool())
        context.save_for_backward(*survivors)
        context.weights, context.shape = [1.0, *weights], errors.shape
        return total

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor, None]:
        gradient = outer.new_tensor(context.weights[-1]).expand(context.shape)
        for survived, weight in zip(context.saved_tensors[::-1], context.weights[-2::-1], strict=True):
            gradient = _crossed(survived.view(torch.uint8).to(outer.dtype).mul_(gradient), weight)
        return gradient * outer, None


def _crossed(maps: Tensor, offset: float) -> Tensor:
    """Twice the mean over a 3 x 3 cross, plus `offset`. The cross is symmetric, so this also carries gradients back."""
    channels = maps.shape[1]
    cross = maps.new_tensor([[0, 0.4, 0], [0.4, 0.4, 0.4], [0, 0.4, 0]]).repeat(channels, 1, 1, 1)
    with torch.autocast(maps.device.type, enabled=False):
        return nn.functional.conv2d(maps, cross, maps.new_full((channels,), offset), padding=1, groups=channels)


class ErosionLoss(nn.Module):
    """`erosion_loss` with its settings."""

    def __init__(self, alpha: float = 2.0, erosions: int = 10) -> None:
        super().__init__()
        self.alpha = alpha
        self.erosions = erosions

    def forward(self, probabilities: Tensor, target: Tensor) -> Tensor:
        return erosion_loss(probabilities, target, self.alpha, self.erosions)
