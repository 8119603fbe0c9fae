"""A fixed number of rule slots, and the few verbs that edit them. Shapes never change, so optimisers and DDP hold."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from afinn_torch.constants import PRIOR
from afinn_torch.membership import Family, MembershipFunction, find_family
from afinn_torch.network.records import UNKNOWN_LEVEL, Condition, Levels, Rule, Side, Span, Term
from afinn_torch.network.structure import Structured
from afinn_torch.network.wiring import Kind, Wiring

_LOG_SMALLEST_WIDTH = math.log(1e-6)
# The last axis of `placement`. A condition's parameters are its offsets from where it was placed.
ANCHOR, UNIT, SIGN, HALF, BLANK, FREE, LOW, HIGH, REACH, STRICT = range(10)
_SHOULDER_REACH = 2.5  # a shoulder counts as a Gaussian of like steepness


class RuleSlots(Structured):
    """The parameters and structure of `n_rules` slots, all empty at first.

    Parameters have no units, so that one learning rate suits any table: an added rule's term is measured in its own
    first width, and an averaged rule's in its feature's `scale`. `centres`, `widths`, `rules` and the editing verbs
    speak the inputs' own units.
    """

    shift: Tensor  # (features,)
    scale: Tensor  # (features,)
    reaches: Tensor  # (features,): from the middle of a new band to where it is half true, in widths
    directions: Tensor  # (features,): 1 where the outputs may only rise with the feature, -1 only fall
    rule_mask: Tensor  # (rules,)
    given: Tensor  # (rules,): a user's rule, which no callback edits
    condition_mask: Tensor  # (rules, features); all false in an empty slot
    kinds: Tensor  # (rules, features)
    placement: Tensor  # (rules, features, 10)
    held_shapes: Tensor  # (shape parameters, rules, features): those of fixed terms
    met_levels: Tensor  # (rules, levels of all categorical features, each between two for "unknown")
    level_spans: Tensor  # (2, features): where a feature's part of `met_levels` starts, and its count of levels
    point_limits: Tensor  # (2, consequents, outputs): the least and the most
    wiring: Wiring

    def __init__(
        self,
        n_features: int,
        n_rules: int,
        n_outputs: int,
        membership: Family | Sequence[Family],
        added: bool,
        otherwise: bool,
        levels: Mapping[int, int],
    ) -> None:
        super().__init__()
        if min(n_features, n_rules, n_outputs) < 1:
            raise ValueError(f"sizes must be at least 1, got {n_features=}, {n_rules=}, {n_outputs=}")
        asked = [membership] * n_features if isinstance(membership, str | type | MembershipFunction) else membership
        if len(asked) != n_features:
            raise ValueError(f"membership names {len(asked)} families for {n_features} features")
        self.n_features, self.n_rules, self.n_outputs = n_features, n_rules, n_outputs
        self.added, self.otherwise = added, otherwise and not added
        found = {family: find_family(family) for family in dict.fromkeys(asked)}
        by_name = {family.name: family for family in found.values()}
        self.families = [by_name[found[family].name] for family in asked]
        self.distinct_families = list(by_name.values())
        self.levels = dict(sorted(levels.items()))
        starts = [0, *accumulate(count + 2 for count in self.levels.values())]
        self._level_start = dict(zip(self.levels, starts, strict=False))

        grid = (n_rules, n_features)
        self.raw_centres = nn.Parameter(torch.zeros(grid))
        self.raw_widths = nn.Parameter(torch.zeros(grid))
        self.raw_blanks = nn.Parameter(torch.zeros(grid)) if added else None
        n_shapes = max(len(family.shape_parameters) for family in self.distinct_families)
        self.raw_shapes = nn.ParameterList(torch.zeros(grid) for _ in range(n_shapes))
        # The base, or "otherwise", comes last.
        self.consequents = nn.Parameter(torch.zeros(n_rules + (added or otherwise), n_outputs))
        spans = [[table.get(i, 0) for i in range(n_features)] for table in (self._level_start, self.levels)]
        reaches = {name: _reach(family) for name, family in by_name.items()}
        self.register_structure(
            shift=torch.zeros(n_features),
            scale=torch.ones(n_features),
            reaches=torch.tensor([reaches[family.name] for family in self.families]),
            directions=torch.zeros(n_features, dtype=torch.int8),
            rule_mask=torch.zeros(n_rules, dtype=torch.bool),
            given=torch.zeros(n_rules, dtype=torch.bool),
            condition_mask=torch.zeros(grid, dtype=torch.bool),
            kinds=torch.zeros(grid, dtype=torch.int8),
            placement=torch.tensor([0.0, 1, 1, 0, 0, 1, 0, 0, 0, 0]).repeat(*grid, 1),
            held_shapes=torch.zeros(n_shapes, *grid),
            met_levels=torch.zeros(n_rules, starts[-1], dtype=torch.bool),
            level_spans=torch.tensor(spans),
            point_limits=torch.tensor([-math.inf, math.inf])[:, None, None].repeat(1, *self.consequents.shape),
        )
        self.refresh()

    @property
    def precise(self) -> torch.dtype:
        """float64, except on Apple GPUs, which lack it."""
        return torch.float32 if self.shift.is_mps else torch.float64

    @property
    def condition_parameters(self) -> list[Tensor]:
        """Every (rules, features) parameter."""
        blanks = [] if self.raw_blanks is None else [self.raw_blanks]
        return [self.raw_centres, self.raw_widths, *blanks, *self.raw_shapes]

    @property
    def shapes(self) -> list[Tensor]:
        """The shape parameters as they act."""
        return [
            torch.where(self.placement[..., FREE] > 0, raw, self.held_shapes[k])
            for k, raw in enumerate(self.raw_shapes)
        ]

    @property
    def points(self) -> Tensor:
        """The consequents as they act: within their limits, whatever an optimiser has done to them."""
        low, high = self.point_limits
        return torch.where(self.consequents < low, low, torch.where(self.consequents > high, high, self.consequents))

    @property
    def centres(self) -> Tensor:
        """(rules, features), in float64; meaningful where `condition_mask` is set."""
        return self.shift + self.scale * self.geometry(self.placement, self.raw_centres, self.raw_widths)[0]

    @property
    def widths(self) -> Tensor:
        """(rules, features), in float64; negative for a mirrored term."""
        return self.scale * self.geometry(self.placement, self.raw_centres, self.raw_widths)[1]

    def geometry(
        self, placement: Tensor, offsets: Tensor, log_widths: Tensor, dtype: torch.dtype | None = None
    ) -> tuple[Tensor, Tensor]:
        """Centres and signed widths, before `shift` and `scale`. An open term widens about its half point."""
        anchor, unit, sign, half, _, free, *_ = placement.to(dtype or self.precise).unbind(-1)
        widths = sign * unit * (log_widths.clamp_min(_LOG_SMALLEST_WIDTH) * free).exp()
        return anchor + unit * free * offsets - half * widths, widths

    def extent(self, placement: Tensor, offsets: Tensor, log_widths: Tensor) -> tuple[Tensor, Tensor]:
        """The middle of each term's printed ends, and the distance to either."""
        centres, widths = self.geometry(placement, offsets, log_widths, placement.dtype)
        return centres + placement[..., HALF] * widths, placement[..., REACH] * widths.abs()

    @staticmethod
    def blank_degrees(placement: Tensor, offsets: Tensor) -> Tensor:
        """How far a blank cell satisfies each condition."""
        return (placement[..., BLANK] + PRIOR.blank_step * placement[..., FREE] * offsets).clamp(0, 1)

    def refresh(self) -> None:
        """Bring the wiring up to date. Call it after writing to a mask directly."""
        self.wiring = Wiring.of(self.condition_mask, self.kinds, self.families)

    def _moved(self, fn: Callable[[Tensor], Tensor]) -> None:
        self.wiring = self.wiring.moved(fn)

    def _level_span(self, feature: int) -> slice:
        return slice(self._level_start[feature], self._level_start[feature] + self.levels[feature] + 2)

    @torch.no_grad()
    def rules(self) -> dict[int, Rule]:
        """The live rules by slot, without the base or "otherwise"."""
        points, live, met = self.points.tolist(), self.condition_mask, self.met_levels.cpu().numpy()
        conditions: dict[int, dict[int, Condition]] = {slot: {} for slot in self.rule_mask.nonzero()[:, 0].tolist()}
        blanks = self.blank_degrees(
            self.placement, self.raw_centres * 0 if self.raw_blanks is None else self.raw_blanks
        )
        grids = [
            self.kinds,
            self.centres,
            self.widths,
            blanks,
            *self.placement[..., [LOW, HIGH, STRICT]].unbind(-1),
            *self.shapes,
        ]
        values = torch.stack([grid.to(self.precise) for grid in grids], -1)[live].tolist()
        for (slot, i), (kind, centre, width, blank, low, high, strict, *raw) in zip(
            live.nonzero().tolist(), values, strict=True
        ):
            if kind == Kind.LEVELS:
                codes = met[slot, self._level_span(i)][:-1].nonzero()[0] + UNKNOWN_LEVEL
                conditions[slot][i] = Levels(frozenset(codes.tolist()), blank)
            elif kind == Kind.SPAN:
                conditions[slot][i] = Span(low, high, blank, bool(strict))
            else:
                parameters = zip(self.families[i].shape_parameters.items(), raw, strict=False)
                shape = {name: min(max(p.start + value, p.low), p.high) for (name, p), value in parameters}
                side: Side | None = None if kind == Kind.BAND else "above" if width > 0 else "below"
                conditions[slot][i] = Term(centre, abs(width) if side else width, shape, side, blank)
        return {slot: Rule(own, points[slot]) for slot, own in conditions.items()}

    def free_slots(self) -> list[int]:
        """The slots that hold no rule."""
        return list((~self.rule_mask).nonzero()[:, 0].tolist())

    @torch.no_grad()
    def set_rules(self, rules: Mapping[int, Rule], kept: Mapping[tuple[int, int], int] | None = None) -> None:
        """Write rules into slots, in place of what was there.

        `kept` gives a rule further conditions: for a (slot, feature), the slot whose condition on it is copied.
        """
        if not rules:
            return
        if any(len(rule.consequent) != self.n_outputs for rule in rules.values()):
            raise ValueError(f"each rule needs a consequent of {self.n_outputs} values")
        slots = self.level_spans.new_tensor(list(rules))
        self.condition_mask[slots] = self.given[slots] = False
        self.rule_mask[slots] = True
        self.point_limits[0, slots], self.point_limits[1, slots] = -math.inf, math.inf
        self.consequents[slots] = self.consequents.new_tensor([list(rule.consequent) for rule in rules.values()])
        if kept:
            target, feature, source = slots.new_tensor([(*place, source) for place, source in kept.items()]).T
            for grid in (self.kinds, self.placement, *self.held_shapes, *self.condition_parameters):
                grid[target, feature] = grid[source, feature]
            met = self.met_levels.clone()
            for (slot, i), origin in kept.items():
                if i in self.levels:
                    self.met_levels[slot, self._level_span(i)] = met[origin, self._level_span(i)]
            self.condition_mask[target, feature] = True
        self.set_conditions({(slot, i): c for slot, rule in rules.items() for i, c in rule.conditions.items()})

    @torch.no_grad()
    def give_rule(self, slot: int, rule: Rule, *, with_points: bool) -> None:
        """Write a rule whose conditions, and perhaps points, neither training nor any callback will change."""
        self.set_rules({slot: Rule({}, rule.consequent)})
        self.set_conditions({(slot, feature): own for feature, own in rule.conditions.items()}, fixed=True)
        self.given[slot] = True
        if with_points:
            self.point_limits[:, slot] = self.consequents[slot]

    @torch.no_grad()
    def set_conditions(self, conditions: Mapping[tuple[int, int], Condition], *, fixed: bool = False) -> None:
        """Give live rules the conditions keyed by (slot, feature). Training leaves `fixed` ones as they are."""
        if conditions:
            scales = self.shift.tolist(), self.scale.tolist()
            rows = [self._encoded(*place, condition, fixed, *scales) for place, condition in conditions.items()]
            values, where = self.placement.new_tensor(rows), tuple(self.level_spans.new_tensor(list(conditions)).T)
            self.kinds[where], self.placement[where] = values[:, 0].to(self.kinds.dtype), values[:, 1:11]
            for parameter, column in zip(self.condition_parameters, values[:, 11:].T, strict=True):
                parameter[where] = column
            self.condition_mask[where] = True
            for held, raw in zip(self.held_shapes, self.raw_shapes, strict=True):
                held[where] = raw[where]
        self.refresh()

    def _encoded(
        self, slot: int, feature: int, condition: Condition, fixed: bool, shift: list[float], scale: list[float]
    ) -> list[float]:
        """A condition's kind, placement and parameters."""
        if not 0 <= feature < self.n_features or isinstance(condition, Levels) != (feature in self.levels):
            raise ValueError(f"rule {slot}: {condition} does not suit feature {feature}")
        raw = [0.0] * (2 + self.added + len(self.raw_shapes))
        if isinstance(condition, Levels):
            met = [code in condition.codes for code in range(UNKNOWN_LEVEL, self.levels[feature])]
            self.met_levels[slot, self._level_span(feature)] = self.met_levels.new_tensor([*met, met[0]])
            return [Kind.LEVELS, 0, 1, 1, 0, condition.blank, 0, 0, 0, 0, 0, *raw]
        if isinstance(condition, Span):
            learns = not fixed and (math.isfinite(condition.low) or math.isfinite(condition.high))
            return [
                Kind.SPAN,
                0,
                1,
                1,
                0,
                condition.blank,
                learns,
                condition.low,
                condition.high,
                0,
                condition.strict,
                *raw,
            ]
        if condition.width == 0 or (condition.side and condition.width < 0):
            raise ValueError(f"rule {slot}: the width for feature {feature} is {condition.width}")
        family, width = self.families[feature], condition.signed_width / scale[feature]
        half, reach = family.ramp(condition.shape) if condition.side else (0.0, float(self.reaches[feature]))
        middle = (condition.centre - shift[feature]) / scale[feature] + half * width
        anchor, unit = (middle, abs(width)) if self.added else (0.0, 1.0)
        raw[:2] = (middle - anchor) / unit, math.log(abs(width) / unit)
        for k, (name, parameter) in enumerate(family.shape_parameters.items(), 2 + self.added):
            raw[k] = condition.shape.get(name, parameter.start) - parameter.start
        kind, sign = Kind.OPEN if condition.side else Kind.BAND, math.copysign(1, width)
        return [kind, anchor, unit, sign, half, condition.blank, not (fixed and self.added), 0, 0, reach, 0, *raw]

    @torch.no_grad()
    def hold_to_probabilities(self) -> None:
        """Bring each consequent back to a probability, or to a probability for each class."""
        shares = self.consequents.clamp_(0, 1)
        if self.n_outputs > 1:
            shares.add_(1e-9).div_(shares.sum(1, keepdim=True))

    def remove_conditions(self, which: Tensor) -> None:
        """Drop the conditions marked in a (rules, features) mask. A rule that loses its last condition goes too."""
        self.condition_mask &= ~which
        self.rule_mask &= self.condition_mask.any(1) | ~which.any(1)
        self.given &= self.rule_mask
        self.refresh()

    def remove_rules(self, slots: Iterable[int]) -> None:
        """Empty these slots."""
        which = torch.zeros_like(self.condition_mask)
        which[list(slots)] = True
        self.remove_conditions(which)


def _reach(family: MembershipFunction) -> float:
    low, high = family.half_range({})
    return _SHOULDER_REACH if family.shoulder else (high - low) / 2
