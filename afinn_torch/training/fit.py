"""One fit. The command line, the estimators and every fold come through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lightning.pytorch import Callback
from lightning.pytorch.loggers import Logger

from afinn_torch.callbacks import RuleLogging, StructureCallback
from afinn_torch.constants import LOOP
from afinn_torch.data.cases import Cases
from afinn_torch.data.layout import Layout
from afinn_torch.data.splits import make_folds
from afinn_torch.network import AFINN
from afinn_torch.rules import RuleBase
from afinn_torch.rules.records import in_reading_order, with_records
from afinn_torch.rules.schema import Model
from afinn_torch.training.config import Config
from afinn_torch.training.curves import Curves
from afinn_torch.training.datamodule import TableData
from afinn_torch.training.guidance import Guidance
from afinn_torch.training.module import RuleLearner
from afinn_torch.training.preparation import emphasis, prepare
from afinn_torch.training.recipes import make_recipe
from afinn_torch.training.storing import stored
from afinn_torch.training.teacher import taught
from afinn_torch.training.trainer import contained, make_trainer, users_callbacks


@dataclass(frozen=True)
class Observers:
    """What watches a fit without changing its result."""

    logger: Logger | None = None
    callbacks: Sequence[Callback] = ()
    resume_from: Path | None = None
    held_out: Cases | None = None  # for val/ curves


@dataclass(frozen=True)
class Fitted:
    """A model whose rules have no records yet, with a row of figures for each epoch if anything watched."""

    model: Model
    history: list[dict[str, float]]
    cases: Cases  # that it was asked to fit


def fit_cases(layout: Layout, cases: Cases, config: Config, observers: Observers | None = None) -> Fitted:
    """Fit to canonical cases."""
    observers, users = observers or Observers(), users_callbacks(config)
    guidance, whole, held_out = Guidance.of(layout, cases, config), cases, observers.held_out
    if share := _validation_share(config, users):
        labels, groups = (
            layout.truth(cases) if layout.classes else None,
            None if cases.groups is None else cases.groups.numpy(),
        )
        rows = make_folds(cases.size, max(2, round(1 / share)), labels=labels, groups=groups, seed=config.seed)[0]
        cases, held_out = cases.take(rows[0]), cases.take(rows[1])

    with contained(config):
        preparation = prepare(layout, cases, config, guidance.columns)
        prepared, often = preparation.apply(cases), emphasis(layout, cases)
        recipe = make_recipe(config, preparation.layout, prepared, len(guidance.given.rules))
        network, loss = recipe.network, recipe.loss
        guidance.apply(network, preparation, prepared)
        if network.added and config.teacher and config.loss is None and len(guidance.given.rules) < network.n_rules:
            prepared, loss = taught(prepared, network.levels, loss)
            often = often if prepared.observed is None else prepared.weights.new_ones(prepared.size)
        validation = None if held_out is None else preparation.apply(held_out)
        data = TableData(prepared, often, recipe.batch_rows, recipe.steps, recipe.tuning.seed, validation)
        learner = RuleLearner(network, loss, data.sample(recipe.judged_rows), recipe.tuning)

        def finished(network: AFINN) -> Model:
            return stored(network, recipe.link, preparation, guidance, cases).changed(columns=layout.names)

        def described(network: AFINN) -> RuleBase:
            return RuleBase(in_reading_order(with_records(finished(network), layout, cases)))

        # The last pruning follows whatever a user's callback does to the weights when training ends.
        editors = [callback for callback in users if isinstance(callback, StructureCallback)]
        callbacks = [
            *(each for each in users if each not in editors),
            *recipe.callbacks,
            *editors,
            *observers.callbacks,
        ]
        if observers.logger or users or config.trainer.get("logger"):
            pictures = [RuleLogging(describe=described)] if observers.held_out is None else []
            callbacks = [Curves(bool(layout.classes)), *callbacks, *pictures]
        step_size = data.batch_size * network.raw_centres.numel()
        trainer = make_trainer(config, step_size, callbacks, observers.logger, validates=validation is not None)
        trainer.fit(learner, datamodule=data, ckpt_path=observers.resume_from)
        return Fitted(finished(network.cpu()), learner.history, whole)


def _validation_share(config: Config, callbacks: Sequence[Callback]) -> float:
    if config.validation_share is not None:
        return config.validation_share
    return LOOP.validation_share * any(str(getattr(each, "monitor", "")).startswith("val/") for each in callbacks)
