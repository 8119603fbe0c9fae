"""Losses that estimate the Hausdorff distance (Karimi and Salcudean, 2019), each a function and a module.

They take probabilities of shape (batch, classes, height, width) and a target of the same shape, or class numbers of
shape (batch, height, width). Distances are in image diagonals, so values do not grow with the resolution.
"""

from afinn_features.losses.circular import CircularKernelLoss, circular_kernel_loss
from afinn_features.losses.dice import dice_loss
from afinn_features.losses.distance import (
    DistanceTransformLoss,
    OneSidedLoss,
    distance_transform_loss,
    distance_weights,
    one_sided_loss,
)
from afinn_features.losses.erosion import ErosionLoss, erosion_loss
from afinn_features.losses.mix import AdaptiveMixLoss, adaptive_mix_loss

__all__ = [
    "AdaptiveMixLoss",
    "CircularKernelLoss",
    "DistanceTransformLoss",
    "ErosionLoss",
    "OneSidedLoss",
    "adaptive_mix_loss",
    "circular_kernel_loss",
    "dice_loss",
    "distance_transform_loss",
    "distance_weights",
    "erosion_loss",
    "one_sided_loss",
]
