"""Inputs that barely affect the output leave every rule."""

from collections.abc import Sequence
from typing import Any

import torch

from afinn_torch.callbacks.base import StructureCallback
from afinn_torch.data.cases import Cases
from afinn_torch.network import AFINN


class InputPruning(StructureCallback):
    """Drops an input when the outputs hardly move without its conditions.

    Args:
        min_effect: the root-mean-square change that an input must make, as a share of the strongest input's.
    """

    def __init__(self, min_effect: float = 0.1, *, times: Sequence[float] = (0.2,), **where: Any) -> None:
        super().__init__(times, **where)
        self.min_effect = min_effect

    def edit(self, network: AFINN, sample: Cases, step: int) -> None:
        features, logs = network.wiring.features, network.log_memberships(sample.inputs)
        outputs = network(sample.inputs)
        effects = torch.zeros(network.n_features, device=features.device)
        for feature in features.unique().tolist():
            own = features == feature
            without = network.log_firing_from(logs * ~own[:, None])
            moved = network.outputs_from(network.firing_from(without)) - outputs
            effects[feature] = (moved.square().sum(1) * sample.weights).sum().sqrt()
        idle = effects < self.min_effect * effects.max()
        network.remove_conditions(network.condition_mask & idle & ~network.given[:, None])
