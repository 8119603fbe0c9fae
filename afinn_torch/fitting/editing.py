"""One round of edits to added rules: gather candidates, choose among them and the present rules, write, and refit."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from afinn_torch.constants import PAGE, PRICE, SEARCH, raw_share
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Floats
from afinn_torch.fitting.exchange import Mask, Pool, Selection
from afinn_torch.fitting.newton import at_rows, refit, telling_rows
from afinn_torch.fitting.rounding import Column, rounded
from afinn_torch.fitting.search import Candidate, Search
from afinn_torch.fitting.standing import Standing
from afinn_torch.fitting.truth import alike, covered, limit_points, observed_signs, surprise, with_directions
from afinn_torch.fitting.vocabulary import Vocabulary, choice_of, opposite_of
from afinn_torch.network import AFINN, Condition, Rule, Term
from afinn_torch.objectives import CrossEntropy, Loss

_LEAST_GAIN = 0.05  # nats, for a move


@dataclass(frozen=True)
class Prices:
    """What parts of rules must gain, in units of the summed loss."""

    rule: float
    condition: float
    column: float
    entry: float
    choice: float

    @classmethod
    def of(cls, cases: Cases, loss: Loss, factor: float) -> "Prices":
        """`factor` is on them all."""
        noisy = loss.unexplained if isinstance(loss.objective, CrossEntropy) else 1.0  # classes apart leave no luck
        raw, each = 1.0, PRICE.per_case * loss.n_cases
        if cases.observed is not None:
            raw = raw_share(int((~cases.observed[:, 0].isnan()).sum())) ** PRICE.raw_power
            each += PRICE.clean * (1 - noisy) ** PRICE.clean_power
        each += raw * PRICE.untaught
        column = raw * noisy * math.log(PRICE.tries * cases.inputs.shape[1])
        nats = (PRICE.rule + each, PRICE.condition + each, column, PRICE.entry, PRICE.choice)
        return cls(*(factor * loss.nat * price for price in nats))


def settle(network: AFINN, cases: Cases, loss: Loss, steps: int, *, terms: bool = True) -> float:
    """Refit with every rule's points held to their true signs; a learned rule that is left with none goes."""
    firing = network.firing(cases.inputs)
    loss.measure(network.outputs_from(firing), cases)
    limit_points(network, firing, cases)
    reached = refit(network, cases, loss, steps, None if terms else firing)
    if terms:
        _turn_round(network, cases)
    idle = network.rule_mask & ~network.given & (network.points[:-1] == 0).all(1)
    if idle.any():
        network.remove_rules(idle.nonzero()[:, 0].tolist())
    return reached


def _turn_round(network: AFINN, cases: Cases) -> None:
    """Say a one-term rule by its opposite, if its term has moved until it covers nearly every case."""
    weights = cases.outcomes()[1]
    wide = covered(network.firing(cases.inputs)[:-1]).to(weights) @ weights > PAGE.most_covered * weights.sum()
    slots = (wide & ~network.given & (network.condition_mask.sum(1) == 1)).nonzero()[:, 0].tolist()
    for slot in slots:
        rule = network.rules()[slot]
        ((feature, term),) = rule.conditions.items()
        if isinstance(term, Term) and term.side:
            network.consequents[-1] += network.points[slot]
            opposite = term.opposite(network.families[feature])
            network.set_rules({slot: Rule({feature: opposite}, [-points for points in rule.consequent])})


def grow(standing: Standing, vocabulary: Vocabulary, prices: Prices, max_conditions: int, moves: int) -> float:
    """Bring in the candidates that earn their price. Returns about the nats that they gain beyond it, or 0."""
    candidates = Search(standing, vocabulary, prices.choice).candidates(max_conditions)
    room = standing.network.n_rules - int(standing.network.given.sum())
    return _Round(standing, [*candidates, *_shortened(standing)], prices, vocabulary).choose(
        room, max_conditions, moves
    )


def prune(standing: Standing, prices: Prices, max_rules: int, max_conditions: int) -> bool:
    """Drop the rules, conditions and points that do not earn their price, or pass a limit. Says if any went."""
    room = max(0, max_rules - int(standing.network.given.sum()))
    return _Round(standing, _shortened(standing), prices).choose(room, max_conditions, 2 * len(standing.features)) > 0


def _shortened(standing: Standing) -> list[Candidate]:
    return [Candidate(whole - {k}) for whole in standing.conditions.values() for k in whole if len(whole) > 1]


