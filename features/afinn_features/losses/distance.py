"""The distance-transform loss and its one-sided form: an error costs more the further it lies from a boundary."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from afinn_features.losses.inputs import diagonal, paired


def distance_weights(masks: Tensor, alpha: float = 2.0) -> Tensor:
    """d^alpha for masks of shape (..., height, width), cut at 0.5, on the masks' device.

    d is the exact distance to the nearest pixel on the other side of the boundary, in image diagonals. An empty or
    full mask has no boundary, and d is then 1 everywhere: its errors keep a gradient, and predicting nothing never
    costs less than predicting a little.
    """
    binary = (masks.detach() > 0.5).reshape(-1, *masks.shape[-2:]).contiguous().cpu().numpy().view(np.uint8)
    pixels = np.empty(binary.shape, np.float32)
    for mask, distances in zip(binary, pixels, strict=True):
        if 0 < np.count_nonzero(mask) < mask.size:
            _write_distances(mask, distances)
        else:
            distances.fill(diagonal(masks))
    return torch.from_numpy(pixels).to(masks.device).view(masks.shape).div_(diagonal(masks)).pow_(alpha)


def _write_distances(mask: NDArray[np.uint8], distances: NDArray[np.float32]) -> None:
    cv2.distanceTransform(1 - mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE, dst=distances)
    # An inside pixel's nearest outside pixel lies within one step of the bounding box.
    left, top, width, height = cv2.boundingRect(mask)
    box = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
    distances[box] += cv2.distanceTransform(mask[box], cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def distance_transform_loss(probabilities: Tensor, target: Tensor, alpha: float = 2.0) -> Tensor:
    """mean((p - q)² (d_p^alpha + d_q^alpha)), for truth p and prediction q, with d as in `distance_weights`."""
    probabilities, target = paired(probabilities, target)
    weights = distance_weights(target, alpha).add_(distance_weights(probabilities, alpha))
    return _weighted_error(probabilities, target, weights)


def one_sided_loss(probabilities: Tensor, target: Tensor, weights: Tensor | None = None, alpha: float = 2.0) -> Tensor:
    """mean((p - q)² d_p^alpha). Pass `weights = distance_weights(target, alpha)` to compute the distances only once."""
    probabilities, target = paired(probabilities, target)
    if weights is None:
        weights = distance_weights(target, alpha)
    elif weights.shape != target.shape:
        raise ValueError(f"weights must have shape {tuple(target.shape)}, not {tuple(weights.shape)}")
    return _weighted_error(probabilities, target, weights)


def _weighted_error(probabilities: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    squared_errors = nn.functional.mse_loss(probabilities, target, reduction="none")
    with torch.autocast(target.device.type, enabled=False):
        return torch.dot(squared_errors.flatten(), weights.to(target.dtype).flatten()) / target.numel()


class DistanceTransformLoss(nn.Module):
    """`distance_transform_loss` with its setting."""

    def __init__(self, alpha: float = 2.0) -> None:
        super().__init__()
        self.alpha = alpha

    def forward(self, probabilities: Tensor, target: Tensor) -> Tensor:
        return distance_transform_loss(probabilities, target, self.alpha)


class OneSidedLoss(nn.Module):
    """`one_sided_loss` with its setting."""

    def __init__(self, alpha: float = 2.0) -> None:
        super().__init__()
        self.alpha = alpha

    def forward(self, probabilities: Tensor, target: Tensor, weights: Tensor | None = None) -> Tensor:
        return one_sided_loss(probabilities, target, weights, self.alpha)
