"""Between a network, whose inputs are positions, and stored rules, whose inputs are names."""

from collections.abc import Sequence

import torch

from afinn_torch.data.inputs import CategoryInput, Input, NumberInput
from afinn_torch.network import AFINN, Condition, Rule, Term
from afinn_torch.rules.schema import Model, StoredCondition, StoredRule


def as_condition(stored: StoredCondition, spec: Input) -> Condition:
    """A stored condition as the network takes it."""
    if isinstance(spec, CategoryInput):
        return frozenset(spec.levels.index(level) for level in stored.levels or ())
    assert stored.centre is not None and stored.width is not None  # the schema has checked
    return Term(stored.centre, stored.width, stored.shape or {})


def build_network(model: Model, columns: Sequence[str], dtype: torch.dtype) -> AFINN:
    """The network that computes `model`, reading `columns` in that order."""
    inputs = {spec.name: spec for spec in model.inputs}
    place = {name: i for i, name in enumerate(columns)}
    specs = [inputs.get(name) for name in columns] or [None]
    rules = [
        Rule({place[c.input]: as_condition(c, inputs[c.input]) for c in rule.conditions}, rule.then)
        for rule in model.rules
    ]
    return AFINN.from_rules(
        rules,
        len(specs),
        otherwise=model.otherwise.then if model.otherwise else None,
        membership=[spec.membership if isinstance(spec, NumberInput) else "gaussian" for spec in specs],
        root=model.root,
        levels={i: len(spec.levels) for i, spec in enumerate(specs) if isinstance(spec, CategoryInput)},
        dtype=dtype,
    )


def store_rule(rule: Rule, inputs: dict[int, Input]) -> StoredRule:
    """A network's rule under the names of its inputs, which are keyed by position."""
    conditions = []
    for feature, condition in rule.conditions.items():
        spec = inputs[feature]
        if isinstance(condition, Term):
            shape = dict(condition.shape) or None
            stored = StoredCondition(input=spec.name, centre=condition.centre, width=condition.width, shape=shape)
        else:
            assert isinstance(spec, CategoryInput)
            stored = StoredCondition(input=spec.name, levels=tuple(spec.levels[code] for code in sorted(condition)))
        conditions.append(stored)
    return StoredRule(conditions=tuple(conditions), then=tuple(rule.consequent))
