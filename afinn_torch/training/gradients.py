"""The gradient of one batch's loss, for each of the network's parameters."""

from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from afinn_torch.membership import Gaussian
from afinn_torch.membership.base import LOG_HALF
from afinn_torch.network import AFINN
from afinn_torch.objectives import CrossEntropy, Objective
from afinn_torch.training.datamodule import Rows

READING_SHARPNESS = 6.0
_LOG_FAINTEST = -30.0  # fainter firings would turn subnormal, which is slow


class Gradient(Protocol):
    """Made anew after each edit of the structure."""

    def write(self, batch: Rows, reading_weight: float) -> None:
        """Set `.grad` on every parameter."""


class DenseGradient:
    """Autograd through the layer's matrix product, for rules with many conditions. They are not read by hand."""

    def __init__(self, network: AFINN, objective: Objective) -> None:
        self.network, self.objective = network, objective

    @torch.enable_grad()
    def write(self, batch: Rows, reading_weight: float) -> None:
        parameters = list(self.network.parameters())
        loss = self.objective.losses(self.network(batch.inputs).T, batch.targets) @ batch.weights
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()


class ShortRuleGradient:
    """The same gradient written out over the live conditions, for a network with "otherwise" and no root.

    A step on short rules is so small that autograd's bookkeeping would take three times as long as its arithmetic.

    With a `reading_weight`, the loss also asks that a reader get the network's class. A reader adds up the consequents
    of the rules whose printed ranges all hold, or takes "otherwise". Here a range holds by a steep sigmoid of its
    log membership, and the extra loss is the cross-entropy of that sum against the network's own answer.
    """

    def __init__(self, network: AFINN, objective: Objective) -> None:
        self.network, self.objective = network, objective
        self.terms = network.live_terms
        self.features, self.slots = self.terms % network.n_features, self.terms // network.n_features
        self.signs = torch.where(network.mirrored.take(self.terms), -1.0, 1.0)
        self.owners = functional.one_hot(self.slots, network.n_rules + 1).T.float().contiguous()
        self.bias = functional.pad(network.slot_bias, (0, 1), value=LOG_HALF)[:, None]
        self.all_gaussian = all(type(family) is Gaussian for family in network.distinct_families)
        self.values = [parameter.detach() for parameter in (network.raw_centres, network.raw_widths)]
        self.shapes = [raw.detach() for raw in network.raw_shapes]
        self.consequents = network.consequents.detach()
        self.grads = []
        for parameter in (network.raw_centres, network.raw_widths, *network.raw_shapes, network.consequents):
            parameter.grad = torch.zeros_like(parameter)
            self.grads.append(parameter.grad)

    def write(self, batch: Rows, reading_weight: float) -> None:
        centres, log_widths = (values.take(self.terms) for values in self.values)
        inverse_widths = log_widths.neg_().exp_().mul_(self.signs)
        z = batch.inputs.T.index_select(0, self.features).sub_(centres[:, None]).mul_(inverse_widths[:, None])
        if self.all_gaussian:
            logs = z.square().neg_()
        else:
            leaves = [z.detach(), *(raw.take(self.terms)[:, None] for raw in self.shapes)]
            traced = self._traced_logs(leaves)
            logs = traced.detach()
        bias = self.bias
        if self.network.levels:
            bias = bias + functional.pad(self.network.level_penalty(batch.inputs), (0, 0, 0, 1))

        fitness = torch.addmm(bias, self.owners, logs).clamp_min_(_LOG_FAINTEST).softmax(0)
        outputs = self.consequents.T @ fitness
        by_output = self.objective.slope(outputs, batch.targets).mul_(batch.weights)
        torch.mm(fitness, by_output.T, out=self.grads[-1])
        by_log_firing = (self.consequents @ by_output).sub_((by_output * outputs).sum(0)).mul_(fitness)
        by_log = by_log_firing.index_select(0, self.slots)
        if reading_weight and (len(self.terms) or self.network.levels):  # "otherwise" alone cannot be misread
            by_log += self._reading(logs, bias, outputs, batch.weights * reading_weight)

        if self.all_gaussian:
            by_z = by_log.mul_(z).mul_(-2)
        else:
            by_z, *by_shapes = torch.autograd.grad(traced, leaves, by_log, materialize_grads=True)
            for grad, by_shape in zip(self.grads[2:], by_shapes, strict=False):
                grad.put_(self.terms, by_shape)
        self.grads[0].put_(self.terms, by_z.sum(1).mul_(inverse_widths).neg_())
        self.grads[1].zero_().put_(self.terms, by_z.mul_(z).sum(1).neg_())

    @torch.enable_grad()
    def _traced_logs(self, leaves: list[Tensor]) -> Tensor:
        z, *raw_shapes = (leaf.requires_grad_() for leaf in leaves)
        families = self.network.distinct_families
        if len(families) == 1:
            return families[0].log_membership(z, families[0].shape_from(raw_shapes))
        parts = [
            family.log_membership(z[span], family.shape_from([raw[span] for raw in raw_shapes]))
            for family, span in zip(families, self.network.family_spans, strict=True)
        ]
        return torch.cat(parts)

    def _reading(self, logs: Tensor, bias: Tensor, outputs: Tensor, weights: Tensor) -> Tensor:
        """Add the reader's loss to the consequents' gradient, and return its gradient for the log memberships."""
        holds = (logs - LOG_HALF).mul_(READING_SHARPNESS).clamp_min_(_LOG_FAINTEST).sigmoid_()
        applies = torch.addmm(bias, self.owners, holds.log()).clamp_(_LOG_FAINTEST, -1e-6).exp_()
        fails = 1 - applies[:-1]
        applies[-1] = fails.prod(0)
        answer = (outputs * 10).clamp_(-60, 60)
        by_sum = CrossEntropy().slope(self.consequents.T @ applies, CrossEntropy().predict(answer)).mul_(weights)
        self.grads[-1].addmm_(applies, by_sum.T)
        by_log_applies = (self.consequents @ by_sum).mul_(applies)
        by_log_rules = torch.addcdiv(by_log_applies[:-1], by_log_applies[-1] * applies[:-1], fails, value=-1)
        return by_log_rules.mul_(-READING_SHARPNESS).index_select(0, self.slots).mul_(holds.sub_(1))
