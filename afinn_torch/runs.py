"""A training run: the fit, its folds, and the files that describe it."""

import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from lightning.pytorch.loggers import TensorBoardLogger

from afinn_features.files import write_text
from afinn_features.tables import Cohort
from afinn_torch.evaluation.cross_validation import asked_sensitivity
from afinn_torch.evaluation.report import write_metrics
from afinn_torch.evaluation.review import Refitted, review_rules
from afinn_torch.reports import write_report
from afinn_torch.rules import RuleBase
from afinn_torch.rules.file import FILE_NAME
from afinn_torch.rules.inference import Engine
from afinn_torch.rules.performance import flat_figures
from afinn_torch.training import Config
from afinn_torch.training.checkpoints import LatestCheckpoint
from afinn_torch.training.fit import Observers, fit_cases
from afinn_torch.training.learning import complete, encode

METRICS_VERSION = 2
CHECKPOINT = "last.ckpt"


@dataclass(frozen=True)
class Run:
    """The rules, with their figures under "training_rows" and, if folds were run, "held_out_rows"."""

    rules: RuleBase
    figures: dict[str, dict[str, float | None]]


def train_run(cohort: Cohort, config: Config, work: Path, *, is_first_process: bool = True) -> Run | None:
    """Learn rules from all of `cohort` and write the run's files into `work`, resuming from a checkpoint there.

    Returns None on DDP ranks other than the first.
    """
    roles = {"classify": cohort.task == "classification", "positive": cohort.positive, "groups": cohort.groups}
    layout, cases = encode(cohort.inputs, cohort.target, config, **roles)
    checkpoint = work / CHECKPOINT
    logger = _logger(work, "all-rows")
    observers = Observers(logger, [LatestCheckpoint(checkpoint)], checkpoint if checkpoint.exists() else None)
    fitted = fit_cases(layout, cases.canonical(), config, observers)
    if not is_first_process:
        return None

    shutil.rmtree(work / "tensorboard" / "first-fold", ignore_errors=True)
    with_folds = 2 <= config.folds <= len(np.unique(cohort.groups))
    learned = complete(fitted, layout, cases, config, with_folds=with_folds, logger=_logger(work, "first-fold"))
    model, held_out = learned.rules.model.changed(extraction=cohort.extraction), learned.held_out
    rules, scores = RuleBase(model), {"training_rows": Engine(model).scores(layout, cases), "held_out_rows": held_out}
    figures = {
        rows: flat_figures(model, layout.truth(cases), own, at_sensitivity=asked_sensitivity(config))
        for rows, own in scores.items()
        if own is not None
    }
    review = review_rules(model, cohort, [Refitted(fold.model, fold.scored) for fold in learned.folds], seen=True)

    sizes = {"rows": cases.size, "rules": len(rules), "conditions": rules.n_conditions}
    metrics = {"format_version": METRICS_VERSION, **sizes, "folds": 0 if held_out is None else config.folds, **figures}
    write_metrics(work / "metrics.json", metrics | {"review": asdict(review)})
    write_text(work / "config.yaml", config.to_yaml())
    rules.to_csv(work / "rules.csv")
    report = work / "report.html"
    write_report(
        report,
        rules,
        cohort.inputs,
        cohort.target,
        history=fitted.history,
        held_out=held_out,
        notes=cohort.notes,
        groups=cohort.groups,
        review=review,
    )
    rules.save(work / FILE_NAME)
    return Run(rules, figures)


def _logger(work: Path, name: str) -> TensorBoardLogger:
    return TensorBoardLogger(work / "tensorboard", name="", version=name, default_hp_metric=False)
