"""How each rule fares on a set of cases, and how much each input matters."""

from statistics import NormalDist

import numpy as np
import torch

from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Floats
from afinn_torch.data.layout import Layout
from afinn_torch.fitting.truth import covered
from afinn_torch.rules.inference import Engine
from afinn_torch.rules.links import rule_classes
from afinn_torch.rules.schema import Model, Observed, StoredRule

_Z = NormalDist().inv_cdf(0.975)
_SHUFFLED_ROWS = 1000


def with_records(model: Model, layout: Layout, cases: Cases) -> Model:
    """The model with each rule's record on `cases`, in the same order."""
    engine = Engine(model)
    rules = (_added_records if model.added else _averaged_records)(engine, layout, cases)
    return model.with_rules(rules).changed(importances=_importances(engine, layout, cases))


def in_reading_order(model: Model) -> Model:
    """Added rules: the given ones, then by class and by points. Averaged rules: by the cases that they decide."""

    def rank(rule: StoredRule) -> tuple[float, ...]:
        if not model.added:
            return (-(rule.decides or 0),)
        if rule.given:
            return (0,)
        return 1, int(np.argmax(rule.then)) if len(model.classes) > 2 else 0, -max(rule.then)

    return model.changed(rules=tuple(sorted(model.rules, key=rank)))


def opposes(rule: StoredRule, base: StoredRule) -> bool:
    """Whether some of a rule's points lean one way, and the cases that it covers do not."""
    if rule.observed is None or base.observed is None or not rule.conditions:
        return False
    leans = (own.value - everyone.value for own, everyone in zip(rule.observed, base.observed, strict=True))
    return any(points and points * lean <= 0 for points, lean in zip(rule.then, leans, strict=True))


def observed(count: float, mean: float, variance: float | None) -> Observed:
    """A mean with Student's interval, or without a variance a rate with Wilson's. Cases count as independent."""
    if variance is None:
        middle = (mean + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
        reach = _Z * np.sqrt(max(mean * (1 - mean), 0) / count + _Z**2 / (4 * count**2)) / (1 + _Z**2 / count)
        return Observed(value=mean, low=max(0.0, min(mean, middle - reach)), high=min(1.0, max(mean, middle + reach)))
    from scipy.special import stdtrit  # slow to import

    freedom = max(count - 1, 1)
    reach = stdtrit(freedom, 0.975) * np.sqrt(max(variance, 0) / freedom)
    return Observed(value=mean, low=mean - reach, high=mean + reach)


def _added_records(engine: Engine, layout: Layout, cases: Cases) -> list[StoredRule]:
    model, size = engine.model, len(engine.model.all_rules)
    origin = torch.zeros(()) if model.classes else cases.targets[0].double()  # keeps squares of large targets exact
    sums = torch.zeros(size, 1 + 2 * model.n_outputs, dtype=torch.float64)
    for part, inputs in engine.chunks_of(layout, cases):
        targets = part.targets.double() - origin
        powers = torch.cat([torch.ones(part.size, 1), targets, targets.square()], 1) * part.weights[:, None]
        sums += covered(engine.network.firing(inputs)[-size:]).double() @ powers
    rules, (mean, square) = [], (sums[-1, 1:] / sums[-1, 0]).view(2, -1)
    for rule, count, totals in zip(model.all_rules, sums[:, 0].tolist(), sums[:, 1:], strict=True):
        means, squares = (totals / (count or 1)).view(2, -1)
        # A few cases that happen to be equal are no proof that all would be.
        variances = torch.maximum(squares - means.square(), (square - mean.square()) / max(count, 1) ** 2)
        spreads = [None] * model.n_outputs if model.classes else variances.tolist()
        record = tuple(map(observed, [count] * model.n_outputs, (means + origin).tolist(), spreads)) if count else None
        rules.append(rule.model_copy(update={"cases": count, "observed": record}))
    return rules


def _averaged_records(engine: Engine, layout: Layout, cases: Cases) -> list[StoredRule]:
    model, size, weights = engine.model, len(engine.model.all_rules), cases.weights.numpy()
    chunks = engine.chunks_of(layout, cases)
    leaders = np.concatenate([engine.network.log_firing(inputs)[-size:].numpy().argmax(0) for _, inputs in chunks])
    led = np.bincount(leaders, weights, size)
    right = (
        np.bincount(leaders, weights * (rule_classes(model)[leaders] == layout.truth(cases)), size)
        if model.classes
        else led
    )
    return [
        rule.model_copy(
            update={"decides": led[j] / led.sum(), "right": right[j] / led[j] if model.classes and led[j] else None}
        )
        for j, rule in enumerate(model.all_rules)
    ]


def _importances(engine: Engine, layout: Layout, cases: Cases) -> dict[str, float]:
    """The mean squared change in the rules' summed contributions when an input takes another row's value."""
    network, sample = engine.network, cases.take(slice(_SHUFFLED_ROWS))
    inputs = torch.cat([inputs for _, inputs in engine.chunks_of(layout, sample)])
    logs, outputs = network.log_memberships(inputs), network(inputs)
    changes: Floats = np.zeros(len(engine.model.inputs))
    scale = 1 if engine.model.classes else outputs.std(0, correction=0).clamp_min(1e-300)
    for i in range(len(changes)):
        shuffled = torch.where((network.wiring.features == i)[:, None], logs.roll(1, 1), logs)
        moved = network.outputs_from(network.firing_from(network.log_firing_from(shuffled))) - outputs
        changes[i] = (moved / scale).square().sum(1) @ sample.weights
    shares = (changes / (changes.sum() or 1)).tolist()
    return {spec.name: share for spec, share in zip(engine.model.inputs, shares, strict=True)}
