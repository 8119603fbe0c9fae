"""The circular-kernel loss: an error costs more the larger the disc that fits around it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from afinn_features.losses.inputs import diagonal, paired

RADII = (3, 6, 9, 12, 15, 18)


def circular_kernel_loss(
    probabilities: Tensor, target: Tensor, alpha: float = 2.0, radii: Sequence[int] = RADII
) -> Tensor:
    """Sum over r of (r / diagonal)^alpha mean(FP (f(B_r * not P) + f(B_r * Q)) + FN (f(B_r * P) + f(B_r * not Q))).

    P and Q are the truth p and the prediction q cut at 0.5, FP = (p - q)² q and FN = (p - q)² p. B_r is a disc of
    radius r pixels that sums to 1, and f(z) = max(0, 2z - 1). Masks continue beyond the frame as they end.
    """
    if not radii or min(radii) < 1:
        raise ValueError(f"radii must be one or more positive numbers of pixels, not {radii}")
    probabilities, target = paired(probabilities, target)
    false_positive_weights, false_negative_weights = _depths(probabilities.detach(), target.detach(), alpha, radii)
    weights = false_positive_weights * probabilities + false_negative_weights * target
    return ((probabilities - target).square() * weights).mean()


def _depths(probabilities: Tensor, target: Tensor, alpha: float, radii: Sequence[int]) -> tuple[Tensor, Tensor]:
    # With masks as ±1, B * mask is 2z - 1: its positive part is f(B * mask), and its negative part f(B * not mask).
    signs = torch.cat([probabilities > 0.5, target <= 0.5]).to(target.dtype) * 2 - 1
    margin = max(radii)
    padded = nn.functional.pad(signs, (margin,) * 4, mode="replicate")
    size = padded.shape[-2:]
    spectrum = torch.fft.rfft2(padded)
    offsets = torch.arange(-margin, margin + 1, device=target.device)
    inside, outside = torch.zeros_like(signs), torch.zeros_like(signs)
    for radius in radii:
        disc = (offsets[:, None] ** 2 + offsets**2 <= radius**2).to(target.dtype)
        kernel = torch.fft.rfft2(disc / disc.sum() * (radius / diagonal(target)) ** alpha, size)
        balance = torch.fft.irfft2(spectrum * kernel, size)[..., 2 * margin :, 2 * margin :]
        inside += balance.clamp(min=0)
        outside -= balance.clamp(max=0)
    return inside.unflatten(0, (2, -1)).sum(0), outside.unflatten(0, (2, -1)).sum(0)


class CircularKernelLoss(nn.Module):
    """`circular_kernel_loss` with its settings."""

    def __init__(self, alpha: float = 2.0, radii: Sequence[int] = RADII) -> None:
        super().__init__()
        self.alpha = alpha
        self.radii = tuple(radii)

    def forward(self, probabilities: Tensor, target: Tensor) -> Tensor:
        return circular_kernel_loss(probabilities, target, self.alpha, self.radii)
