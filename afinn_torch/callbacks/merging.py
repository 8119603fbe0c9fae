"""Near-duplicate rules become one."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from afinn_torch.callbacks.base import StructureCallback
from afinn_torch.callbacks.evidence import Sample, Standing
from afinn_torch.network import AFINN

CONSEQUENT_TOLERANCE = 0.2  # as a share of the range of all consequents


class RuleMerging(StructureCallback):
    """Merges rules that fire on the same rows and conclude much the same.

    The rule with more firing stays. Its consequent, and the terms that both have, move to their weighted mean.

    Args:
        similarity: the cosine between two rules' firings from which they count as the same.
    """

    def __init__(self, similarity: float = 0.98, *, times: Sequence[float] = (0.3, 0.5, 0.7), **where: Any) -> None:
        super().__init__(times, **where)
        self.similarity = similarity

    def edit(self, network: AFINN, sample: Sample, step: int) -> None:
        slots = network.rule_mask.nonzero()[:, 0]
        if len(slots) < 2:
            return
        standing = Standing(network, sample)
        firing, consequents = standing.firing[slots], standing.consequents[slots]
        direction = functional.normalize(firing * sample.weights.sqrt(), dim=1)
        extent = standing.consequents.amax(0) - standing.consequents.amin(0)
        agree = ((consequents[:, None] - consequents).abs() <= CONSEQUENT_TOLERANCE * extent.max()).all(2)
        pairs = (direction @ direction.T >= self.similarity) & agree
        mass = dict(zip(slots.tolist(), (firing @ sample.weights).tolist(), strict=True))

        merged: list[int] = []
        for pair in slots[pairs.triu(1).nonzero()].tolist():
            if not set(pair) & set(merged):
                leaves, stays = sorted(pair, key=mass.__getitem__)
                share = mass[leaves] / (mass[leaves] + mass[stays])
                both = network.condition_mask[pair].all(0) & (network.mirrored[leaves] == network.mirrored[stays])
                for values in (network.raw_centres, network.raw_widths, *network.raw_shapes):
                    values[stays] = torch.where(both, values[stays].lerp(values[leaves], share), values[stays])
                network.consequents[stays] = network.consequents[stays].lerp(network.consequents[leaves], share)
                mass[stays] += mass[leaves]
                merged.append(leaves)
        network.remove_rules(merged)
