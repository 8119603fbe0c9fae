"""Adapting a stored model to another cohort: its base, its points, or its terms too."""

import math
from typing import Any, Literal, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from afinn_features.errors import InputError
from afinn_torch.constants import PRIOR, SEARCH
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Encoder, Table, as_frame
from afinn_torch.data.inputs import Input, NumberInput
from afinn_torch.data.layout import Layout
from afinn_torch.data.splits import make_folds
from afinn_torch.data.summary import describe_inputs
from afinn_torch.fitting.newton import refit
from afinn_torch.fitting.rounding import Column, rounded
from afinn_torch.fitting.truth import covered, limit_points
from afinn_torch.network import AFINN
from afinn_torch.objectives import CrossEntropy, Loss, SquaredError
from afinn_torch.rules.building import with_round_points
from afinn_torch.rules.conversion import store_condition
from afinn_torch.rules.inference import Engine
from afinn_torch.rules.links import threshold_for
from afinn_torch.rules.networks import cases_for, layout_of
from afinn_torch.rules.performance import flat_figures
from afinn_torch.rules.records import with_records
from afinn_torch.rules.schema import Model, Refit

Depth = Literal["base", "points", "all"]
_FOLDS, _STEPS = 5, 30


def refitted(
    model: Model, X: Table, y: Any, what: Depth, sample_weight: ArrayLike | None, groups: ArrayLike | None
) -> Model:
    """The model adapted to all of the cohort, with its figures before and after on folds that it did not see."""
    if what not in get_args(Depth):
        raise InputError(f"what must be 'base', 'points' or 'all', not {what!r}")
    if model.card:
        if what != "base":
            raise InputError("a score card's points stay whole, so refit its base, or draw a new card from this cohort")
        model = model.changed(card=model.card.without_record())
    layout, encoder = layout_of(model, [spec.name for spec in model.inputs]), Encoder(model.inputs, added=True)
    cells = encoder.ready(encoder.read(as_frame(X, model.columns)))
    cases = cases_for(layout, torch.from_numpy(np.ascontiguousarray(cells)), y, sample_weight, groups)
    truth, weights = layout.truth(cases), cases.weights.numpy()
    if model.classes and len(np.unique(truth[weights > 0])) < 2:
        raise InputError("the new cohort has only one class; a refit needs two")

    n_folds = min(_FOLDS, cases.size if cases.groups is None else len(cases.groups.unique()))
    if n_folds < 2:
        raise InputError("a refit is judged on held-out rows, so it needs at least two separate groups of them")
    before, after = Engine(model).scores(layout, cases), np.empty((cases.size, len(model.classes or model.targets)))
    for fitted, scored in make_folds(
        cases.size, n_folds, labels=truth if model.classes else None, groups=groups, seed=0
    ):
        if len(scored):
            after[scored] = Engine(_adapted(model, layout, cases.take(fitted), what)).scores(layout, cases.take(scored))
    new = _adapted(model, layout, cases, what)
    if model.sensitivity is not None:
        positive = cases.targets[:, 0].numpy()
        risks = after[positive, model.classes.index(model.positive)]
        new = new.changed(threshold=threshold_for(model.sensitivity, risks, weights[positive]))
    figures = {"before": flat_figures(model, truth, before, weights), "after": flat_figures(new, truth, after, weights)}
    cases = cases.canonical()
    new = new.changed(refit=Refit(what=what, folds=n_folds, **figures), inputs=_described(model, layout, cases))
    return with_records(new, layout, cases)


def _described(model: Model, layout: Layout, cases: Cases) -> tuple[Input, ...]:
    """The inputs as the new cohort has them. What computes an answer stays, and so does what was usual before."""
    families = [spec.membership if isinstance(spec, NumberInput) else "gaussian" for spec in model.inputs]
    inputs = []
    for old, new in zip(model.inputs, describe_inputs(layout, cases, families), strict=True):
        changes: dict[str, Any] = {"by_class": new.by_class}
        if isinstance(old, NumberInput) and isinstance(new, NumberInput) and model.added:
            usual = {"low": min(old.usual.low, new.usual.low), "high": max(old.usual.high, new.usual.high)}
            changes |= {
                "mean": new.mean,
                "sd": new.sd,
                "middle": new.middle,
                "usual": old.usual.model_copy(update=usual),
            }
        inputs.append(old.model_copy(update=changes))
    return tuple(inputs)


