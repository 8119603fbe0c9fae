"""The conditions that new rules are built from: ramps and bands on each number, and sets of each category's levels."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from scipy.special import chdtrc
from torch import Tensor

from afinn_torch.constants import PAGE, PRICE, SEARCH, TEACHING
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Floats
from afinn_torch.membership import MembershipFunction
from afinn_torch.network import AFINN, Condition, Levels, Rule, Span, Term
from afinn_torch.network.records import IS_BLANK, IS_NOT_BLANK, UNKNOWN_LEVEL, direction_of

Entry = tuple[Condition, Condition | None]  # a condition, and its opposite where that can be said
_LISTED_LEVELS = 30  # tried one by one
_SET_SIZES = 5  # tried of each ranking of the levels
_RANKING_CASES = 5  # a level's mean is drawn to the mean of all by this many cases, so that a rare one ranks midway


class Vocabulary:
    """Candidate conditions, each with an opposite whose degree is about one minus its own."""

    def __init__(self, network: AFINN, cases: Cases) -> None:
        self.cases = cases
        lines = cases.inputs.T.cpu().double().numpy()
        targets, weights = (part.cpu().double().numpy() for part in cases.outcomes())
        real, spans = (
            weights > 0,
            [SEARCH.span, *[SEARCH.sharp_span] * (cases.observed is None and cases.size > TEACHING.most_rows)],
        )
        entries: list[tuple[int, Entry]] = []
        for i, line in enumerate(lines[:, real]):
            if i in network.levels:
                own = _level_entries(line, network.levels[i], targets[real], weights[real])
            else:
                own = _number_entries(line, network.families[i], bool(network.directions[i]), spans)
            entries += [(i, entry) for entry in own]
        self.entries = [entry for _, entry in entries]
        self.features = torch.tensor([i for i, _ in entries], dtype=torch.long, device=cases.inputs.device)
        self.degrees = degrees_of(network, [(i, entry[0]) for i, entry in entries], cases.inputs)  # (entries, rows)
        self.has_opposite = self.features.new_tensor([entry[1] is not None for entry in self.entries], dtype=torch.bool)
        self.choices = self.degrees.new_tensor([choice_of(entry[0], network.levels.get(i)) for i, entry in entries])
        # For each column, the entry that comes nearest to halving the rows.
        unevenness = ((self.degrees.mean(1) - 0.5).abs() + ~self.has_opposite).tolist()
        halving = {entries[k][0]: k for k in sorted(range(len(entries)), key=unevenness.__getitem__, reverse=True)}
        self.halving = self.features.new_tensor(sorted(halving.values()))

    def condition(self, entry: int, opposite: bool) -> Condition:
        """An entry, or its opposite."""
        condition = self.entries[entry][opposite]
        assert condition is not None
        return condition

    def degrees_of(self, parts: list[tuple[int, bool]]) -> Tensor:
        """(parts, rows), for entries and their opposites."""
        entries, opposite = self.features.new_tensor(parts).unbind(1)
        return (opposite[:, None].to(self.degrees.dtype) - self.degrees.index_select(0, entries)).abs()


def degrees_of(like: AFINN, conditions: list[tuple[int, Condition]], inputs: Tensor) -> Tensor:
    """(conditions, rows), by a network that holds just these conditions, packed into as few slots as it takes."""
    rules: list[dict[int, Condition]] = []
    places, counts = [], [0] * like.n_features
    for feature, condition in conditions:
        if counts[feature] == len(rules):
            rules.append({})
        rules[counts[feature]][feature] = condition
        places.append(counts[feature] * like.n_features + feature)
        counts[feature] += 1
    holder = AFINN.from_rules(
        [Rule(own, [0.0]) for own in rules],
        like.n_features,
        base=[0.0],
        membership=like.families,
        levels=like.levels,
        dtype=inputs.dtype,
    ).to(inputs.device)
    position = {place: k for k, place in enumerate(holder.wiring.places.tolist())}
    order = holder.wiring.places.new_tensor([position[place] for place in places])
    return holder.firing_from(holder.log_memberships(inputs)).index_select(0, order)


def choice_of(condition: Condition, n_levels: int | None) -> float:
    """The nats that it takes to name a set of levels, beyond those for a single level; or a band."""
    if isinstance(condition, Term) and condition.side is None:
        return SEARCH.band_choice
    if not isinstance(condition, Levels) or n_levels is None:
        return 0.0
    size = len(condition.codes - {UNKNOWN_LEVEL})
    return max(0.0, math.log(math.comb(n_levels, size) / n_levels))


def opposite_of(condition: Condition, network: AFINN, feature: int, line: Tensor) -> Condition | None:
    """What holds for the cells in `line` where `condition` does not, if one condition can say it."""
    if isinstance(condition, Levels):
        return _other_levels(condition, network.levels[feature])
    if not (direction := direction_of(condition)):
        return None
    if isinstance(condition, Term):
        return condition.opposite(network.families[feature])
    if not len(rest := line[line < condition.low] if direction > 0 else line[line > condition.high]):
        return None
    low, high = (-math.inf, float(rest.max())) if direction > 0 else (float(rest.min()), math.inf)
    return Span(low, high, 1 - condition.blank)


def _number_entries(line: Floats, family: MembershipFunction, directed: bool, spans: list[float]) -> Iterator[Entry]:
    values, counts = np.unique(line[~np.isnan(line)], return_counts=True)
    n, least = counts.sum(), min(PAGE.least_cases, len(line) / 8)
    if least <= len(line) - n <= len(line) - least:
        yield IS_BLANK, IS_NOT_BLANK
    if len(values) < 2:
        return
    shares = counts.cumsum() / n
    if len(values) <= SEARCH.few_values:
        for k in range(1, len(values)):
            yield Span(low=values[k], blank=1 - shares[k - 1]), Span(high=values[k - 1], blank=shares[k - 1])
            if k < len(values) - 1 and not directed:
                yield Span(values[k], values[k], counts[k] / n), None
        if len(values) == 2:
            return

    ranks = shares - counts / n / 2
    tails = [cut for k in range(1, 8) if (cut := SEARCH.cuts[0] / SEARCH.tail_step**k) * n >= least]
    cuts = np.array(sorted({side for cut in (*SEARCH.cuts, *tails) for side in (cut, 1 - cut)}))
    # A cut inside a block of tied values at either end moves off it, or nothing would lie beyond.
    cuts = cuts.clip(0.7 * ranks[0] + 0.3 * ranks[1], 0.7 * ranks[-1] + 0.3 * ranks[-2])
    found: dict[tuple[float, float], float] = {}
    for span in spans:
        across = np.minimum(span, 1.5 * np.minimum(cuts, 1 - cuts))
        below, middles, above = np.interp([cuts - across, cuts, cuts + across], ranks, values)
        room = np.minimum(middles - values[0], values[-1] - middles)
        # The geometric mean of the two sides, bounded by the nearer one, so that a far code or tail sets no scale.
        near, far = np.sort([middles - below, above - middles], 0)
        reaches = np.minimum(np.minimum(SEARCH.reach * np.sqrt(near * far), 3 * near), room)
        found |= {(m, r): cut for m, r, cut in zip(middles.tolist(), reaches.tolist(), cuts.tolist(), strict=True)}
    for (middle, reach), cut in found.items():
        if reach > 1e-6 * abs(middle):
            low, high = middle - reach, middle + reach
            yield Term.ramp(family, low, high, blank=1 - cut), Term.ramp(family, high, low, blank=cut)
    if len(values) > SEARCH.few_values and not directed and not family.shoulder:
        for peak in SEARCH.bands:
            low, high = np.interp([peak - SEARCH.band_span, peak + SEARCH.band_span], ranks, values).tolist()
            if high - low > 1e-6 * abs(high):
                yield Term.band(family, low, high, blank=2 * SEARCH.band_span), None


def _level_entries(line: Floats, count: int, targets: Floats, weights: Floats) -> Iterator[Entry]:
    codes = np.nan_to_num(line, nan=UNKNOWN_LEVEL).astype(int) + 1
    centred = targets - np.average(targets, 0, weights)
    totals = np.bincount(codes, weights, count + 1)[1:]
    leans = np.array([np.bincount(codes, weights * own, count + 1)[1:] for own in centred.T])
    seen = np.flatnonzero(totals > 0)
    if len(seen) > SEARCH.many_levels:
        squares = leans[:, seen] ** 2 / totals[seen] / np.maximum(np.average(centred**2, 0, weights), 1e-30)[:, None]
        whole, single = chdtrc(len(seen) - 1, squares.sum(1).max()), len(seen) * chdtrc(1, squares.max())
        if len(leans) * min(whole, single) > PRICE.false_alarms / 4:
            return
    sets = [frozenset([level]) for level in seen[np.argsort(-totals[seen], kind="stable")[:_LISTED_LEVELS]].tolist()]
    sets = sets[:1] if len(seen) == 2 else sets
    for lean in leans if len(seen) > 3 else ():
        ranked = seen[np.argsort(lean[seen] / (totals[seen] + _RANKING_CASES), kind="stable")]
        best = np.argmax(
            lean[ranked].cumsum()[:-1] ** 2 / (part := totals[ranked].cumsum()[:-1]) / (totals.sum() - part)
        )
        for size in {int(best) + 1, *np.linspace(2, len(seen) - 2, _SET_SIZES).round().astype(int).tolist()}:
            sets.append(frozenset(min(ranked[:size].tolist(), ranked[size:].tolist(), key=len)))
    for levels in dict.fromkeys(sets) if len(seen) > 1 else ():
        share = float(totals[list(levels)].sum() / totals.sum())
        yield Levels(levels, share), _other_levels(Levels(levels, share), count)


def _other_levels(condition: Levels, count: int) -> Levels:
    """The shorter list is the one that is printed, and "is not" holds for a level that is new, too."""
    others = frozenset(range(count)) - condition.codes
    return Levels(others | {UNKNOWN_LEVEL} if 2 * len(others) > count else others, 1 - condition.blank)
