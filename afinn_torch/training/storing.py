"""A trained network, back in the table's own units, as a stored model."""

import math
from dataclasses import replace

import numpy as np
import torch

from afinn_torch.data.cases import Cases
from afinn_torch.fitting.rounding import Column, placed, step_for
from afinn_torch.membership import MembershipFunction
from afinn_torch.network import AFINN, Condition, Levels, Rule, Span
from afinn_torch.rules.building import model_from_network, with_mean_blanks, with_round_points
from afinn_torch.rules.schema import Link, Model
from afinn_torch.training.guidance import Guidance
from afinn_torch.training.preparation import Preparation

_SAMPLE_ROWS = 200_000


def stored(network: AFINN, link: Link, preparation: Preparation, guidance: Guidance, cases: Cases) -> Model:
    """`cases` are the canonical ones that it was trained on, before their preparation."""
    layout, chosen = preparation.layout, cases.keep(preparation.columns)
    known = {name: preparation.scaling.stored(i) for i, name in enumerate(layout.names)}
    model = model_from_network(_in_own_units(network, preparation, guidance, chosen), layout, chosen, link, known)
    if not model.added:
        return model
    model = with_round_points(with_mean_blanks(model, layout, chosen), layout, chosen)
    given = guidance.given
    if given.base is not None and len(given.rules) == network.n_rules and all(rule.points for rule in given.rules):
        model = model.with_rules([*model.rules, model.all_rules[-1].model_copy(update={"then": given.base})])
    return model


def _in_own_units(trained: AFINN, preparation: Preparation, guidance: Guidance, cases: Cases) -> AFINN:
    """Given parts are taken as they were written, and learned ones freed of float32's noise."""
    scaling, scale = preparation.scaling, preparation.target_scale
    place = {column: i for i, column in enumerate(preparation.columns)}
    used = trained.condition_mask.any(0).nonzero()[:, 0].tolist() if trained.added else []
    columns = {i: Column.of(cases.inputs[:_SAMPLE_ROWS, i].numpy()) for i in used if i not in trained.levels}
    rules: list[Rule] = []
    given = {}
    for slot, rule in trained.rules().items():
        conditions = {i: scaling.outwards(i, own) for i, own in rule.conditions.items()}
        points = rule.consequent * scale + (0 if trained.added else preparation.target_shift)
        if trained.given[slot]:
            given[len(rules)] = written = guidance.given.rules[slot]
            conditions = {
                place[column]: replace(own, blank=round(conditions[place[column]].blank, 6))
                for column, own in written.conditions.items()
            }
            points = np.array(written.points or points)
        elif trained.added:
            conditions = {i: _exact(own, trained.families[i], columns.get(i)) for i, own in conditions.items()}
        elif scaling.limits is not None:  # rounding may have taken a centre past the clip range's edge
            conditions = {i: _inside(own, *scaling.limits[::2, i].tolist()) for i, own in conditions.items()}
        rules.append(Rule(conditions, points.tolist()))
    last = (trained.points[-1].detach().cpu().numpy() * scale + preparation.target_shift).tolist()
    network = AFINN.from_rules(
        rules,
        trained.n_features,
        base=last if trained.added else None,
        membership=trained.families,
        root=trained.root,
        levels=trained.levels,
        dtype=torch.float64,
    )
    network.directions.copy_(trained.directions)
    for slot, written in given.items():
        network.give_rule(slot, rules[slot], with_points=written.points is not None)
    return network


def _exact(condition: Condition, family: MembershipFunction, column: Column | None) -> Condition:
    condition = replace(condition, blank=round(condition.blank, 3))
    if isinstance(condition, Levels) or column is None or not len(column.values):
        return condition
    if isinstance(condition, Span):
        low, high = (_nearest(end, column) for end in (condition.low, condition.high))
        return replace(condition, low=low, high=high)
    low, high = sorted(condition.ends(family)) if condition.side else condition.half_range(family)
    if not 0 < high - low < math.inf:
        return condition
    digits = 1 - round(math.log10(step_for((high - low) / 2)))
    return placed(condition, family, round(low, digits), round(high, digits), inclusive=column.whole)


def _nearest(end: float, column: Column) -> float:
    if math.isinf(end):
        return end
    return float(round(end) if column.whole else column.values[np.abs(column.values - end).argmin()])


def _inside(condition: Condition, low: float, high: float) -> Condition:
    if isinstance(condition, Levels | Span):
        return condition
    return replace(condition, centre=min(max(condition.centre, low + 1e-9 * (high - low)), high - 1e-9 * (high - low)))