class _Round:
    """The present learned rules, then `offers`, as a pool."""

    def __init__(
        self, standing: Standing, offers: Sequence[Candidate], prices: Prices, vocabulary: Vocabulary | None = None
    ) -> None:
        self.standing, self.prices, self.vocabulary, network = standing, prices, vocabulary, standing.network
        self.candidates = [*map(Candidate, standing.conditions.values()), *offers]
        self.n_fixed = len(standing.live_slots) - len(standing.conditions)
        self.slots: list[int] = network.wiring.slots.tolist()
        self.rules = network.rules()
        present = [(i, self.rules[slot].conditions[i]) for slot, i in zip(self.slots, standing.features, strict=True)]
        self.parts: dict[int | tuple[int, bool], tuple[int, Condition]] = dict(enumerate(present))
        degrees = [standing.degrees]
        if vocabulary and (new := sorted({part for candidate in offers for part in candidate.new})):
            features = vocabulary.features.tolist()
            self.parts |= {(k, side): (features[k], vocabulary.condition(k, side)) for k, side in new}
            degrees.append(vocabulary.degrees_of(new))
        if vocabulary:
            degrees.append(1 - standing.degrees[self._offer_turned(present)])
        table, position = torch.cat([*degrees, standing.firing[-1:]]), {key: k for k, key in enumerate(self.parts)}
        lists = [[position[part] for part in own.parts] for own in self.candidates]
        width = max(map(len, lists), default=1)
        columns = network.wiring.slots.new_tensor([own + [len(table) - 1] * (width - len(own)) for own in lists])
        first, *others = columns.reshape(-1, width).T
        self.firing = torch.cat([standing.live_firing[: self.n_fixed], table.index_select(0, first)])
        for column in others:
            self.firing[self.n_fixed :] *= table.index_select(0, column)

    def _offer_turned(self, present: list[tuple[int, Condition]]) -> list[int]:
        """Offer each longer rule with one condition turned round, as "B, less A and B" is shorter as "not A and B".

        Returns the positions of those conditions.
        """
        standing, turned = self.standing, []
        for whole in standing.conditions.values():
            for k in whole if len(whole) > 1 else ():
                feature, condition = present[k]
                if other := opposite_of(condition, standing.network, feature, standing.cases.inputs[:, feature]):
                    self.parts[~k] = feature, other
                    self.candidates.append(Candidate(whole - {k}, turned=k))
                    turned.append(k)
        return turned

    def _conditions(self, candidate: Candidate) -> dict[int, Condition]:
        return dict(self.parts[part] for part in candidate.parts)

    def choose(self, room: int, max_conditions: int, moves: int) -> float:
        """Write the best selection into the network. Returns its gain in nats: above 0 if anything changed."""
        standing, network = self.standing, self.standing.network
        present = np.zeros((network.n_outputs, len(self.firing)), bool)
        present[:, : len(standing.live_slots)] = (network.points[standing.live_slots] != 0).T.cpu().numpy()
        present[:, 0] = True
        start = self._quadratic(self._pool(room, max_conditions)).toggled(present)
        best = start.improved(moves, _LEAST_GAIN * standing.loss.noise)
        if (best.scoring == present).all():
            return 0.0
        self._write(best)
        return max((best.gain - best.price - start.gain + start.price) / standing.loss.noise, _LEAST_GAIN)

    def _pool(self, room: int, max_conditions: int) -> Pool:
        standing, network, prices = self.standing, self.standing.network, self.prices
        given = [self.rules[slot].conditions for slot in standing.refitted]
        rules = [{}, *given, *map(self._conditions, self.candidates)]
        learned = self.firing.new_ones(len(rules))
        learned[: self.n_fixed], learned[self.n_fixed : len(standing.live_slots)] = 0, PRICE.keeping
        signs = with_directions(observed_signs(self.firing, standing.cases, learned=learned), rules, network)
        sizes = np.array([len(conditions) for conditions in rules])
        choices = np.array([sum(choice_of(c, network.levels.get(i)) for i, c in own.items()) for own in rules])
        costs = prices.rule + prices.condition * (sizes - 1) + prices.choice * choices
        # A column is paid for when it comes onto the page, and in pruning by a rule that alone keeps it there.
        uses = Counter(standing.features)
        columns = np.array([sum(uses[i] < (1 if self.vocabulary else 2) for i in own) for own in rules])
        costs = costs * self._noisiness() + prices.column * columns
        shares = (self.firing @ standing.cases.weights / standing.cases.weights.sum()).cpu().numpy()
        costs *= 1 + 0.01 * shares  # of two ways to say one thing, name the fewer cases
        costs += 1e6 * standing.loss.noise * (1 + standing.loss.n_cases) * np.maximum(sizes - max_conditions, 0)
        if self.vocabulary and not standing.conditions and standing.cases.observed is None:
            signs[self.n_fixed :] *= bool(self._beats_chance(sizes, choices, self.vocabulary))
        return Pool(
            signs.T.cpu().double().numpy(), costs, prices.entry, self.n_fixed, room, self._twins(rules), self._loss_at
        )

    def _noisiness(self) -> Floats:
        return np.asarray(self.standing.noisiness(self.firing.square()).cpu().numpy())

    def _beats_chance(self, sizes: Floats, choices: Floats, vocabulary: Vocabulary) -> bool:
        """Whether some candidate's cases differ from the rest by more than the best of so many would by luck."""
        standing = self.standing
        errors = standing.cases.targets - standing.loss.objective.mean(standing.outputs)
        if not isinstance(standing.loss.objective, CrossEntropy):  # one wild target would hide any other sign
            limit = float(errors.abs().cpu().quantile(SEARCH.tamed))
            errors = torch.cat([errors, errors.clamp(-limit, limit)], 1)
        nats = surprise(covered(self.firing), errors, standing.cases.weights).cpu().numpy() / max(
            standing.loss.strength, 1
        )
        tried = sizes * math.log(max(len(vocabulary.entries), 2)) + choices + math.log(errors.shape[1])
        return bool((nats > tried - math.log(PRICE.false_alarms) - SEARCH.likeness)[self.n_fixed :].any())

    def _loss_at(self, points: Floats) -> float:
        standing, used = self.standing, np.flatnonzero(points.any(0))
        outputs = standing.stated_outputs + (self.firing.new_tensor(points[:, used]) @ self.firing[used]).T
        return float(
            float(standing.loss.of_cases(outputs, standing.cases)) * standing.loss.n_cases
            + standing.ridge * np.square(points[:, 1:]).sum() / 2
        )

    def _twins(self, rules: Sequence[Collection[int]]) -> Mask:
        rows, columns = slice(SEARCH.curvature_rows), np.zeros((len(rules), self.standing.network.n_features), bool)
        for mask, own in zip(columns, rules, strict=True):
            mask[list(own)] = True
        masks = torch.from_numpy(columns).to(self.firing.device)
        return np.asarray(alike(self.firing[:, rows], masks, self.standing.cases.take(rows), PAGE.twins).cpu().numpy())

    def _quadratic(self, pool: Pool) -> Selection:
        standing = self.standing
        points = standing.network.points[standing.live_slots].T.cpu().double().numpy()
        # Under least squares, all outputs have the same curvature.
        curvatures = standing.curvature if isinstance(standing.loss.objective, CrossEntropy) else standing.curvature[:1]
        blocks = []
        for curvature in curvatures:
            rows, factors = telling_rows(curvature, SEARCH.pool_rows // min(len(points), 4))
            scaled = at_rows(self.firing, rows) * (curvature[rows] * factors).sqrt()
            blocks.append((scaled @ scaled.T).cpu().double().numpy())
        matrix = blocks * (len(points) // len(blocks))  # a Selection copies a block before it changes it
        pull = (standing.residual @ self.firing.T).cpu().double().numpy()
        pull += [block[:, : len(own)] @ own for block, own in zip(matrix, points, strict=True)]
        for block in blocks:
            diagonal = np.einsum("jj->j", block)
            diagonal[1:] += standing.ridge + 1e-5 * diagonal[1:]  # the second term outweighs float32's rounding
            diagonal[0] += 1e-9
        return Selection(pool, matrix, pull, np.zeros(pull.shape, bool))

    def _write(self, selection: Selection) -> None:
        standing, network, points = self.standing, self.standing.network, selection.points.T
        live = dict(enumerate(standing.live_slots))
        staying = {k: slot for k, slot in live.items() if k < self.n_fixed or k in selection.chosen}
        leaving = [slot for k, slot in live.items() if k not in staying]
        coming = dict(
            zip(
                selection.chosen[selection.chosen >= len(live)].tolist(),
                [*leaving, *network.free_slots()],
                strict=False,
            )
        )
        rules: dict[int, Rule] = {}
        kept: dict[tuple[int, int], int] = {}
        for k, slot in coming.items():
            candidate = self.candidates[k - self.n_fixed]
            rules[slot] = Rule(dict(self.parts[part] for part in candidate.made), points[k].tolist())
            kept |= {(slot, standing.features[part]): self.slots[part] for part in candidate.kept}
        network.set_rules(rules, kept)
        network.remove_rules(slot for slot in leaving if slot not in rules)
        slots = list(staying.values())
        network.consequents[slots] = network.consequents.new_tensor(points[list(staying)])
        network.point_limits[0, slots], network.point_limits[1, slots] = -math.inf, math.inf


def round_terms(network: AFINN, cases: Cases, loss: Loss) -> None:
    """Fix the learned rules' terms at round numbers, and refit the points."""
    rules = {slot: rule for slot, rule in network.rules().items() if not network.given[slot]}
    real, directions = cases.inputs[cases.outcomes()[1] > 0].cpu().double().numpy(), network.directions.tolist()
    columns = {i: Column.of(real[:, i]) for i in {i for rule in rules.values() for i in rule.conditions}}
    conditions = {
        (slot, i): rounded(condition, network.families[i], columns[i], bool(directions[i]))
        for slot, rule in rules.items()
        for i, condition in rule.conditions.items()
    }
    network.set_conditions(conditions, fixed=True)
    settle(network, cases, loss, SEARCH.final_steps, terms=False)
    # Rounding can make twins of two rules, or leave a condition with nothing to do.
    if prune(
        Standing(network, cases, loss), Prices.of(cases, loss, PRICE.keeping / 2), network.n_rules, network.n_features
    ):
        settle(network, cases, loss, SEARCH.final_steps, terms=False)
