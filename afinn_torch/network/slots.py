"""A fixed number of rule slots, and the few verbs that edit them. Shapes never change, so optimisers and DDP hold."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from afinn_torch.membership import Family, Gaussian, MembershipFunction, find_family
from afinn_torch.network.records import Condition, Rule, Term

NEVER = -1e30  # the log firing of an empty slot: finite, so that a layer with no rule gives no NaN
_LOG_SMALLEST_WIDTH = math.log(1e-6)


class RuleSlots(nn.Module):
    """The parameters and masks of `n_rules` slots, all empty at first.

    Parameters are in standard units, (x - shift) / scale, so that one learning rate suits any table.
    `centres`, `widths`, `rule` and the editing verbs speak the inputs' own units.
    """

    shift: Tensor  # (features,)
    scale: Tensor  # (features,)
    rule_mask: Tensor  # (rules,)
    condition_mask: Tensor  # (rules, features); all false in an empty slot
    mirrored: Tensor  # (rules, features)
    excluded_levels: Tensor  # (rules, levels of all categorical features, each led by one for "unknown")
    level_starts: Tensor
    # Derived from the masks by `refresh`, so that a forward pass never waits on the device for them.
    live_terms: Tensor  # flat (rule, feature) positions of the conditions on numbers, family after family
    gaussian_mask: Tensor
    slot_bias: Tensor

    def __init__(
        self,
        n_features: int,
        n_rules: int,
        n_outputs: int,
        membership: Family | Sequence[Family],
        otherwise: bool,
        levels: Mapping[int, int],
    ) -> None:
        super().__init__()
        if min(n_features, n_rules, n_outputs) < 1:
            raise ValueError(f"sizes must be at least 1, got {n_features=}, {n_rules=}, {n_outputs=}")
        asked = [membership] * n_features if isinstance(membership, str | type | MembershipFunction) else membership
        if len(asked) != n_features:
            raise ValueError(f"membership names {len(asked)} families for {n_features} features")
        self.n_features, self.n_rules, self.n_outputs, self.otherwise = n_features, n_rules, n_outputs, otherwise
        found = {family: find_family(family) for family in dict.fromkeys(asked)}
        by_name = {family.name: family for family in found.values()}
        self.families = [by_name[found[family].name] for family in asked]
        self.distinct_families = list(by_name.values())
        self.levels = dict(sorted(levels.items()))
        starts = [0, *accumulate(count + 1 for count in self.levels.values())]
        self._level_start = dict(zip(self.levels, starts, strict=False))

        grid = (n_rules, n_features)
        self.raw_centres = nn.Parameter(torch.zeros(grid))
        self.raw_widths = nn.Parameter(torch.zeros(grid))
        n_shapes = max(len(family.shape_parameters) for family in self.distinct_families)
        self.raw_shapes = nn.ParameterList(torch.zeros(grid) for _ in range(n_shapes))
        self.consequents = nn.Parameter(torch.zeros(n_rules + otherwise, n_outputs))  # "otherwise" comes last
        self.register_buffer("shift", torch.zeros(n_features))
        self.register_buffer("scale", torch.ones(n_features))
        self.register_buffer("rule_mask", torch.zeros(n_rules, dtype=torch.bool))
        self.register_buffer("condition_mask", torch.zeros(grid, dtype=torch.bool))
        self.register_buffer("mirrored", torch.zeros(grid, dtype=torch.bool))
        self.register_buffer("excluded_levels", torch.zeros(n_rules, starts[-1], dtype=torch.bool))
        self.register_buffer("level_starts", torch.tensor(starts, dtype=torch.long), persistent=False)
        for derived in ("live_terms", "gaussian_mask", "slot_bias"):
            self.register_buffer(derived, None, persistent=False)
        self._family_columns = torch.tensor(
            [[own is family and i not in levels for i, own in enumerate(self.families)] for family in by_name.values()]
        )
        self.refresh()

    @property
    def precise(self) -> torch.dtype:
        """float64, except on Apple GPUs, which lack it."""
        return torch.float32 if self.shift.is_mps else torch.float64

    @property
    def centres(self) -> Tensor:
        """(rules, features), in float64; meaningful where `condition_mask` is set."""
        return self.shift + self.scale * self.raw_centres.to(self.precise)

    @property
    def widths(self) -> Tensor:
        """(rules, features), in float64; negative for a mirrored term."""
        return self.scale * self.log_widths(self.precise).exp() * torch.where(self.mirrored, -1, 1)

    def log_widths(self, dtype: torch.dtype) -> Tensor:
        """In standard units, floored so that no width reaches zero."""
        return self.raw_widths.to(dtype).clamp_min(_LOG_SMALLEST_WIDTH)

    def refresh(self) -> None:
        """Bring the derived buffers up to date. Call it after writing to a mask directly."""
        masks = self.condition_mask & self._family_columns.to(self.condition_mask.device)[:, None]
        self.live_terms = masks.flatten(1).nonzero()[:, 1]
        ends = list(accumulate(masks.sum((1, 2)).tolist()))
        self.family_spans = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        is_gaussian = [type(family) is Gaussian for family in self.distinct_families]
        self.gaussian_mask = masks[is_gaussian.index(True)] if any(is_gaussian) else torch.zeros_like(masks[0])
        self.slot_bias = torch.where(self.rule_mask, 0.0, NEVER)

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        super()._load_from_state_dict(*args, **kwargs)
        self.refresh()

    def level_span(self, feature: int) -> slice:
        """The columns of `excluded_levels` for a categorical feature; the first stands for an unknown level."""
        return slice(self._level_start[feature], self._level_start[feature] + self.levels[feature] + 1)

    @torch.no_grad()
    def rules(self) -> dict[int, Rule]:
        """The live rules by slot, without "otherwise"."""
        consequents = self.consequents.tolist()
        conditions: dict[int, dict[int, Condition]] = {slot: {} for slot in self.rule_mask.nonzero()[:, 0].tolist()}
        live = self.condition_mask
        values = torch.stack([self.centres, self.widths, *self.raw_shapes], -1)[live]
        for (slot, feature), (centre, width, *raw) in zip(live.nonzero().tolist(), values.tolist(), strict=True):
            if feature in self.levels:
                excluded = self.excluded_levels[slot, self.level_span(feature)].tolist()[1:]
                conditions[slot][feature] = frozenset(code for code, out in enumerate(excluded) if not out)
            else:
                parameters = zip(self.families[feature].shape_parameters.items(), raw, strict=False)
                shape = {name: min(max(p.start + value, p.low), p.high) for (name, p), value in parameters}
                conditions[slot][feature] = Term(centre, width, shape)
        return {slot: Rule(own, consequents[slot]) for slot, own in conditions.items()}

    def free_slots(self) -> list[int]:
        """The slots that hold no rule."""
        return list((~self.rule_mask).nonzero()[:, 0].tolist())

    @torch.no_grad()
    def set_rules(self, rules: Mapping[int, Rule]) -> None:
        """Write rules into slots, in place of what was there."""
        if not rules:
            return
        if any(len(rule.consequent) != self.n_outputs for rule in rules.values()):
            raise ValueError(f"each rule needs a consequent of {self.n_outputs} values")
        slots = list(rules)
        self.condition_mask[slots] = False
        self.excluded_levels[slots] = False
        self.rule_mask[slots] = True
        self.consequents[slots] = self.consequents.new_tensor([list(rule.consequent) for rule in rules.values()])
        self.set_conditions({(slot, i): c for slot, rule in rules.items() for i, c in rule.conditions.items()})

    @torch.no_grad()
    def set_conditions(self, conditions: Mapping[tuple[int, int], Condition]) -> None:
        """Give live rules the conditions keyed by (slot, feature)."""
        shift, scale = self.shift.tolist(), self.scale.tolist()
        rows = []
        for (slot, feature), condition in conditions.items():
            if not 0 <= feature < self.n_features or isinstance(condition, Term) == (feature in self.levels):
                raise ValueError(f"rule {slot}: {condition} does not suit feature {feature}")
            raw = [0.0] * (3 + len(self.raw_shapes))
            if isinstance(condition, Term):
                if condition.width == 0:
                    raise ValueError(f"rule {slot}: the width for feature {feature} is zero")
                raw[0] = float(condition.width < 0)
                raw[1] = (condition.centre - shift[feature]) / scale[feature]
                raw[2] = math.log(abs(condition.width) / scale[feature])
                for k, (name, parameter) in enumerate(self.families[feature].shape_parameters.items(), 3):
                    raw[k] = condition.shape.get(name, parameter.start) - parameter.start
            else:
                excluded = [code not in condition for code in range(-1, self.levels[feature])]
                self.excluded_levels[slot, self.level_span(feature)] = self.excluded_levels.new_tensor(excluded)
            rows.append(raw)
        if rows:
            where = tuple(torch.tensor(list(conditions), device=self.shift.device).T)
            tensors = (self.mirrored, self.raw_centres, self.raw_widths, *self.raw_shapes)
            for tensor, values in zip(tensors, self.raw_centres.new_tensor(rows).T, strict=True):
                tensor[where] = values.to(tensor.dtype)
            self.condition_mask[where] = True
        self.refresh()

    def remove_conditions(self, which: Tensor) -> None:
        """Drop the conditions marked in a (rules, features) mask. A rule that loses its last condition goes too."""
        self.condition_mask &= ~which
        self.rule_mask &= self.condition_mask.any(1) | ~which.any(1)
        for feature in self.levels:
            self.excluded_levels[:, self.level_span(feature)] &= self.condition_mask[:, feature, None]
        self.refresh()

    def remove_rules(self, slots: Sequence[int]) -> None:
        """Empty these slots."""
        which = torch.zeros_like(self.condition_mask)
        which[list(slots)] = True
        self.remove_conditions(which)
