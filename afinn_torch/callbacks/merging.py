"""Near-duplicate rules become one."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from afinn_torch.callbacks.base import StructureCallback
from afinn_torch.data.cases import Cases
from afinn_torch.fitting.truth import alike
from afinn_torch.network import AFINN

CONSEQUENT_TOLERANCE = 0.2  # of averaged rules, as a share of the range of all consequents


class RuleMerging(StructureCallback):
    """Merges rules that fire on the same rows and conclude much the same. The one with more firing stays.

    An added rule takes on the other's points. An averaged rule's consequent, and the terms that both have, move to
    their weighted mean.

    Args:
        similarity: from which two rules count as the same: the correlation of their firings, or if averaged the cosine.
            Added rules also do if they cover nearly the same cases, and one has all of the other's columns.
    """

    def __init__(self, similarity: float = 0.98, *, times: Sequence[float] = (0.3, 0.5, 0.7), **where: Any) -> None:
        super().__init__(times, **where)
        self.similarity = similarity

    def edit(self, network: AFINN, sample: Cases, step: int) -> None:
        slots = (network.rule_mask & ~network.given).nonzero()[:, 0]
        if len(slots) < 2:
            return
        firing, points = network.firing(sample.inputs)[slots].clamp_min(1e-15), network.points[slots]
        masses = firing @ sample.weights
        if network.added:  # a rule and its opposite say the same, as the base takes up the difference
            pairs = alike(firing, network.condition_mask[slots], sample, self.similarity)
        else:
            extent = (network.points.amax(0) - network.points.amin(0)).max()
            agree = ((points[:, None] - points).abs() <= CONSEQUENT_TOLERANCE * extent).all(2)
            direction = functional.normalize(firing * sample.weights.sqrt(), dim=1)
            pairs = (direction @ direction.T >= self.similarity) & agree
        mass = dict(zip(slots.tolist(), masses.tolist(), strict=True))

        merged: list[int] = []
        for pair in slots[pairs.triu(1).nonzero()].tolist():
            if not set(pair) & set(merged):
                leaves, stays = sorted(pair, key=mass.__getitem__)
                if network.added:
                    _hand_over(network, sample, stays, leaves)
                else:
                    _move_towards(network, stays, leaves, mass[leaves] / (mass[leaves] + mass[stays]))
                    mass[stays] += mass[leaves]
                merged.append(leaves)
        if merged:
            network.remove_rules(merged)


def _hand_over(network: AFINN, sample: Cases, stays: int, leaves: int) -> None:
    """The points that one rule and the base need to stand in for the other, by least squares."""
    firing, shares = network.firing(sample.inputs)[[stays, leaves]], sample.weights / sample.weights.sum()
    means = firing @ shares
    variance, covariance = (firing - means[:, None]) @ ((firing[0] - means[0]) * shares)
    points = network.points[leaves] * (network.points[stays] != 0)
    network.consequents[stays] += points * covariance / variance
    network.consequents[-1] += network.points[leaves] * means[1] - points * means[0] * covariance / variance


def _move_towards(network: AFINN, stays: int, leaves: int, share: float) -> None:
    alike = (network.placement[stays] == network.placement[leaves]).all(1)
    both = network.condition_mask[[stays, leaves]].all(0) & alike
    for values in network.condition_parameters:
        values[stays] = torch.where(both, values[stays].lerp(values[leaves], share), values[stays])
    network.consequents[stays] = network.consequents[stays].lerp(network.consequents[leaves], share)
