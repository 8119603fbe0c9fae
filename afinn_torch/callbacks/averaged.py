"""Pruning for the paper's averaged rules."""

import torch
from torch import Tensor

from afinn_torch.data.cases import Cases
from afinn_torch.membership.base import LOG_HALF
from afinn_torch.network import AFINN
from afinn_torch.objectives import Loss

_LOG_FAINTEST = -40.0  # below this, float32 squares turn subnormal and slow
_CHUNK_CELLS = 1 << 19


def prune_averaged(network: AFINN, sample: Cases, loss: Loss, max_rules: int, max_conditions: int) -> None:
    """Remove parts a few at a time, as parts that cover for each other all look worthless."""
    while (network.condition_mask.sum(1) > max_conditions).any():
        _drop_conditions(network, sample, loss, max_conditions)
    while len(slots := network.rule_mask.nonzero()[:, 0]) > (not network.otherwise):
        log_firing = network.log_firing(sample.inputs)
        worth = _cost(network, sample, loss, log_firing, slots, torch.full_like(log_firing[slots], -torch.inf))
        idle = torch.ones_like(log_firing[:, 0], dtype=torch.bool).index_fill(0, log_firing.argmax(0), False)[slots]
        count = int(idle.sum()) or len(slots) - max_rules
        if count <= 0:
            return
        worth = worth.masked_fill(~idle, torch.inf) if idle.any() else worth
        network.remove_rules(slots[worth.argsort(stable=True)][: (count + 2) // 3].tolist())


def _drop_conditions(network: AFINN, sample: Cases, loss: Loss, limit: int) -> None:
    slots, features = network.wiring.slots, network.wiring.features
    logs, log_firing = network.log_memberships(sample.inputs), network.log_firing(sample.inputs)
    without = log_firing[slots] - logs / network.root
    # Training would soon shrink a rule that lost a condition, so judge it half-way back to its present size.
    without += (log_firing[slots].logsumexp(1, keepdim=True) - without.logsumexp(1, keepdim=True)) / 2
    costs = _cost(network, sample, loss, log_firing, slots, without).masked_fill(logs.amin(1) >= LOG_HALF, -torch.inf)
    worth = costs.new_full(network.condition_mask.shape, torch.inf).index_put((slots, features), costs)
    excess = network.condition_mask.sum(1, keepdim=True) - limit
    network.remove_conditions(worth.argsort(dim=1, stable=True).argsort(dim=1) < (excess + 1) // 2)


def _cost(network: AFINN, sample: Cases, loss: Loss, log_firing: Tensor, slots: Tensor, changed: Tensor) -> Tensor:
    """For each of `slots`, the loss if that rule alone had its row of `changed` as its log firing."""
    firing = network.firing_from(log_firing)
    outputs, total = network.outputs_from(firing), log_firing.logsumexp(0)
    step, costs = max(1, _CHUNK_CELLS // outputs.numel()), []
    for own, logs in zip(slots.split(step), changed.split(step), strict=True):
        change = (logs - total).clamp(_LOG_FAINTEST, -_LOG_FAINTEST).exp().to(firing) - firing[own]
        moved = torch.lerp(outputs, network.points[own, None], (change / (1 + change).clamp_min(1e-6))[..., None])
        losses = loss.objective(moved.flatten(0, 1), sample.targets.repeat(len(own), 1))
        costs.append(losses.view(len(own), -1) @ sample.weights)
    return torch.cat(costs)
