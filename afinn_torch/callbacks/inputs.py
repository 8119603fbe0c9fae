"""Inputs that barely affect the output leave every rule."""

from collections.abc import Sequence
from typing import Any

import torch

from afinn_torch.callbacks.base import StructureCallback
from afinn_torch.callbacks.evidence import Sample
from afinn_torch.network import AFINN


class InputPruning(StructureCallback):
    """Drops an input when the outputs hardly move without its conditions.

    Args:
        min_effect: the root-mean-square change that an input must make, as a share of the strongest input's.
    """

    def __init__(self, min_effect: float = 0.1, *, times: Sequence[float] = (0.2,), **where: Any) -> None:
        super().__init__(times, **where)
        self.min_effect = min_effect

    def edit(self, network: AFINN, sample: Sample, step: int) -> None:
        slots, features = network.condition_mask.nonzero().T
        log_firing = network.log_firing(sample.inputs)
        logs = network.log_memberships(sample.inputs) / network.root
        readout = network.consequents.T.to(log_firing.dtype)
        outputs = readout @ log_firing.softmax(0)
        effects = torch.zeros(network.n_features, device=slots.device)
        for feature in features.unique().tolist():
            own = features == feature
            moved = readout @ log_firing.index_add(0, slots[own], -logs[own]).softmax(0) - outputs
            effects[feature] = (moved.square().sum(0) * sample.weights).sum().sqrt()
        network.remove_conditions(network.condition_mask & (effects < self.min_effect * effects.max()))
