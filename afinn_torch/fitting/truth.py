"""Which points a rule may have: those that agree with the cases it covers, and with the user's directions."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from afinn_torch.constants import PAGE
from afinn_torch.data.cases import Cases
from afinn_torch.network import AFINN, Condition
from afinn_torch.network.records import direction_of


def covered(firing: Tensor) -> Tensor:
    """Where a rule holds at least half."""
    return firing >= 0.5


def observed_signs(firing: Tensor, cases: Cases, *, learned: Tensor | bool = True) -> Tensor:
    """(rules, outputs): whether each rule's cases lie above or below the mean of all; 0 where they cannot tell.

    A learned rule must also cover enough cases, and leave enough out.
    """
    targets, weights = cases.outcomes()
    total, covering = weights.sum(), covered(firing).to(firing.dtype)
    centred = targets - weights @ targets / total
    counts, lean = covering @ weights, covering @ (centred * weights[:, None])
    error = ((weights @ centred.square() / total) * (counts * (1 - counts / total)).clamp_min(0)[:, None]).sqrt()
    least = min(PAGE.least_cases, float(total) / 8) - 1e-3
    enough = ((counts >= least) & (counts <= min(total - least, PAGE.most_covered * total)))[:, None] & (lean.abs() > PAGE.least_lean * error)
    return lean.sign() * (enough | ~torch.as_tensor(learned, device=firing.device).reshape(-1, 1))


def directed_sign(conditions: Mapping[int, Condition], directions: Sequence[int]) -> int | None:
    """The sign that a rule's points must have to keep the directions: None for either, and 0 if neither does."""
    needed = set()
    for feature, condition in conditions.items():
        if directions[feature] and (slope := direction_of(condition)) != 0:
            needed.add(directions[feature] * (slope or 0))
    return None if not needed else needed.pop() if len(needed) == 1 else 0


def with_directions(signs: Tensor, rules: Sequence[Mapping[int, Condition]], network: AFINN) -> Tensor:
    """`signs` with zeros where they would break one of the network's directions."""
    if not any(directions := network.directions.tolist()):
        return signs
    needed = [directed_sign(conditions, directions) for conditions in rules]
    wanted = signs.new_tensor([math.nan if sign is None else sign for sign in needed])[:, None]
    return signs * (wanted.isnan() | (signs == wanted))


def stated(network: AFINN) -> Tensor:
    """(slots,): the given rules whose points are given too."""
    low, high = network.point_limits[:, : network.n_rules]
    return network.given & (low == high).all(1) & (high != 0).any(1)


def limit_points(
    network: AFINN, firing: Tensor, cases: Cases, scoring: Tensor | None = None, *, learned: bool = True
) -> None:
    """Hold each rule's points to the signs that are true, and at zero outside the (slots, outputs) mask `scoring`.

    By default that is the points that are not zero now, and all of a given rule's.
    """
    points, rules = network.points[:-1], network.rules() if network.directions.any() else {}
    signs = observed_signs(firing[:-1], cases, learned=~network.given & learned)
    signs = with_directions(signs, [rules[j].conditions if j in rules else {} for j in range(len(signs))], network)
    signs *= (points != 0 if scoring is None else scoring) | network.given[:, None]
    limits = torch.stack([torch.where(signs < 0, -math.inf, 0.0), torch.where(signs > 0, math.inf, 0.0)])
    network.point_limits[:, :-1] = torch.where(stated(network)[:, None], network.point_limits[:, :-1], limits)
    network.consequents.copy_(network.points)
