"""A Hausdorff loss and Dice, held at the same size. Alone, a Hausdorff loss tends to collapse to background."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from afinn_features.losses.dice import dice_loss
from afinn_features.losses.distance import distance_transform_loss
from afinn_features.losses.inputs import paired

MaskLoss = Callable[[Tensor, Tensor], Tensor]


def adaptive_mix_loss(logits: Tensor, target: Tensor, hausdorff: MaskLoss = distance_transform_loss) -> Tensor:
    """Dice + w * hausdorff, with w the ratio of the two on this batch, held constant in the gradient.

    Logits of one class go through a sigmoid, and those of several through a softmax.
    """
    probabilities = _probabilities(logits)
    dice, distance = dice_loss(probabilities, target), hausdorff(probabilities, target)
    return dice + _ratio(dice, distance) * distance


class AdaptiveMixLoss(nn.Module):
    """Dice + cross-entropy for `warmup_steps`, then Dice + w * hausdorff, on logits as in `adaptive_mix_loss`.

    Every `epoch_steps`, w is reset to the ratio of the two terms over those steps. A step is a call in training mode
    with gradients on. The count and w are buffers: they move with `.to(device)` and are saved in a checkpoint.
    """

    steps: Tensor
    totals: Tensor
    weight: Tensor

    def __init__(
        self, hausdorff: MaskLoss = distance_transform_loss, warmup_steps: int = 100, epoch_steps: int = 50
    ) -> None:
        super().__init__()
        if warmup_steps < 0 or epoch_steps < 1:
            raise ValueError(f"need warmup_steps >= 0 and epoch_steps >= 1, not {warmup_steps} and {epoch_steps}")
        self.hausdorff = hausdorff
        self.warmup_steps = warmup_steps
        self.epoch_steps = epoch_steps
        self.register_buffer("steps", torch.tensor(0))
        self.register_buffer("totals", torch.zeros(2))
        self.register_buffer("weight", torch.tensor(0.0))

    def forward(self, logits: Tensor, target: Tensor) -> Tensor:
        probabilities, target = paired(_probabilities(logits), target)
        dice = dice_loss(probabilities, target)
        since_warmup = int(self.steps) - self.warmup_steps
        is_step = self.training and torch.is_grad_enabled()
        self.steps += is_step
        if since_warmup < 0:
            return dice + _cross_entropy(logits.to(target.dtype), target)
        distance = self.hausdorff(probabilities, target)
        if is_step:
            self.totals += torch.stack([dice, distance]).detach().to(self.totals)
            if since_warmup % self.epoch_steps == 0:
                self.weight = _ratio(*self.totals)
                self.totals.zero_()
        return dice + self.weight * distance


def _probabilities(logits: Tensor) -> Tensor:
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    return logits.sigmoid() if logits.shape[1] == 1 else logits.softmax(1)


def _cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    if logits.shape[1] == 1:
        return nn.functional.binary_cross_entropy_with_logits(logits, target)
    return nn.functional.cross_entropy(logits, target)


def _ratio(dice: Tensor, distance: Tensor) -> Tensor:
    return dice.detach() / distance.detach().clamp(min=1e-12)
