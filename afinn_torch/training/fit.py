"""The one fit path. The command line, the estimators and cross-validation all come through here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback
from lightning.pytorch.loggers import Logger
from numpy.typing import ArrayLike

from afinn_features.errors import InputError
from afinn_torch.data.cases import Cases, Label
from afinn_torch.data.encoding import Floats, Table
from afinn_torch.membership.plugins import load_plugins
from afinn_torch.rules import RuleBase
from afinn_torch.rules.building import model_from_network, outputs_for, with_records
from afinn_torch.rules.links import probabilities
from afinn_torch.rules.schema import Model
from afinn_torch.training.config import Config
from afinn_torch.training.curves import Curves
from afinn_torch.training.datamodule import TableData
from afinn_torch.training.module import RuleLearner
from afinn_torch.training.preparation import emphasis, prepare
from afinn_torch.training.recipes import make_recipe
from afinn_torch.training.trainer import make_trainer, quiet_lightning

SAMPLE_ROWS = 1500


@dataclass(frozen=True)
class Observers:
    """What watches a fit without changing its result."""

    logger: Logger | None = None
    callbacks: Sequence[Callback] = ()
    resume_from: Path | None = None


@dataclass(frozen=True)
class Fitted:
    """A model whose rules have no records yet, with a row of figures for each epoch if a logger watched."""

    model: Model
    history: list[dict[str, float]]
    is_first_rank: bool


def fit_rules(
    X: Table,
    y: Any,
    config: Config | None = None,
    *,
    classify: bool = True,
    positive: Label | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> RuleBase:
    """Learn rules from a table. `groups` keeps rows together when a threshold is set from held-out predictions."""
    config = config or Config()
    cases = Cases.of(X, y, classify=classify, sample_weight=sample_weight)
    positive = positive_class(cases, positive, config)
    canonical = cases.canonical()
    model = fit_cases(canonical, config, positive).model
    if config.sensitivity is not None:
        model = with_threshold(model, cases, held_out_scores(cases, groups, config, positive), config.sensitivity)
    return RuleBase(with_records(model, canonical))


def positive_class(cases: Cases, asked: Label | None, config: Config) -> Label | None:
    """The class that a two-class model scores: the one asked for, or else the later in order."""
    if len(cases.classes) != 2:
        if asked is not None or config.sensitivity is not None:
            raise InputError(f"a positive class or a target sensitivity needs two classes, not {len(cases.classes)}")
        return None
    if config.sensitivity is not None and config.folds < 2:
        raise InputError("a target sensitivity is met on held-out predictions, so folds must be at least 2")
    if asked is not None and asked not in cases.classes:
        raise InputError(f"the positive class {asked!r} is not one of {list(cases.classes)}")
    return cases.classes[1 if asked is None else cases.classes.index(asked)]


def fit_cases(
    cases: Cases,
    config: Config,
    positive: Label | None,
    observers: Observers | None = None,
    held_out: Cases | None = None,
) -> Fitted:
    """Fit once, on canonical cases. `held_out` rows only add curves to the logger."""
    observers = observers or Observers()
    load_plugins(config.plugins)
    preparation = prepare(cases, config, positive)
    rows, chosen = preparation.rows(cases), cases.keep(preparation.columns)
    recipe = make_recipe(config, chosen, rows)
    # Larger tables bear, and reward, more and larger steps.
    growth = max(0.0, math.log10(len(cases) / 1000))
    batch_size = config.batch_size or 256 * (1 + int(growth))
    steps = config.steps_per_epoch or round(20 * (1 + growth / 2))
    data = TableData(rows, emphasis(cases), batch_size, steps, config.seed)
    sample = data.sample(round(SAMPLE_ROWS * (1 + growth)), recipe.objective)

    callbacks = [*recipe.callbacks, *observers.callbacks]
    if observers.logger is not None:
        callbacks.append(Curves(chosen.names, bool(cases.classes), held_out and preparation.rows(held_out)))
    with quiet_lightning():
        learner = RuleLearner(recipe.network, data, sample, recipe.tuning)
        trainer = make_trainer(config, batch_size * recipe.network.raw_centres.numel(), callbacks, observers.logger)
        trainer.fit(learner, datamodule=data, ckpt_path=observers.resume_from)

    network, scaling = preparation.in_own_units(recipe.network), preparation.scaling.keep(preparation.columns)
    model = model_from_network(network, chosen, scaling, link=recipe.link, positive=positive, clip=True)
    return Fitted(model.model_copy(update={"columns": cases.names}), learner.history, trainer.is_global_zero)


def held_out_scores(
    cases: Cases, groups: ArrayLike | None, config: Config, positive: Label | None, logger: Logger | None = None
) -> Floats:
    """Each row's probabilities (or values) from rules that never saw its group. `logger` follows the first fold."""
    from afinn_torch.data.splits import make_folds  # scikit-learn is slow to import

    labels = cases.targets if cases.classes else None
    folds = make_folds(len(cases), config.folds, labels=labels, groups=groups, seed=config.seed)
    one_process = {name: value for name, value in config.trainer.items() if name not in _ONLY_FOR_THE_MAIN_FIT}
    config = config.changed({"trainer": one_process})
    scores = np.empty((len(cases), len(cases.classes or cases.target_names)))
    for number, (training, scored) in enumerate(folds):
        observers = Observers(logger if number == 0 else None)
        held_out = cases.take(scored)
        model = fit_cases(cases.take(training).canonical(), config, positive, observers, held_out).model
        outputs = outputs_for(model, held_out)
        scores[scored] = probabilities(model, outputs) if cases.classes else outputs
    return scores


_ONLY_FOR_THE_MAIN_FIT = ("devices", "strategy", "num_nodes", "callbacks")


def with_threshold(model: Model, cases: Cases, scores: Floats, sensitivity: float) -> Model:
    """The model with the highest threshold at which held-out `scores` reach `sensitivity`."""
    column = model.classes.index(model.positive)
    own = cases.targets == column
    order = np.argsort(-scores[own, column], kind="stable")
    found = cases.counts[own][order].cumsum()
    return model.changed(
        threshold=float(scores[own, column][order][np.argmax(found >= sensitivity * found[-1] - 1e-9)])
    )
