"""New rules and conditions where the model is wrong."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from afinn_torch.callbacks.base import StructureCallback
from afinn_torch.callbacks.evidence import Sample, Standing
from afinn_torch.callbacks.vocabulary import Vocabulary, place_terms
from afinn_torch.network import AFINN, Condition, Rule, Term

CAUTION = 0.7  # a new part starts at this share of the strength that a quadratic loss would give it
MOST_AT_ONCE = 60  # new rules; more would mostly repeat each other
MOST_HARM = 1.03  # the factor by which new rules may raise the loss before they are tuned
CANDIDATES = 24
SHORTLIST = 600  # conditions searched for new rules in one edit
RIDGE = 0.25  # on the curvature, so that a rule over very few rows promises little
LEAST_GAIN = 0.1  # nats, for a new condition


class RuleCreation(StructureCallback):
    """Fills free slots with rules that best match the residual, and offers each older rule one more condition.

    A candidate starts from a badly predicted row, and takes the conditions that this row meets, one at a time, by
    their second-order gain. The slots fill over the first `waves` edits; later edits refill what pruning freed.

    Args:
        max_conditions: the most that a rule may grow to. None gives each rule a condition on every number.
        seed: for the choice of rows to start from.
    """

    def __init__(
        self,
        max_conditions: int | None = 4,
        *,
        times: Sequence[float] = (0.0, 0.05, 0.1, 0.15, 0.25, 0.35, 0.45, 0.55),
        waves: int = 4,
        seed: int = 0,
        **where: Any,
    ) -> None:
        super().__init__(times, **where)
        self.max_conditions, self.waves, self.seed = max_conditions, waves, seed
        self._vocabulary: Vocabulary | None = None

    def edit(self, network: AFINN, sample: Sample, step: int) -> None:
        if self._vocabulary is None or self._vocabulary.sample is not sample:
            self._vocabulary = Vocabulary(network, sample)
        vocabulary = self._vocabulary
        if not vocabulary.conditions:
            return
        standing = Standing(network, sample)
        free = network.free_slots()
        wanted = math.ceil(network.n_rules * min(1, (step + 1) / self.waves)) - (network.n_rules - len(free))
        wanted = min(wanted, MOST_AT_ONCE)
        if self.max_conditions is not None and len(free) < network.n_rules:
            standing = _try(network, standing, _extra_conditions(network, standing, vocabulary, self.max_conditions))
        if wanted > 0:
            generator = torch.Generator().manual_seed(self.seed + 7919 * step)
            depth = min(self.max_conditions or 4, 8)
            chosen, firing = _candidates(standing, vocabulary, max(CANDIDATES, 2 * wanted), depth, generator)
            rules = _best_rules(standing, vocabulary, chosen, firing, wanted)
            if self.max_conditions is None:
                loose = _loose_terms(network, sample)
                rules = [Rule(loose | dict(rule.conditions), rule.consequent) for rule in rules]
            network.set_rules(dict(zip(free, rules, strict=False)))


def _candidates(
    standing: Standing, vocabulary: Vocabulary, count: int, depth: int, generator: torch.Generator
) -> tuple[list[list[int]], Tensor]:
    """Each candidate's positions in the vocabulary, and the (candidates, rows) firing."""
    residual, curvature = standing.derivatives(standing.outputs)
    need = (residual if len(residual) == 1 else residual.clamp_min(0)).square() / standing.sample.weights
    picks = torch.multinomial(need.flatten().cpu() + 1e-30, count, replacement=True, generator=generator)
    output, row = (index.to(residual.device) for index in (picks // need.shape[1], picks % need.shape[1]))
    total = standing.total.clamp_min(0.5)
    residual, curvature = residual / total, curvature / total.square()

    usable = torch.arange(len(vocabulary.features), device=residual.device)
    degrees, squares = vocabulary.degrees, vocabulary.squares
    if len(usable) > SHORTLIST:
        alone = (residual @ degrees.T).square() / (curvature @ squares.T + RIDGE)
        usable = (alone / alone.amax(1, keepdim=True).clamp_min(1e-12)).amax(0).topk(SHORTLIST).indices
        degrees, squares = degrees[usable], squares[usable]
    features = vocabulary.features[usable]

    pull, resistance = residual[output] * residual[output, row].sign()[:, None], curvature[output]
    firing = torch.ones_like(pull)
    allowed = degrees[:, row].T > 0.5
    best = pull.new_zeros(count)
    steps = []
    for _ in range(depth):
        gains = ((pull * firing) @ degrees.T).clamp_min(0).square()
        gains /= (resistance * firing.square()) @ squares.T + 4 * RIDGE
        gain, term = (gains * allowed).max(1)
        takes = gain > 1.03 * best
        firing *= torch.where(takes[:, None], degrees[term], 1)
        allowed &= features != features[term, None]
        best = torch.where(takes, gain, torch.inf)  # a candidate that stops, stops for good
        steps.append(torch.where(takes, usable[term], -1))
    return [[term for term in terms if term >= 0] for terms in torch.stack(steps, 1).tolist()], firing


def _best_rules(
    standing: Standing, vocabulary: Vocabulary, chosen: list[list[int]], firing: Tensor, wanted: int
) -> list[Rule]:
    """Take candidates one by one, each by the loss that it would save after those before it."""
    outputs, total = standing.outputs, standing.total
    spent = torch.tensor([not terms for terms in chosen], device=firing.device)
    limit, loss = 6 * standing.sample.output_unit, standing.loss(outputs)
    rules = []
    for _ in range(min(wanted, int((~spent).sum()))):
        residual, curvature = standing.derivatives(outputs)
        # With a share s of the firing, a rule with consequent w moves the output by s (w - output).
        share = firing / (firing + total)
        squared = share.square()
        slope = share @ residual.T + squared @ (curvature * outputs).T
        bend = squared @ curvature.T + RIDGE
        fixed = share @ (residual * outputs).sum(0) + squared @ (curvature * outputs.square()).sum(0) / 2
        winner = int(((slope.square() / bend).sum(1) / 2 - fixed).masked_fill(spent, -torch.inf).argmax())
        consequent = (CAUTION * slope[winner] / bend[winner]).clamp(-limit, limit)
        spent[winner] = True
        moved = torch.lerp(outputs, consequent[:, None], share[winner])
        if (new_loss := standing.loss(moved)) > MOST_HARM * loss:  # the gain was only an estimate
            continue
        conditions = {int(vocabulary.features[term]): vocabulary.conditions[term] for term in chosen[winner]}
        rules.append(Rule(conditions, consequent.tolist()))
        outputs, total, loss = moved, total + firing[winner], torch.minimum(loss, new_loss)
    return rules


def _extra_conditions(
    network: AFINN, standing: Standing, vocabulary: Vocabulary, limit: int
) -> dict[tuple[int, int], Condition]:
    """For each rule with room, the condition that would lower the loss most."""
    slots = (network.rule_mask & (network.condition_mask.sum(1) < limit)).nonzero()[:, 0]
    outputs, consequents = standing.outputs, standing.consequents[slots]
    residual, curvature = standing.derivatives(outputs)
    fitness = standing.firing[slots] / standing.total
    # The loss's slope and curvature against a factor on each rule's firing, row by row.
    slope = fitness * (consequents @ residual - (residual * outputs).sum(0))
    distance = consequents.square() @ curvature - 2 * consequents @ (curvature * outputs)
    bend = fitness.square() * (distance + (curvature * outputs.square()).sum(0)).clamp_min(0)

    pull = slope @ vocabulary.degrees.T - slope.sum(1, keepdim=True)
    resistance = bend @ vocabulary.squares.T - 2 * bend @ vocabulary.degrees.T + bend.sum(1, keepdim=True)
    resistance = resistance.clamp_min(0) + RIDGE
    strength = (pull / resistance).clamp(0, 1)
    if network.levels:  # a set of levels cannot be applied in part
        strength[:, torch.isin(vocabulary.features, slots.new_tensor(list(network.levels)))] = 1
    gains = strength * (pull - strength * resistance / 2) * ~network.condition_mask[slots][:, vocabulary.features]
    gain, term = gains.max(1)

    extra = {}
    best = (slots, gain, term, vocabulary.features[term], strength.gather(1, term[:, None])[:, 0])
    for slot, own_gain, index, feature, part in zip(*(column.tolist() for column in best), strict=True):
        if own_gain > LEAST_GAIN:
            condition = vocabulary.conditions[index]
            if isinstance(condition, Term):  # a term that is wanted in part starts wider
                condition = Term(condition.centre, condition.width / math.sqrt(max(CAUTION**2 * part, 0.1)))
            extra[slot, feature] = condition
    return extra


def _try(network: AFINN, before: Standing, extra: dict[tuple[int, int], Condition]) -> Standing:
    """Add the conditions, then take back the least helpful for as long as together they raise the loss by much."""
    if not extra:
        return before
    network.set_conditions(extra)
    after, tolerated = Standing(network, before.sample), MOST_HARM**4 * before.loss(before.outputs)
    slots, features = torch.tensor(list(extra), device=tolerated.device).T
    while len(slots) and after.loss(after.outputs) > tolerated:
        order = after.cost_of(slots, before.firing[slots]).argsort(stable=True)
        worst, rest = order.tensor_split([(len(order) + 2) // 3])
        taken_back = torch.zeros_like(network.condition_mask)
        taken_back[slots[worst], features[worst]] = True
        network.remove_conditions(taken_back)
        after, slots, features = Standing(network, before.sample), slots[rest], features[rest]
    return after


def _loose_terms(network: AFINN, sample: Sample) -> dict[int, Condition]:
    """A term on every varying number, so wide that all of them together barely lower the firing."""
    mean, sd = sample.inputs.mean(0), sample.inputs.std(0, correction=0)
    reach = 2 * math.sqrt(network.n_features) * sd
    terms: dict[int, Condition] = {}
    for i, family in enumerate(network.families):
        if i not in network.levels and sd[i] > 0:
            centre, width = place_terms(family, mean[i], reach[i], sd[i])
            terms[i] = Term(float(centre), float(width))
    return terms
