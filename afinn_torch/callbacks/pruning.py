"""Removal of the conditions and rules that earn least."""

from collections.abc import Sequence
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from torch import Tensor
from torch.nn import functional

from afinn_torch.callbacks.base import StructureCallback
from afinn_torch.callbacks.evidence import Sample, Standing, firing_of
from afinn_torch.membership.base import LOG_HALF
from afinn_torch.network import AFINN

LAST_STEPS = 3  # before these, a rule that leads in no row may still grow into one that does
TRIALS = 8  # rules x outputs that are refitted without, to see whether they are needed
MOST_REFIT_WORK = 1e9  # outputs x rows x slots²; among so many rules, losing one matters little
IDLE_DISCOUNT = 0.3  # on its worth until then


class RulePruning(StructureCallback):
    """Cuts the network to its budget, and removes what does not pay for its place on the page.

    A part's worth is how far the training loss, summed over rows and in nats, would rise without it. A rule that leads
    in no row goes, as does a condition that every row meets. A last pass when training ends makes the limits hard,
    however early it ends.

    Args:
        max_rules: rules with conditions; reached step by step. None sets no limit.
        max_conditions: in one rule. None leaves all conditions alone.
        min_gain: the least that a rule must be worth; a condition must be worth half. None removes nothing by worth.
    """

    def __init__(
        self,
        max_rules: int | None = 12,
        max_conditions: int | None = 4,
        *,
        min_gain: float | None = 1.0,
        times: Sequence[float] = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
        **where: Any,
    ) -> None:
        super().__init__(times, **where)
        self.max_rules, self.max_conditions, self.min_gain = max_rules, max_conditions, min_gain

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._apply(trainer, pl_module, len(self.times))

    def edit(self, network: AFINN, sample: Sample, step: int) -> None:
        # After the last step nothing retrains, so only what must go is removed.
        least = -torch.inf if self.min_gain is None or step == len(self.times) else self.min_gain
        spare = max(0, network.n_rules - (self.max_rules or network.n_rules))
        limit = network.n_rules - round(spare * min(1, (step + 1) / max(len(self.times) - 1, 1)))
        if self.max_conditions is not None:
            while _prune_conditions(network, sample, self.max_conditions, least / 2):
                pass
        must_lead = step >= len(self.times) - LAST_STEPS
        _prune_rules(network, sample, limit, least, refit=self.min_gain is not None, must_lead=must_lead)


def _prune_conditions(network: AFINN, sample: Sample, limit: int, least: float) -> bool:
    """Remove each rule's weakest conditions; say whether some rule is still over the limit."""
    slots, features = network.condition_mask.nonzero().T
    if not len(slots):
        return False
    standing = Standing(network, sample)
    logs = network.log_memberships(sample.inputs)
    without = firing_of((standing.log_firing[slots] - logs / network.root - standing.log_unit).clamp_max(30))
    # Training would soon shrink a rule that lost a condition, so judge it half-way back to its present size.
    without *= (standing.firing.sum(1)[slots] / without.sum(1)).sqrt()[:, None]
    worth = torch.full(network.condition_mask.shape, torch.inf, device=slots.device)
    always_holds = logs.amin(1) >= LOG_HALF
    worth[slots, features] = standing.cost_of(slots, without).masked_fill(always_holds, -torch.inf)

    excess = network.condition_mask.sum(1) - limit
    count = torch.maximum((excess + 1) // 2, worth.amin(1) < least)  # in halves: twins each look worthless
    rank = worth.argsort(dim=1, stable=True).argsort(dim=1)
    network.remove_conditions((rank < count[:, None]) | (worth == -torch.inf))
    return bool((network.condition_mask.sum(1) > limit).any())


def _prune_rules(network: AFINN, sample: Sample, limit: int, least: float, *, refit: bool, must_lead: bool) -> None:
    """Remove the weakest rules, a few at a time: rules that cover for each other all look worthless."""
    while len(slots := network.rule_mask.nonzero()[:, 0]) > (not network.otherwise):
        standing = Standing(network, sample)
        idle = standing.led()[slots] == 0
        worth = standing.cost_of(slots, torch.zeros_like(standing.firing[slots]))
        if must_lead and idle.any():
            worth, count = worth.masked_fill(~idle, torch.inf), int(idle.sum())
        else:
            worth = torch.where(idle, worth * IDLE_DISCOUNT, worth)
            count = max(len(slots) - limit, int((worth < least).sum()))
        weakest = slots[worth.argsort(stable=True)]
        affordable = refit and standing.outputs.numel() * len(standing.firing) ** 2 < MOST_REFIT_WORK
        if count:
            network.remove_rules(weakest[: (count + 2) // 3].tolist())
            if affordable:
                network.consequents.copy_(standing.refitted(_kept(network)[None], steps=1)[1][0])
        elif not (affordable and must_lead and least > 0 and _drop_redundant(network, standing, weakest, least)):
            return


def _drop_redundant(network: AFINN, standing: Standing, weakest: Tensor, least: float) -> bool:
    """Remove the rule that the others can best stand in for, if they nearly can."""
    tried = weakest[: TRIALS // network.n_outputs]
    if not len(tried):
        return False
    kept = _kept(network).repeat(len(tried) + 1, 1)
    kept[range(len(tried)), tried] = False
    losses, consequents = standing.refitted(kept, steps=2)
    best = int(losses[:-1].argmin())
    if losses[best] - losses[-1] >= least:
        return False
    network.remove_rules([int(tried[best])])
    network.consequents.copy_(consequents[best])
    return True


def _kept(network: AFINN) -> Tensor:
    return functional.pad(network.rule_mask, (0, int(network.otherwise)), value=True)
