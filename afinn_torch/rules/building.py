"""A trained network and its training cases, to a stored model."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from afinn_torch.data.cases import Cases
from afinn_torch.data.inputs import Input
from afinn_torch.data.layout import Layout
from afinn_torch.data.summary import describe_inputs, moments
from afinn_torch.fitting.truth import stated
from afinn_torch.network import AFINN
from afinn_torch.rules.conversion import store_rule
from afinn_torch.rules.inference import Engine
from afinn_torch.rules.records import opposes, with_records
from afinn_torch.rules.schema import Link, Model, StoredRule

_SAMPLE_ROWS = 20_000
_LOGIT_STEPS = (0.01, 0.1)  # the finest and the coarsest
_LOGIT_SD = 4.0  # over the root of the cases, about the standard error of the points of a rule that halves them


def model_from_network(
    network: AFINN, layout: Layout, cases: Cases, link: Link, known: Mapping[str, Mapping[str, Any]] | None = None
) -> Model:
    """Store a network that reads canonical `cases` in their own units. Only the inputs that its rules use are kept.

    `known` has, by name, fields of an input's record that the cases cannot tell.
    """
    used = network.condition_mask.any(0).nonzero()[:, 0].tolist()
    described = describe_inputs(layout.keep(used), cases.keep(used), [network.families[i].name for i in used])
    inputs: list[Input] = [spec.model_copy(update=(known or {}).get(spec.name)) for spec in described]
    by_position, given, fixed = dict(zip(used, inputs, strict=True)), network.given.tolist(), stated(network).tolist()
    rules = tuple(
        store_rule(rule, by_position, network.added).model_copy(
            update={"given": "points" if fixed[slot] else "conditions" if given[slot] else None}
        )
        for slot, rule in network.rules().items()
    )
    last = StoredRule(then=tuple(network.points[-1].tolist()))
    return Model(
        targets=layout.target_names,
        classes=layout.classes,
        positive=layout.positive,
        threshold=None if layout.positive is None else 0.5,
        link=link,
        root=network.root,
        rules=rules,
        base=last if network.added else None,
        otherwise=last if network.otherwise else None,
        inputs=tuple(inputs),
        columns=layout.names,
        directions={name: way for name, way in zip(layout.names, network.directions.tolist(), strict=True) if way}
        or None,
    )


def with_mean_blanks(model: Model, layout: Layout, cases: Cases) -> Model:
    """Where no training cell was blank, a blank satisfies each condition as far as the mean case does."""
    engine = Engine(model)
    network, sample = engine.network, cases.take(slice(_SAMPLE_ROWS))
    chunks = engine.chunks_of(layout, sample)
    sums = sum(network.firing_from(network.log_memberships(inputs)) @ part.weights for part, inputs in chunks)
    places = zip(network.wiring.slots.tolist(), network.wiring.features.tolist(), strict=True)
    means = {
        (slot, model.inputs[i].name): round(mean, 3)
        for (slot, i), mean in zip(places, torch.as_tensor(sums / sample.weights.sum()).tolist(), strict=True)
        if not model.inputs[i].blanks
    }
    rules = []
    for slot, rule in enumerate(model.rules):
        conditions = tuple(
            own.model_copy(update={"blank": min(means[slot, own.input], 0.999)})
            if (slot, own.input) in means and own.is_blank is None and not (rule.given and own.blank == 1)
            else own
            for own in rule.conditions
        )
        rules.append(rule.model_copy(update={"conditions": conditions}))
    return model.changed(rules=tuple(rules))


def with_round_points(model: Model, layout: Layout, cases: Cases) -> Model:
    """Fitted points rounded to less than their standard error; the base, ten times finer, makes up for it."""
    n_cases = float(cases.weights.sum())
    spreads = (
        [_LOGIT_SD] * model.n_outputs if model.classes else moments(cases.targets.numpy(), cases.weights.numpy())[1]
    )
    steps = [
        min(max(sd / n_cases**0.5, _LOGIT_STEPS[0]), _LOGIT_STEPS[1]) if model.classes else sd / n_cases**0.5
        for sd in spreads
    ]
    digits = [-math.floor(math.log10(step) + 1e-9) if step else 12 for step in steps]
    then = [rule.then if rule.given == "points" else list(map(round, rule.then, digits)) for rule in model.rules]
    return _with_points(model, then, layout, cases, [2 if model.classes else own + 1 for own in digits])


def without_untrue_rules(model: Model, layout: Layout, cases: Cases) -> Model:
    """With records on all of `cases`, less any learned rule that they contradict or that has no points.

    Training judges rules on a sample and in float32, so in rare cases the whole table can disagree.
    """
    model = with_records(model, layout, cases)
    assert model.base is not None
    untrue = [
        rule.given != "points" and (opposes(rule, model.base) or not rule.cases or not any(rule.then))
        for rule in model.rules
    ]
    if not any(untrue):
        return model
    then = [[0.0] * model.n_outputs if out else rule.then for rule, out in zip(model.rules, untrue, strict=True)]
    digits = [2 if model.classes else 15 - len(f"{abs(value):.0f}") for value in model.base.then]
    model = _with_points(model, then, layout, cases, digits) if np.any(model.consequents[:-1][untrue]) else model
    rules = tuple(rule for rule in model.rules if rule.given or any(rule.then))
    used = {condition.input for rule in rules for condition in rule.conditions}
    model = model.changed(rules=rules, inputs=tuple(spec for spec in model.inputs if spec.name in used))
    return with_records(model, layout, cases)


def _with_points(
    model: Model, then: Sequence[Sequence[float]], layout: Layout, cases: Cases, base_digits: Sequence[int]
) -> Model:
    """Other points, and a base that keeps the mean output as it was."""
    engine, sample = Engine(model), cases.take(slice(_SAMPLE_ROWS))
    sums = sum(engine.network.firing(inputs) @ part.weights for part, inputs in engine.chunks_of(layout, sample))
    firing = torch.as_tensor(sums / sample.weights.sum()).numpy()[: len(model.rules)]
    base = model.consequents[-1] + firing @ (model.consequents[:-1] - np.reshape(then, (-1, model.n_outputs)))
    points = [*then, list(map(round, base.tolist(), base_digits))]
    rules = zip(model.all_rules, points, strict=True)
    return model.with_rules([rule.model_copy(update={"then": tuple(v + 0.0 for v in own)}) for rule, own in rules])
