"""Between a network, whose inputs are positions, and stored rules, whose inputs are names."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import torch

from afinn_torch.data.inputs import CategoryInput, Input, NumberInput
from afinn_torch.network import AFINN, Condition, Levels, Rule, Span, Term
from afinn_torch.network.records import IS_BLANK, IS_NOT_BLANK, UNKNOWN_LEVEL
from afinn_torch.rules.schema import Model, StoredCondition, StoredRule

Network = TypeVar("Network", bound=AFINN)


def as_condition(stored: StoredCondition, spec: Input) -> Condition:
    """A stored condition as the network takes it."""
    blank = stored.blank or 0.0
    if isinstance(spec, CategoryInput):
        listed = set(stored.levels or ())
        codes = frozenset(code for code, level in enumerate(spec.levels) if (level in listed) != bool(stored.negated))
        return Levels(codes | {UNKNOWN_LEVEL} if stored.negated else codes, blank)
    if stored.is_blank is not None:
        return IS_BLANK if stored.is_blank else IS_NOT_BLANK
    if stored.centre is None or stored.width is None:
        low, high = -math.inf if stored.low is None else stored.low, math.inf if stored.high is None else stored.high
        return Span(low, high, blank, bool(stored.strict))
    return Term(stored.centre, stored.width, stored.shape or {}, stored.side, blank)


def store_condition(condition: Condition, spec: Input, added: bool = True) -> StoredCondition:
    """The reverse of `as_condition`. Only added rules have a degree for blanks."""
    blank = condition.blank if added else None
    if isinstance(condition, Levels):
        assert isinstance(spec, CategoryInput)
        negated = UNKNOWN_LEVEL in condition.codes
        levels = tuple(level for code, level in enumerate(spec.levels) if (code in condition.codes) != negated)
        return StoredCondition(
            input=spec.name, levels=levels, negated=negated or None, blank=None if spec.blanks else blank
        )
    if isinstance(condition, Term):
        term = {"centre": condition.centre, "width": condition.width, "shape": dict(condition.shape) or None}
        return StoredCondition(input=spec.name, **term, side=condition.side, blank=blank)
    low, high = (end if math.isfinite(end) else None for end in (condition.low, condition.high))
    if low is None and high is None:
        return StoredCondition(input=spec.name, is_blank=condition.low > condition.high)
    return StoredCondition(input=spec.name, low=low, high=high, strict=condition.strict or None, blank=blank)


def store_rule(rule: Rule, inputs: Mapping[int, Input], added: bool) -> StoredRule:
    """A network's rule under the names of its inputs, which are keyed by position."""
    conditions = tuple(store_condition(own, inputs[feature], added) for feature, own in rule.conditions.items())
    return StoredRule(conditions=conditions, then=tuple(rule.consequent))


def build_network(model: Model, columns: Sequence[str], dtype: torch.dtype, kind: type[Network]) -> Network:
    """The network that computes `model`, reading `columns` in that order. Training leaves given parts as they are."""
    inputs = {spec.name: spec for spec in model.inputs}
    place = {name: i for i, name in enumerate(columns)}
    specs = [inputs.get(name) for name in columns] or [None]
    rules = [
        Rule({place[c.input]: as_condition(c, inputs[c.input]) for c in rule.conditions}, rule.then)
        for rule in model.rules
    ]
    network = kind.from_rules(
        rules,
        len(specs),
        base=model.base.then if model.base else None,
        otherwise=model.otherwise.then if model.otherwise else None,
        membership=[spec.membership if isinstance(spec, NumberInput) else "gaussian" for spec in specs],
        root=model.root,
        levels={i: len(spec.levels) for i, spec in enumerate(specs) if isinstance(spec, CategoryInput)},
        dtype=dtype,
    )
    for slot, stored in enumerate(model.rules):
        if stored.given:
            network.give_rule(slot, rules[slot], with_points=stored.given == "points")
    for name in (model.directions or {}).keys() & place.keys():
        network.directions[place[name]] = (model.directions or {})[name]
    return network
