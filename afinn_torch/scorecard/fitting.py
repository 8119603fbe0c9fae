"""A score card with its own held-out figures: in each fold, the fuzzy page and the card are both learned anew."""

from dataclasses import asdict, astuple
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from afinn_features.errors import InputError
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Floats, Table, as_frame, level_codes
from afinn_torch.data.inputs import NumberInput
from afinn_torch.data.layout import Layout
from afinn_torch.evaluation.assessment import model_estimates
from afinn_torch.evaluation.frozen import was_fitted_to
from afinn_torch.evaluation.review import MOST_ROWS
from afinn_torch.rules import RuleBase
from afinn_torch.rules.inference import Engine
from afinn_torch.rules.links import threshold_for
from afinn_torch.rules.schema import Model, Observed
from afinn_torch.rules.wording import word_rules
from afinn_torch.scorecard.drawing import draw_card
from afinn_torch.training import Config
from afinn_torch.training.fit import Fitted, fit_cases
from afinn_torch.training.learning import complete, encode
from afinn_torch.training.trainer import for_a_fold


def fit_score_card(
    rules: RuleBase,
    X: Table,
    y: Any,
    config: Config | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> RuleBase:
    """A card of yes-or-no lines and small whole points, for rules that were learned from `X` and `y`.

    The card is a model of its own, and `card.model.card` has its held-out figures beside the fuzzy page's. For those,
    each fold learns a page with `config`: by default, the defaults with the rules' directions, given rules and
    sensitivity. So does the whole table, if it is not the one that `rules` came from.
    """
    page = rules.model
    refuse_unsuited(page)
    config = for_a_fold(config or _settings_of(page))
    frame = as_frame(X, page.columns)
    if absent := [name for name in page.columns if name not in frame]:
        raise InputError(f"a card needs the whole training table, and this one lacks {', '.join(map(repr, absent))}")
    options = {"classify": bool(page.classes), "positive": page.positive, "sample_weight": sample_weight}
    frame = _typed(frame[list(page.columns)], page)
    layout, cases = encode(frame, y, config, groups=groups, **options)
    canonical = cases.canonical()
    if not (_is_as_learned(page, layout) and was_fitted_to(rules, frame, cases.weights.numpy())):
        page = fit_cases(layout, canonical, config).model.changed(extraction=page.extraction, targets=page.targets)
    n_groups = cases.size if cases.groups is None else len(cases.groups.unique())
    config = config.changed({"folds": min(config.folds if config.folds > 1 else Config().folds, n_groups)})
    if config.folds < 2:
        raise InputError("a card is judged on held-out rows, so it needs at least two separate groups of them")
    fuzzy = complete(Fitted(page, [], canonical), layout, cases, config, with_folds=True)
    assert fuzzy.held_out is not None

    weighted, held_out = config.class_weight is not None, np.empty_like(fuzzy.held_out)
    for fold in fuzzy.folds:
        training = cases.take(np.setdiff1d(np.arange(cases.size), fold.scored)).canonical()
        own = draw_card(fold.model, layout, training, weighted_classes=weighted)
        held_out[fold.scored] = Engine(own).scores(layout, cases.take(fold.scored))
    card = draw_card(page, layout, canonical, weighted_classes=weighted)
    if config.sensitivity is not None:
        positive = cases.targets[:, 0].numpy()
        risks, weights = held_out[positive, card.classes.index(card.positive)], cases.weights.numpy()[positive]
        card = card.changed(threshold=threshold_for(config.sensitivity, risks, weights), sensitivity=config.sensitivity)
    assert card.card is not None
    figures = {
        "folds": len(fuzzy.folds),
        "held_out": _figures(card, layout, cases, held_out),
        "fuzzy": _figures(fuzzy.rules.model, layout, cases, fuzzy.held_out),
    }
    return RuleBase(card.changed(card=card.card.model_copy(update=figures)))


def refuse_unsuited(model: Model) -> None:
    """Raise for a model that no card can be drawn from."""
    if not model.added:
        raise InputError("a card needs rules that add up, and these are averaged; train with the default recipe")
    if len(model.classes) > 2:
        raise InputError(
            f"a card has one total, and this model has {len(model.classes)} classes; train it for one class "
            "against the rest (--positive CLASS)"
        )
    if model.n_outputs > 1:
        raise InputError(f"a card has one total, and this model has {model.n_outputs} targets; train it for one")


def _typed(frame: pd.DataFrame, page: Model) -> pd.DataFrame:
    """With the page's categories as categories, and in their order, however the table was read."""
    columns = {}
    for spec in page.inputs:
        column = frame[spec.name]
        if isinstance(spec, NumberInput) and spec.levels:
            columns[spec.name] = pd.Categorical.from_codes(
                level_codes(column, spec.levels), pd.Index(spec.levels), True
            )
        elif spec.levels:
            columns[spec.name] = pd.Categorical(column)
    return frame.assign(**columns)


def _settings_of(page: Model) -> Config:
    """As far as a rule file tells them."""
    given = [
        sentence.claim if sentence.rule.given == "points" else f"IF {sentence.premise}"
        for sentence in word_rules(page, whole=True)
        if sentence.rule.given
    ]
    families = {spec.name: spec.membership for spec in page.inputs if isinstance(spec, NumberInput)}
    return Config(
        monotonic_cst=dict(page.directions or {}),
        given_rules=tuple(given),
        sensitivity=page.sensitivity,
        membership=families,
    )


def _is_as_learned(page: Model, layout: Layout) -> bool:
    """Whether the page has not been edited or refitted, and has this table's classes and level codes."""
    if page.refit or page.card or not all(rule.has_record for rule in page.all_rules) or page.classes != layout.classes:
        return False
    levels = {layout.names[i]: own for i, own in (layout.levels | layout.ranks).items()}
    return all(spec.levels == levels.get(spec.name) for spec in page.inputs)


def _figures(model: Model, layout: Layout, cases: Cases, scores: Floats) -> dict[str, Observed]:
    """With intervals from resampling groups. A figure that these rows do not define is left out."""
    rows = np.sort(np.random.default_rng(0).permutation(cases.size)[:MOST_ROWS])
    cases, scores = cases.take(rows), scores[rows]
    groups = np.arange(cases.size) if cases.groups is None else cases.groups.numpy()
    estimates = model_estimates(model, layout.truth(cases), scores, cases.weights.numpy(), groups)
    return {name: Observed(**asdict(own)) for name, own in estimates.items() if np.isfinite(astuple(own)).all()}
