"""Losses with their first two derivatives. Outputs and targets are (..., outputs, rows); losses are in nats."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

_CURVATURE_FLOOR = 0.01  # keeps a confident mistake from asking for an endless step


class Objective(Protocol):
    """What training minimises."""

    def predict(self, outputs: Tensor) -> Tensor:
        """The expected targets."""

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """(..., rows)."""

    def slope(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The gradient of each row's loss, as a new tensor."""

    def curvature(self, outputs: Tensor) -> Tensor:
        """The diagonal of its second derivative."""

    def fitted(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> "Objective":
        """This objective with its noise level set from the residuals, if it has one."""


class CrossEntropy:
    """One logit for two classes, or a logit for each class."""

    def predict(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid() if outputs.shape[-2] == 1 else outputs.softmax(-2)

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if outputs.shape[-2] == 1:
            both = functional.binary_cross_entropy_with_logits(outputs, targets.expand_as(outputs), reduction="none")
            return both.squeeze(-2)
        return -(outputs.log_softmax(-2) * targets).sum(-2)

    def slope(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return self.predict(outputs) - targets

    def curvature(self, outputs: Tensor) -> Tensor:
        probability = self.predict(outputs)
        return probability * (1 - probability) + _CURVATURE_FLOOR

    def fitted(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Objective:
        return self


@dataclass(frozen=True)
class SquaredError:
    """Least squares, divided by twice each output's residual variance so that gains compare across tables."""

    precision: Tensor | float = 1.0

    def predict(self, outputs: Tensor) -> Tensor:
        return outputs

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return ((outputs - targets).square() * (0.5 * self.precision)).sum(-2)

    def slope(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs - targets) * self.precision

    def curvature(self, outputs: Tensor) -> Tensor:
        return torch.ones_like(outputs) * self.precision

    def fitted(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Objective:
        shares = weights / weights.sum()
        floor = 1e-4 * (targets - (targets @ shares)[:, None]).square() @ shares + 1e-12
        return SquaredError(1 / ((outputs - targets).square() @ shares + floor)[:, None])
