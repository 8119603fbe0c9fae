"""From a fuzzy page and its training cases to a card."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.special import expit, logit

from afinn_torch.data.cases import Cases
from afinn_torch.data.layout import Layout
from afinn_torch.fitting.truth import observed_signs, with_directions
from afinn_torch.metrics import Floats
from afinn_torch.network import Rule
from afinn_torch.rules.building import without_untrue_rules
from afinn_torch.rules.conversion import store_rule
from afinn_torch.rules.inference import Engine
from afinn_torch.rules.schema import Model, ScoreCard, StoredRule
from afinn_torch.scorecard.constants import CARD
from afinn_torch.scorecard.lines import Lines
from afinn_torch.scorecard.search import Search

_LEAST_NOISE = 0.03  # of the target's SD, so that a perfect page still pays for the card's lines


class _Lesson(NamedTuple):
    """What a card is fitted to: the real rows, then any made-up ones."""

    inputs: torch.Tensor
    targets: Floats  # risks, or numbers in `unit`s from `origin`
    weights: Floats
    origin: float
    unit: float
    shift: float  # that brings the page's mean risk to the observed one


def draw_card(page: Model, layout: Layout, cases: Cases, *, weighted_classes: bool = False) -> Model:
    """The card for canonical `cases`, whose level codes are the page's.

    A page with `weighted_classes` overstates one class. The card's risks do not, and its threshold moves to match.
    """
    engine, sample = Engine(page), cases.take(slice(CARD.judged_rows))
    real = sample._replace(inputs=torch.cat([own for _, own in engine.chunks_of(layout, sample)]))
    real = real.like(real.inputs)
    lesson = _lesson(engine, real)
    if page.rules:
        rules, base, card = _scored_lines(engine, real, lesson)
    else:
        rules, base, card = [], page.all_rules[-1].then[0] + lesson.shift, ScoreCard(point=1)
    used = {condition.input for rule in rules for condition in rule.conditions}
    moved = weighted_classes and page.threshold is not None
    model = page.changed(
        rules=tuple(sorted(rules, key=lambda rule: _place(rule, page.columns))),
        base=StoredRule(then=(round(base, 2) if page.classes else base,)),
        inputs=tuple(spec for spec in page.inputs if spec.name in used),
        threshold=float(expit(logit(page.threshold) + lesson.shift)) if moved else page.threshold,
        card=card,
        refit=None,
    )
    return without_untrue_rules(model, layout, cases)


def _lesson(engine: Engine, real: Cases) -> _Lesson:
    truth, weights = real.targets[:, 0].numpy(), real.weights.numpy()
    inputs, all_weights = _with_made_up_rows(real.inputs, weights)
    outputs, origin, unit, shift = engine.network(inputs)[:, 0].numpy(), 0.0, 1.0, 0.0
    if engine.model.classes:
        own, share = outputs[: real.size], np.clip(np.average(truth, weights=weights), 1e-6, 1 - 1e-6)
        reach = np.abs(own).max() + 20
        shift = brentq(lambda by: np.average(expit(own + by), weights=weights) - share, -reach, reach)
        targets = expit(outputs + shift)
    else:
        origin, errors = float(np.average(truth, weights=weights)), truth - outputs[: real.size]
        unit = max(math.sqrt(np.average(errors**2, weights=weights)), _LEAST_NOISE * float(truth.std())) or 1.0
        truth, targets = (truth - origin) / unit, (outputs - origin) / unit
    trust = max(CARD.trust * min(1, CARD.trusted_rows / real.size), CARD.least_trust)
    targets[: real.size] += (1 - trust) * (truth - targets[: real.size])
    return _Lesson(inputs, targets, all_weights, origin, unit, shift)


def _scored_lines(engine: Engine, real: Cases, lesson: _Lesson) -> tuple[list[StoredRule], float, ScoreCard]:
    """The card's rules, its base, and the size of its point."""
    page, lines = engine.model, Lines(engine.network, engine.model.inputs, real.inputs)
    holds, learned = lines.holding(lesson.inputs), torch.arange(len(lines.lines)) >= lines.n_given
    leans = observed_signs(holds[:, : real.size], real.like(holds), learned=learned)
    signs = with_directions(leans, [dict(line) for line in lines.lines], engine.network)[:, 0].double().numpy()
    further = np.array([len(line) - 1 for line in lines.lines])
    prices = CARD.line_price + CARD.condition_price * further + CARD.price_per_case * lesson.weights.sum()
    best = Search(
        holds.numpy(),
        signs,
        prices * learned.numpy(),
        lines.n_given,
        lesson.targets,
        lesson.weights,
        bool(page.classes),
    ).best()

    point, rules, turned = float(f"{best.point * lesson.unit:.2g}"), [], 0
    for k, points in (dict.fromkeys(range(lines.n_given), 0) | best.points).items():
        line = lines.lines[k]
        if points < 0 and learned[k] and (opposite := lines.opposite(line)):  # adding is easier than subtracting
            line, points, turned = opposite, -points, turned - points
        rule = store_rule(Rule(dict(line), [float(f"{points * point:.12g}")]), dict(enumerate(page.inputs)), True)
        rules.append(rule.model_copy(update={"given": None if learned[k] else "conditions"}))
    totals = np.array(list(best.points.values())) @ holds[list(best.points)].double().numpy()
    mean_total = float(np.average(totals, weights=lesson.weights))
    base = lesson.origin + lesson.unit * (best.base + best.point * mean_total) - point * (mean_total + turned)
    seen = totals[: real.size] + turned
    card = ScoreCard(point=point, totals=(round(seen.min()), round(seen.max())))
    return rules, base if page.classes else round(base, 1 - math.floor(math.log10(point))), card


def _place(rule: StoredRule, columns: tuple[str, ...]) -> tuple[float, ...]:
    """Given lines first, then as the table has their columns, with one column's cuts in order."""
    first = rule.conditions[0]
    cut = first.high or 0 if first.low is None else first.low
    return (0,) if rule.given else (1, len(rule.conditions), columns.index(first.input), cut)


def _with_made_up_rows(inputs: torch.Tensor, weights: Floats) -> tuple[torch.Tensor, Floats]:
    """A small table's rows, then copies with some cells from other rows. Together they weigh what the table does."""
    count, random, shares = CARD.made_up_rows - len(inputs), np.random.default_rng(0), weights / weights.sum()
    if count <= 0:
        return inputs, weights
    donors = random.choice(len(inputs), (count, inputs.shape[1]), p=shares)
    rows = np.where(
        random.random(donors.shape) < CARD.swapped, donors, random.choice(len(inputs), (count, 1), p=shares)
    )
    part = min(count / CARD.made_up_rows, 0.5)
    together = np.r_[(1 - part) * weights, np.full(count, part * weights.sum() / count)]
    return torch.cat([inputs, inputs.gather(0, torch.from_numpy(rows))]), together
