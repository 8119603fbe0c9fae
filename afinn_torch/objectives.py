"""The loss that training minimises, written once. Outputs and targets are (rows, outputs); losses are in nats."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import torch
from torch import Tensor
from torch.nn import functional

from afinn_features.errors import InputError
from afinn_torch.constants import PAPER, PRIOR
from afinn_torch.data.cases import Cases
from afinn_torch.network import AFINN
from afinn_torch.network.slots import FREE, UNIT
from afinn_torch.network.wiring import Kind

RowLoss = Callable[[Tensor, Tensor], Tensor]  # from outputs and targets to a loss for each row
Penalty = Callable[[AFINN], Tensor]


class Objective(Protocol):
    """A likelihood. The search for rules leans on its mean and variance."""

    def __call__(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Each row's loss."""

    def mean(self, outputs: Tensor) -> Tensor:
        """The expected targets."""

    def variance(self, mean: Tensor) -> Tensor:
        """Their variance, in units of the noise, which is also the loss's second derivative."""


class CrossEntropy:
    """One logit for two classes, or a logit for each class."""

    def __call__(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if outputs.shape[1] == 1:
            return functional.binary_cross_entropy_with_logits(outputs[:, 0], targets[:, 0], reduction="none")
        return -(outputs.T.log_softmax(0) * targets.T).sum(0)  # a softmax along a short last axis is slow

    def mean(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid() if outputs.shape[1] == 1 else outputs.T.softmax(0).T

    def variance(self, mean: Tensor) -> Tensor:
        return mean * (1 - mean)


class SquaredError:
    """Least squares."""

    def __call__(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs - targets).square().sum(1) / 2

    def mean(self, outputs: Tensor) -> Tensor:
        return outputs

    def variance(self, mean: Tensor) -> Tensor:
        return torch.ones_like(mean)


@dataclass
class Loss:
    """The mean loss of a case, plus a prior whose pull fades as the table grows, plus the user's own penalty."""

    objective: Objective
    n_cases: float
    ranges: Tensor  # (2, features): the least and the most that each input was seen to be
    strength: float = 1.0  # a factor on the prior and on the price of rules
    row_loss: RowLoss | None = None  # the user's own, in place of the objective's
    penalty: Penalty | None = None
    earlier_points: Tensor | None = None  # in a refit, points are drawn to these in place of zero
    least_unexplained: float = PRIOR.least_unexplained  # rules explain no more than their teacher did when held out
    # Measured again before each edit.
    noise: float = field(default=1.0, init=False)  # the residual variance; 1 for classes
    unexplained: float = field(default=1.0, init=False)  # the share of the targets' variance that is left
    caution: float = field(default=1.0, init=False)  # the factor on the prior of added rules
    spread: float = field(default=1.0, init=False)  # the targets' variance; 1 for classes

    @classmethod
    def of(cls, cases: Cases, objective: Objective | None = None, **settings: Any) -> Self:
        """For these cases. The objective is by default cross-entropy for targets of 0 and 1, and else least squares."""
        if objective is None:
            objective = CrossEntropy() if ((cases.targets == 0) | (cases.targets == 1)).all() else SquaredError()
        blank = cases.inputs.isnan()
        ranges = [
            cases.inputs.masked_fill(blank, torch.inf).amin(0),
            cases.inputs.masked_fill(blank, -torch.inf).amax(0),
        ]
        return cls(objective, float(cases.weights.sum()), torch.stack(ranges).nan_to_num(0, 0, 0), **settings)

    def __call__(self, network: AFINN, outputs: Tensor, cases: Cases) -> Tensor:
        total = self.of_cases(outputs, cases) + self.nat * self.prior(network) / self.n_cases
        return total + self.penalty(network) if self.penalty else total

    @property
    def nat(self) -> float:
        """What one nat of prior or price comes to in the summed loss."""
        return self.strength * self.noise

    def of_cases(self, outputs: Tensor, cases: Cases) -> Tensor:
        """The weighted mean loss, with no penalty."""
        losses = (self.row_loss or self.objective)(outputs.to(cases.targets.dtype), cases.targets)
        if losses.shape[:1] != (cases.size,):
            raise InputError('a loss must give a value for each row, as torch\'s do with reduction="none"')
        return (losses.reshape(cases.size, -1).sum(1) * cases.weights).sum() / cases.weights.sum()

    def prior(self, network: AFINN) -> Tensor:
        """Added rules should have few points, and terms that stay near where they were placed and inside the data."""
        if not network.added:
            return _narrowness(network)
        offsets = torch.stack(network.condition_parameters) * network.condition_mask
        points = network.points if self.earlier_points is None else network.points - self.earlier_points
        points = points[:-1] * network.rule_mask[:, None]
        return (
            self.point_stiffness * points.square().sum()
            + self.term_stiffness * offsets.square().sum()
            + self.edge_stiffness * self.overhangs(network).square().sum()
        ) / 2

    @property
    def point_stiffness(self) -> float:
        """The prior's second derivative in a rule's points."""
        return (PRIOR.points * self.caution if self.earlier_points is None else PRIOR.refitted_points) / self.spread

    @property
    def term_stiffness(self) -> float:
        """And in a term's offsets."""
        return PRIOR.terms * self.caution

    @property
    def edge_stiffness(self) -> float:
        """And in a term's overhang, where it has to stand against the pull of any number of cases."""
        return PRIOR.edge * self.n_cases

    def overhangs(self, network: AFINN) -> Tensor:
        """(2, terms): how far each term reaches below and above what its input was seen to be, in its first widths."""
        places, features = (
            index[: network.wiring.n_terms] for index in (network.wiring.places, network.wiring.features)
        )
        placement = network.placement.flatten(0, 1).index_select(0, places)
        offsets, log_widths = (raw.flatten().index_select(0, places) for raw in network.condition_parameters[:2])
        middles, reaches = network.extent(placement, offsets, log_widths)
        low, high = self.ranges.to(middles).index_select(1, features)
        beyond = torch.stack([low - middles, middles - high]) + reaches
        return beyond.clamp_min(0) * (placement[:, FREE] / placement[:, UNIT])

    @torch.no_grad()
    def measure(self, outputs: Tensor, cases: Cases) -> None:
        """Set the noise from what `outputs` leave unexplained of the real targets."""
        targets, weights = cases.outcomes()
        error, spread = error_and_spread(self.objective.mean(outputs), targets, weights)
        self.unexplained = min(1.0, max(error / spread, self.least_unexplained))
        taught = PRIOR.taught * (cases.observed is not None) / targets.shape[1]
        self.caution = math.sqrt(self.unexplained) + taught * self.unexplained
        if isinstance(self.objective, SquaredError):
            self.noise, self.spread = self.unexplained * spread, spread


def error_and_spread(expected: Tensor, targets: Tensor, weights: Tensor) -> tuple[float, float]:
    """The mean squared error, and the targets' variance, or 1 if they have none."""
    shares = weights / weights.sum()
    error, spread = (float((shares @ (targets - mean).square()).mean()) for mean in (expected, shares @ targets))
    return error, spread or 1.0


def _narrowness(network: AFINN) -> Tensor:
    """Levels off for narrow terms, so that a small, clean table can still have a sharp boundary."""
    sharpness = (-2 * network.raw_widths).exp() / network.reaches.square()
    terms = network.condition_mask & (network.kinds <= Kind.OPEN)
    return PAPER.levelling / 2 * ((sharpness / PAPER.levelling).log1p() * terms).sum()