def _adapted(model: Model, layout: Layout, cases: Cases, what: Depth) -> Model:
    engine, cases = Engine(model), cases.canonical()
    network = engine.network.requires_grad_(True)
    seen = cases._replace(inputs=engine.tensor(cases.inputs.numpy())).like(network.consequents)
    loss = Loss.of(seen, SquaredError() if model.link == "identity" else CrossEntropy())
    with torch.inference_mode(False), torch.no_grad():
        (_refit_added if model.added else _refit_averaged)(network, seen, loss, what, bool(model.classes))
    points = network.points.tolist()[-len(model.all_rules) :]
    rules = [rule.model_copy(update={"then": tuple(own)}) for rule, own in zip(model.all_rules, points, strict=True)]
    for slot, rule in network.rules().items() if what == "all" else ():
        stored = {
            model.inputs[i].name: store_condition(c, model.inputs[i], model.added) for i, c in rule.conditions.items()
        }
        if not rules[slot].given:
            rules[slot] = rules[slot].model_copy(
                update={"conditions": tuple(stored[c.input] for c in rules[slot].conditions)}
            )
    model = model.with_rules(rules)
    return with_round_points(model, layout, cases) if model.added and what != "base" else model


def _refit_added(network: AFINN, cases: Cases, loss: Loss, what: Depth, classify: bool) -> None:
    def fit_points(firing: Tensor) -> None:
        loss.measure(network.outputs_from(firing), cases)
        refit(network, cases, loss, _STEPS, firing)

    def free_points(firing: Tensor) -> None:
        """Within the signs that this cohort shows. A rule that covers none of its cases keeps its points."""
        network.point_limits.copy_(limits)
        scoring = (earlier != 0)[:-1] | (network.n_outputs == 1)
        limit_points(network, firing, cases, scoring, learned=False)
        unseen = ~covered(firing).any(1)
        network.point_limits[:, unseen] = network.consequents[unseen] = earlier[unseen]

    earlier, limits = network.points.clone(), network.point_limits.clone()
    loss.earlier_points = earlier
    network.point_limits[:, :-1] = network.points[:-1]
    fit_points(firing := network.firing(cases.inputs))
    if what == "all":
        free_points(firing)
        loss.measure(network.outputs_from(firing), cases)
        # Terms take many steps, so a sample places them; the points then come from every row.
        refit(network, cases.take(slice(SEARCH.judged_rows)), loss, _STEPS)
        columns, directions = [Column.of(line) for line in cases.inputs.T.numpy()], network.directions.tolist()
        conditions = {
            (slot, i): rounded(condition, network.families[i], columns[i], bool(directions[i]))
            for slot, rule in network.rules().items()
            for i, condition in rule.conditions.items()
        }
        network.set_conditions(conditions, fixed=True)
        firing = network.firing(cases.inputs)
    if what != "base":
        free_points(firing)
        fit_points(firing)


def _refit_averaged(network: AFINN, cases: Cases, loss: Loss, what: Depth, classify: bool) -> None:
    """An averaged model has no base, so its counterpart is one shift of all consequents."""
    loss.measure(network(cases.inputs), cases)
    shift = torch.zeros(network.n_outputs, dtype=torch.float64, requires_grad=True)
    depths: dict[str, list[Tensor]] = {
        "base": [],
        "points": [network.consequents],
        "all": [network.consequents, *network.condition_parameters[:2]],
    }
    moving = depths[what]
    units = [math.sqrt(loss.spread) if each is network.consequents else 1.0 for each in moving]
    starts = [each.clone() for each in moving]
    optimizer = torch.optim.LBFGS([shift, *moving], max_iter=2 * _STEPS, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimizer.zero_grad()
        drift = sum(
            ((each - start) / unit).square().sum() for each, start, unit in zip(moving, starts, units, strict=True)
        )
        total = loss.of_cases(network(cases.inputs) + shift, cases) / loss.noise + PRIOR.refitted_points * drift / (
            2 * loss.n_cases
        )
        total.backward()
        return total

    optimizer.step(closure)
    network.consequents.add_(shift)
    if classify and isinstance(loss.objective, SquaredError):
        network.hold_to_probabilities()
