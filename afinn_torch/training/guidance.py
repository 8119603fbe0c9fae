"""What the user asks of the rules: directions, and rules of their own."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch

from afinn_features.errors import InputError
from afinn_torch.data.cases import Cases
from afinn_torch.data.layout import Layout
from afinn_torch.fitting.truth import directed_sign
from afinn_torch.fitting.vocabulary import degrees_of
from afinn_torch.membership import find_family
from afinn_torch.network import AFINN, Condition, Rule, Span
from afinn_torch.rules.parsing import GivenRule, GivenRules, parse_rules
from afinn_torch.training.config import EVERY_OTHER_COLUMN, Config, unknown_setting
from afinn_torch.training.preparation import Preparation


@dataclass(frozen=True)
class Guidance:
    """By position among all of the table's columns."""

    directions: list[int]
    given: GivenRules

    @classmethod
    def of(cls, layout: Layout, cases: Cases, config: Config) -> Self:
        """Read and check the config's directions and given rules."""
        named = {
            "membership": set(config.membership if isinstance(config.membership, dict) else ()) - {EVERY_OTHER_COLUMN},
            "monotonic_cst": set(config.monotonic_cst),
        }
        for setting, columns in named.items():
            for name in columns - set(layout.names):
                raise InputError(
                    f"{setting}: {unknown_setting(name, list(layout.names)).replace('setting', 'column', 1)}"
                )
        families = [find_family(config.family_of(name)) for name in layout.names]
        directions: list[int] = [config.monotonic_cst.get(name, 0) for name in layout.names]
        given = parse_rules(config.given_rules, layout, families)
        if config.recipe == "paper" and (any(directions) or given.rules):
            raise InputError("directions and given rules need rules that add up; the paper's recipe averages them")
        if any(directions) and len(layout.classes) > 2:
            raise InputError(
                f"a direction is for one class of two, or for a number; there are {len(layout.classes)} classes"
            )
        for family, direction in zip(families, directions, strict=True):
            if direction and not family.rises_steadily:
                raise InputError(f"the family {family.name!r} does not rise steadily, so it cannot keep a direction")
        if config.max_rules is not None and config.max_rules < len(given.rules):
            raise InputError(f"max_rules is {config.max_rules}, but {len(given.rules)} rules are given")
        rules = tuple(_directed(rule, directions, layout, cases) for rule in given.rules)
        return cls(directions, replace(given, rules=rules))

    @property
    def columns(self) -> set[int]:
        """Those that given rules read."""
        return {column for rule in self.given.rules for column in rule.conditions}

    @torch.no_grad()
    def apply(self, network: AFINN, preparation: Preparation, prepared: Cases) -> None:
        """Write the directions, and the given rules into the first slots. A blank counts as the mean unless stated."""
        place = {column: i for i, column in enumerate(preparation.columns)}
        network.directions.copy_(network.directions.new_tensor([self.directions[column] for column in place]))
        for slot, rule in enumerate(self.given.rules):
            conditions = {}
            for column, condition in rule.conditions.items():
                i, inner = place[column], preparation.scaling.inwards(place[column], condition)
                if math.isnan(inner.blank):
                    weights = prepared.weights * ~prepared.inputs[:, i].isnan()
                    degrees = degrees_of(network, [(i, replace(inner, blank=0.0))], prepared.inputs)[0]
                    mean = round(float(degrees @ weights / weights.sum().clamp_min(1e-9)), 1)
                    inner = replace(inner, blank=min(mean, 0.9))  # 1 would print as the user's own "or blank"
                conditions[i] = inner
            points = (rule.points / preparation.target_scale).tolist() if rule.points else [0.0] * network.n_outputs
            network.give_rule(slot, Rule(conditions, points), with_points=rule.points is not None)


def _directed(rule: GivenRule, directions: list[int], layout: Layout, cases: Cases) -> GivenRule:
    """The rule, if it can keep the directions. In a directed column, "is" an outermost value is open beyond."""
    conditions: dict[int, Condition] = dict(rule.conditions)
    for column, own in rule.conditions.items():
        if directions[column] and isinstance(own, Span) and math.isfinite(own.low + own.high):
            line = cases.inputs[:, column]
            if not (line > own.high).any():
                conditions[column] = replace(own, high=math.inf)
            elif not (line < own.low).any():
                conditions[column] = replace(own, low=-math.inf)
    sign = directed_sign(conditions, directions)
    if sign == 0 or (sign is not None and any(sign * points < 0 for points in rule.points or ())):
        names = ", ".join(repr(layout.names[column]) for column in conditions if directions[column])
        raise InputError(f"given rules, line {rule.line}: this rule would move against the direction of {names}")
    return replace(rule, conditions=conditions)
