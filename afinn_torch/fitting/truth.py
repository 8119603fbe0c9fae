"""Which points a rule may have: those that agree with the cases it covers, and with the user's directions."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from afinn_torch.constants import PAGE, PRICE
from afinn_torch.data.cases import Cases
from afinn_torch.network import AFINN, Condition
from afinn_torch.network.records import direction_of


def covered(firing: Tensor) -> Tensor:
    """Where a rule holds at least half."""
    return firing >= 0.5


def observed_signs(firing: Tensor, cases: Cases, *, learned: Tensor | float = 1.0) -> Tensor:
    """(rules, outputs): whether each rule's cases lie above or below the mean of all; 0 where they cannot tell.

    A learned rule must also cover enough cases, leave enough out, and lean clearly. `learned` scales those bars.
    """
    targets, weights = cases.outcomes()
    total, covering = weights.sum(), covered(firing).to(firing.dtype)
    centred = targets - weights @ targets / total
    counts, lean = covering @ weights, covering @ (centred * weights[:, None])
    error = ((weights @ centred.square() / total) * (counts * (1 - counts / total)).clamp_min(0)[:, None]).sqrt()
    demand = torch.as_tensor(learned).to(firing).reshape(-1, 1)
    least, counts = demand * min(PAGE.least_cases, float(total) / 8) - 1e-3, counts[:, None]
    left_out = torch.maximum(least, demand * (1 - PAGE.most_covered) * total - 1e-3)
    enough = (counts >= least) & (total - counts >= left_out) & (lean.abs() > demand * PAGE.least_lean * error)
    return lean.sign() * (enough | (demand == 0))


def surprise(covering: Tensor, errors: Tensor, weights: Tensor) -> Tensor:
    """(rules,): minus the log of Chernoff's bound on the chance that random cases have such (rows, outputs) errors.

    The bound uses the errors' own distribution, so it holds for a rare class and for a heavy tail.
    """
    shares = weights / weights.sum()
    errors = errors - shares @ errors
    errors = errors / (shares @ errors.square()).sqrt().clamp_min(1e-12)
    tilts = 1.3 ** torch.arange(-16, 10).to(errors)
    tilts = torch.cat([tilts, -tilts])
    log_moments = torch.stack([(own[:, None] * tilts + shares.log()[:, None]).logsumexp(0) for own in errors.T])
    inside = covering.to(errors) * weights
    sums, counts = (inside @ errors)[..., None], inside.sum(1)[:, None, None]
    sides = (sums * tilts - counts * log_moments, -sums * tilts - (weights.sum() - counts) * log_moments)
    return (sides[0].amax(2).clamp_min(0) + sides[1].amax(2).clamp_min(0)).amax(1)


def _correlations(firing: Tensor, weights: Tensor) -> Tensor:
    """(rules, rules), over the rows; 0 for a rule that fires alike in all."""
    centred = (firing - (firing @ weights / weights.sum())[:, None]) * weights.sqrt()
    directions = centred / centred.norm(dim=1, keepdim=True).clamp_min(1e-2)
    return torch.mm(directions, directions.T)


def alike(firing: Tensor, columns: Tensor, cases: Cases, similarity: float) -> Tensor:
    """(rules, rules): the pairs that fire alike, or would read alike. `columns` is a (rules, features) mask.

    A rule's opposite counts as the rule.
    """
    lacking = columns.to(firing) @ (~columns).to(firing).T
    echoes = _correlations(covered(firing).to(firing), cases.outcomes()[1]).abs() >= PAGE.echo
    return (echoes & (lacking * lacking.T == 0)) | (_correlations(firing, cases.weights).abs() >= similarity)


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
    low, high = network.point_limits[:, : network.n_rules].unbind()
    return network.given & low.eq(high).all(1) & high.ne(0).any(1)


def limit_points(
    network: AFINN, firing: Tensor, cases: Cases, scoring: Tensor | None = None, *, learned: bool = True
) -> None:
    """Hold each rule's points to the signs that are true, and at zero outside the (slots, outputs) mask `scoring`.

    By default that is the points that are not zero now, and all of a given rule's.
    """
    points, rules = network.points[:-1], network.rules() if network.directions.any() else {}
    signs = observed_signs(firing[:-1], cases, learned=~network.given * (learned * PRICE.keeping))
    signs = with_directions(signs, [rules[j].conditions if j in rules else {} for j in range(len(signs))], network)
    signs *= (points != 0 if scoring is None else scoring) | network.given[:, None]
    limits = torch.stack([torch.where(signs < 0, -math.inf, 0.0), torch.where(signs > 0, math.inf, 0.0)])
    network.point_limits[:, :-1] = torch.where(stated(network)[:, None], network.point_limits[:, :-1], limits)
    network.consequents.copy_(network.points)
