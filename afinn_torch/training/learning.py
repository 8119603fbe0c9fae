"""From a table to a RuleBase: the fit, the folds, the threshold and the records, in that order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from lightning.pytorch.loggers import Logger
from numpy.typing import ArrayLike

from afinn_features.errors import InputError
from afinn_features.tables.targets import evident_positive
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Floats, Table
from afinn_torch.data.layout import Label, Layout, encode_table
from afinn_torch.data.splits import make_folds
from afinn_torch.membership.plugins import load_plugins
from afinn_torch.rules import RuleBase
from afinn_torch.rules.building import without_untrue_rules
from afinn_torch.rules.inference import Engine
from afinn_torch.rules.links import threshold_for
from afinn_torch.rules.records import in_reading_order, with_records
from afinn_torch.rules.schema import Model
from afinn_torch.training.config import Config
from afinn_torch.training.fit import Fitted, Observers, fit_cases
from afinn_torch.training.trainer import for_a_fold


@dataclass(frozen=True)
class Fold:
    """Rules that never saw the rows at these positions."""

    model: Model
    scored: Any


@dataclass(frozen=True)
class Learned:
    """The rules; any folds; and each row's probabilities (or values) from the fold that held it out."""

    rules: RuleBase
    folds: tuple[Fold, ...] = ()
    held_out: Floats | None = None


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
    """Learn rules from a table. Rows that share one of `groups` never stand on both sides of a split."""
    config = config or Config()
    layout, cases = encode(
        X, y, config, classify=classify, positive=positive, sample_weight=sample_weight, groups=groups
    )
    return complete(fit_cases(layout, cases.canonical(), config), layout, cases, config).rules


def encode(X: Table, y: Any, config: Config, **options: Any) -> tuple[Layout, Cases]:
    """`encode_table`, with the checks that the config calls for."""
    load_plugins(config.plugins)
    options["directed"] = [name for name, direction in config.monotonic_cst.items() if direction]
    layout, cases = encode_table(X, y, **options)
    if config.sensitivity is None:
        return layout, cases
    if layout.positive is None:
        raise InputError(f"a target sensitivity needs two classes, not {len(layout.classes)}")
    if config.folds < 2:
        raise InputError("a target sensitivity is met on held-out predictions, so folds must be at least 2")
    if options.get("positive") is None:
        names = [str(label) for label in layout.classes]
        if (evident := evident_positive(names)) is None:
            raise InputError(
                f"a target sensitivity is for one class: say with `positive` which of {list(layout.classes)}"
            )
        if (positive := layout.classes[names.index(evident)]) != layout.positive:
            options["positive"] = positive
            return encode_table(X, y, **options)
    return layout, cases


def complete(
    fitted: Fitted,
    layout: Layout,
    cases: Cases,
    config: Config,
    *,
    with_folds: bool = False,
    logger: Logger | None = None,
) -> Learned:
    """Run the folds if they are wanted or a threshold needs them, and give the rules their records.

    `logger` follows the first fold.
    """
    folds: list[Fold] = []
    model, held_out = fitted.model, None
    if with_folds or config.sensitivity is not None:
        labels, groups = (
            layout.truth(cases) if layout.classes else None,
            None if cases.groups is None else cases.groups.numpy(),
        )
        held_out = np.empty((cases.size, len(layout.classes or layout.target_names)))
        for training, scored in make_folds(cases.size, config.folds, labels=labels, groups=groups, seed=config.seed):
            if len(scored):
                observers = Observers(logger, held_out=cases.take(scored)) if logger and not folds else None
                own = fit_cases(layout, cases.take(training).canonical(), for_a_fold(config), observers).model
                held_out[scored] = Engine(own).scores(layout, cases.take(scored))
                folds.append(Fold(own, scored))
        if config.sensitivity is not None:
            positive = cases.targets[:, 0].numpy()
            risks, weights = held_out[positive, layout.classes.index(layout.positive)], cases.weights.numpy()[positive]
            model = model.changed(
                threshold=threshold_for(config.sensitivity, risks, weights), sensitivity=config.sensitivity
            )
    model = (without_untrue_rules if model.added else with_records)(model, layout, fitted.cases)
    return Learned(RuleBase(in_reading_order(model)), tuple(folds), held_out)
