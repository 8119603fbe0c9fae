"""The rows that edits are judged on, and how the network stands on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from afinn_torch.network import AFINN
from afinn_torch.objectives import Objective

_LOG_FAINTEST = -40.0  # below this, float32 squares turn subnormal and slow
_DAMPING = 0.5
_CHUNK_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows as the rule layer sees them. The weights add up to the size of the whole training set."""

    inputs: Tensor  # (rows, features)
    targets: Tensor  # (outputs, rows)
    weights: Tensor  # (rows,)
    objective: Objective

    @cached_property
    def output_unit(self) -> float:
        """One logit, or about one SD of unscaled targets: the yardstick for how far an edit may move a consequent."""
        return max(1.0, float(self.targets.abs().max()) / 3)

    def to(self, device: torch.device) -> Self:
        """The same rows on another device."""
        return type(self)(self.inputs.to(device), self.targets.to(device), self.weights.to(device), self.objective)


def firing_of(log_firing: Tensor) -> Tensor:
    """exp, in float32 and never quite zero."""
    return log_firing.clamp_min(_LOG_FAINTEST).float().exp()


class Standing:
    """A network's firing and outputs on a sample. Rules run down the first axis, rows along the last."""

    def __init__(self, network: AFINN, sample: Sample) -> None:
        self.sample = sample
        self.log_firing = network.log_firing(sample.inputs)
        # With "otherwise" the firings have a fixed scale; without it only their ratios matter.
        self.log_unit = 0.0 if network.otherwise else self.log_firing.amax(0).clamp_min(-1e6)
        self.firing = firing_of(self.log_firing - self.log_unit)
        self.consequents = network.consequents.detach().float()
        self.total = self.firing.sum(0)
        self.outputs = self.consequents.T @ self.firing / self.total
        self.objective = sample.objective.fitted(self.outputs, sample.targets, sample.weights)

    def derivatives(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """The weighted residual and curvature at `outputs`."""
        weights = self.sample.weights
        return self.objective.slope(outputs, self.sample.targets) * -weights, self.objective.curvature(
            outputs
        ) * weights

    def loss(self, outputs: Tensor) -> Tensor:
        """Summed over the rows, for (..., outputs, rows)."""
        return self.objective.losses(outputs, self.sample.targets) @ self.sample.weights

    def cost_of(self, slots: Tensor, firing: Tensor) -> Tensor:
        """For each of `slots`, how much the loss rises if that rule alone fired as its row of `firing` says."""
        before = self.objective.losses(self.outputs, self.sample.targets)
        step = max(1, _CHUNK_CELLS // self.outputs.numel())
        costs = []
        for own, new in zip(slots.split(step), firing.split(step), strict=True):
            change = new - self.firing[own]
            share = change / (self.total + change).clamp_min(1e-6 * self.total)
            outputs = torch.lerp(self.outputs, self.consequents[own, :, None], share[:, None])
            costs.append((self.objective.losses(outputs, self.sample.targets) - before) @ self.sample.weights)
        return torch.cat(costs)

    def refitted(self, kept: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """For each (slots,) mask in `kept`: the loss, and the consequents, once the kept rules cover for the others.

        Takes damped Newton steps on the consequents, each only where it lowers the loss.
        """
        fitness = self.firing * kept[..., None]
        fitness /= fitness.sum(1, keepdim=True)
        consequents = self.consequents.T.expand(len(kept), -1, -1)
        outputs = consequents @ fitness
        loss = self.loss(outputs)
        for _ in range(steps):
            residual, curvature = self.derivatives(outputs)
            bend = torch.stack([(fitness * own[:, None]) @ fitness.mT for own in curvature.unbind(1)], 1)
            bend.diagonal(dim1=2, dim2=3).mul_(1.05).add_(_DAMPING)
            change = torch.linalg.solve(bend, (residual @ fitness.mT)[..., None])[..., 0]
            change *= 1 if len(self.outputs) == 1 else 0.7  # each class steps as if the others stood still
            change /= (change.abs().amax((1, 2), keepdim=True) / (2 * self.sample.output_unit)).clamp_min(1)
            moved = outputs + change @ fitness
            new_loss = self.loss(moved)
            better = (new_loss < loss)[:, None, None]
            consequents, outputs = consequents + change * better, torch.where(better, moved, outputs)
            loss = torch.minimum(loss, new_loss)
        return loss, consequents.mT

    def led(self) -> Tensor:
        """The weight of the rows in which each slot fires most."""
        leaders = self.log_firing.max(0).indices
        return torch.zeros_like(self.consequents[:, 0]).index_add_(0, leaders, self.sample.weights)

    def unexplained(self) -> float:
        """The share of the targets' variance that the network does not explain."""
        targets, weights = self.sample.targets, self.sample.weights
        spread = (targets - (targets @ weights / weights.sum())[:, None]).square().sum(0) @ weights
        error = (self.objective.predict(self.outputs) - targets).square().sum(0) @ weights
        return min(1.0, float(error / spread.clamp_min(1e-12)))
