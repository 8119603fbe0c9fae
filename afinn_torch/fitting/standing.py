"""How a network of added rules stands on the cases that edits are judged by."""

import torch
from torch import Tensor

from afinn_torch.constants import SEARCH
from afinn_torch.data.cases import Cases
from afinn_torch.fitting.truth import stated
from afinn_torch.network import AFINN
from afinn_torch.objectives import CrossEntropy, Loss


class Standing:
    """Degrees, firing and the loss's derivatives. Conditions, rules or outputs come first, and rows last."""

    def __init__(self, network: AFINN, cases: Cases, loss: Loss) -> None:
        self.network, self.cases, self.loss = network, cases, loss
        logs = network.log_memberships(cases.inputs)
        self.degrees = network.firing_from(logs)
        self.firing = network.firing_from(network.log_firing_from(logs))
        self.outputs = network.outputs_from(self.firing)
        loss.measure(self.outputs, cases)
        self.ridge = max(loss.nat * loss.point_stiffness, 1e-6)

        with torch.enable_grad():
            leaf = self.outputs.detach().requires_grad_()
            self.residual = -torch.autograd.grad(loss.of_cases(leaf, cases), leaf)[0].T * cases.weights.sum()
        self.curvature = loss.objective.variance(loss.objective.mean(self.outputs)).T * cases.weights
        if isinstance(loss.objective, CrossEntropy):
            self.curvature = torch.maximum(self.curvature, SEARCH.least_curvature * self.residual.abs())
        targets, weights = cases.outcomes()
        self.lean = (targets - weights @ targets / weights.sum()).T * weights

        self.features: list[int] = network.wiring.features.tolist()
        slots, given = network.wiring.slots.tolist(), network.given.tolist()
        self.conditions = {  # of each learned rule, as positions in the wiring
            slot: frozenset(k for k, owner in enumerate(slots) if owner == slot)
            for slot in sorted(set(slots))
            if not given[slot]
        }
        self.refitted: list[int] = (network.given & ~stated(network)).nonzero()[:, 0].tolist()
        # The base, the given rules whose points are fitted, and the learned rules.
        self.live_slots = [network.n_rules, *self.refitted, *self.conditions]
        self.live_firing = self.firing[self.live_slots]
        self.stated_outputs = self.outputs - (network.points[self.live_slots].T @ self.live_firing).T

    def noisiness(self, squares: Tensor, rows: Tensor | slice = slice(None), factors: Tensor | float = 1.0) -> Tensor:
        """From (rules, rows) squared firings, how much noisier than the rest each rule's cases are, if at all.

        Prices are multiplied by it, so that a few wild targets buy no rule.
        """
        if isinstance(self.loss.objective, CrossEntropy):
            return squares.new_ones(len(squares))
        targets, weights = self.cases.outcomes()
        errors, weights = (targets - self.outputs).square().mean(1)[rows], weights[rows] * factors
        return (squares @ (errors * weights) / (squares @ weights + 1e-9) / self.loss.noise).clamp_min(1)
