"""The paper's rule creation: rows that lie close together share a rule."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from afinn_torch.callbacks.base import StructureCallback
from afinn_torch.data.cases import Cases
from afinn_torch.membership import MembershipFunction
from afinn_torch.network import AFINN, Condition, Levels, Rule, Term

_GAUSSIAN_REACH = np.sqrt(np.log(2))  # exp(-z²) is 0.5 here
_SHOULDER_WIDTH = 0.4  # in SDs


class SelfOrganisingCreation(StructureCallback):
    """Makes dense rules in one pass over the rows, before the first epoch that has any.

    Inputs and targets are scaled to [0, 1] and joined. A row within `threshold` of the nearest rule (root mean square
    over the dimensions) moves it by a running mean; any other row starts a rule, while slots last. Where the targets
    are classes, only rules of the row's class count. A rule's consequent is the mean of its rows' targets.

    Args:
        width: of each new Gaussian, on the same scale. Other families start with the same half-membership range.
    """

    def __init__(self, threshold: float = 0.2, width: float = 0.25, **where: Any) -> None:
        super().__init__((0.0,), **where)
        self.threshold, self.width = threshold, width

    def edit(self, network: AFINN, sample: Cases, step: int) -> None:
        rows = torch.cat([sample.inputs.float(), sample.targets.float()], 1).cpu()
        low, extent = rows.amin(0), rows.amax(0) - rows.amin(0)
        scaled = ((rows - low) / torch.where(extent > 0, extent, 1)).numpy()
        if ((sample.targets == 0) | (sample.targets == 1)).all():
            scaled[:, network.n_features :] *= 100  # no distance between inputs can outweigh another class
        scaled[:, list(network.levels)] = rows[:, list(network.levels)]  # two levels are at least 1 apart
        free = network.free_slots()
        if not free:
            return
        members = torch.from_numpy(_cluster(scaled, self.threshold, len(free)))
        means = torch.stack([rows[members == rule].mean(0) for rule in range(int(members.max()) + 1)])

        conditions: list[dict[int, Condition]] = [{} for _ in means]
        for i in extent[: network.n_features].nonzero()[:, 0].tolist():
            if i in network.levels:
                for rule, own in enumerate(conditions):
                    own[i] = Levels(frozenset(rows[members == rule, i].long().tolist()) - {-1} or frozenset({0}))
                continue
            inwards = torch.where(means[:, i] > low[i] + extent[i] / 2, -1, 1)
            reach = inwards * self.width * _GAUSSIAN_REACH * extent[i]
            centres, widths = _place_terms(network.families[i], means[:, i], reach, rows[:, i].std())
            for own, centre, width in zip(conditions, centres.tolist(), widths.tolist(), strict=True):
                own[i] = Term(centre, width)
        rules = map(Rule, conditions, means[:, network.n_features :].tolist())
        network.set_rules(dict(zip(free, rules, strict=False)))


def _place_terms(family: MembershipFunction, peak: Tensor, reach: Tensor, sd: Tensor) -> tuple[Tensor, Tensor]:
    """Centres and widths of terms that hold at `peak` and stop holding at `peak + reach`."""
    low, high = family.half_range({})
    if not family.shoulder:
        return peak, reach.abs() * 2 / (high - low)
    width = -family.shoulder * reach.sign() * _SHOULDER_WIDTH * sd
    return peak + reach - (low if family.shoulder > 0 else high) * width, width


def _cluster(rows: NDArray[np.float32], threshold: float, capacity: int) -> NDArray[np.int64]:
    """Each row's rule."""
    limit = threshold**2 * rows.shape[1]
    centres, sizes = np.empty((capacity, rows.shape[1]), rows.dtype), [1]
    centres[0] = rows[0]
    members = np.zeros(len(rows), np.int64)
    for index in range(1, len(rows)):
        offsets = rows[index] - centres[: len(sizes)]
        distances = np.einsum("ij,ij->i", offsets, offsets)
        nearest = int(distances.argmin())
        if distances[nearest] > limit and len(sizes) < capacity:
            members[index], centres[len(sizes)] = len(sizes), rows[index]
            sizes.append(1)
        else:
            members[index] = nearest
            sizes[nearest] += 1
            centres[nearest] += offsets[nearest] / sizes[nearest]
    return members
