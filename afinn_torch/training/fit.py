"""The one fit path. The command line, the estimators and cross-validation all come through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lightning.pytorch import Callback
from lightning.pytorch.loggers import Logger

from afinn_features.errors import InputError
from afinn_torch.data.cases import Cases, Label
from afinn_torch.membership.plugins import load_plugins
from afinn_torch.rules.building import model_from_network
from afinn_torch.rules.schema import Model
from afinn_torch.training.config import Config
from afinn_torch.training.curves import Curves
from afinn_torch.training.datamodule import TableData
from afinn_torch.training.module import RuleLearner
from afinn_torch.training.preparation import emphasis, prepare
from afinn_torch.training.recipes import make_recipe, table_growth
from afinn_torch.training.trainer import make_trainer, plain_torch, quiet_lightning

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


@plain_torch()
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
    growth = table_growth(len(cases))
    batch_size = config.batch_size or round(256 * (1 + growth) ** 2)
    steps = config.steps_per_epoch or round(22 * (1 + min(growth, 2) ** 3 / 2))
    data = TableData(rows, emphasis(cases), batch_size, steps, config.seed)
    sample = data.sample(round(SAMPLE_ROWS * (1 + growth**2)), recipe.objective)

    callbacks = [*recipe.callbacks, *observers.callbacks]
    if observers.logger is not None:
        callbacks.append(Curves(chosen.names, bool(cases.classes), preparation.rows(held_out) if held_out else None))
    with quiet_lightning():
        learner = RuleLearner(recipe.network, data, sample, recipe.tuning)
        trainer = make_trainer(config, batch_size * recipe.network.raw_centres.numel(), callbacks, observers.logger)
        trainer.fit(learner, datamodule=data, ckpt_path=observers.resume_from)

    network, scaling = preparation.in_own_units(recipe.network), preparation.scaling.keep(preparation.columns)
    model = model_from_network(network, chosen, scaling, link=recipe.link, positive=positive, clip=True)
    return Fitted(model.model_copy(update={"columns": cases.names}), learner.history)
