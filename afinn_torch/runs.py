"""A training run: the fit, its folds, and the files that describe it."""

import json
import math
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lightning.pytorch.loggers import TensorBoardLogger

from afinn_features.files import write_text
from afinn_features.tables import Cohort
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Floats
from afinn_torch.evaluation.figures import model_figures
from afinn_torch.reports import write_report
from afinn_torch.rules import RuleBase
from afinn_torch.rules.building import scores_for, with_records
from afinn_torch.rules.file import FILE_NAME
from afinn_torch.rules.schema import Model
from afinn_torch.training import Config
from afinn_torch.training.checkpoints import LatestCheckpoint
from afinn_torch.training.fit import Observers, fit_cases, positive_class
from afinn_torch.training.held_out import held_out_scores, with_threshold

METRICS_VERSION = 1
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
    cases = Cases.of(cohort.inputs, cohort.target, classify=cohort.task == "classification")
    positive, canonical = positive_class(cases, cohort.positive, config), cases.canonical()
    checkpoint = work / CHECKPOINT
    logger = _logger(work, "all-rows")
    observers = Observers(logger, [LatestCheckpoint(checkpoint)], checkpoint if checkpoint.exists() else None)
    fitted = fit_cases(canonical, config, positive, observers)
    if not is_first_process:
        return None

    model, held_out = fitted.model.changed(extraction=cohort.extraction), None
    if config.sensitivity is not None or 2 <= config.folds <= len(np.unique(cohort.groups)):
        shutil.rmtree(work / "tensorboard" / "first-fold", ignore_errors=True)
        held_out = held_out_scores(cases, cohort.groups, config, positive, _logger(work, "first-fold"))
        if config.sensitivity is not None:
            model = with_threshold(model, cases, held_out, config.sensitivity)
    rules = RuleBase(with_records(model, canonical))
    figures = {"training_rows": _figures(model, cases, scores_for(model, cases))}
    if held_out is not None:
        figures["held_out_rows"] = _figures(model, cases, held_out)

    sizes = {"rows": len(cases), "rules": len(rules), "conditions": rules.n_conditions}
    metrics = {"format_version": METRICS_VERSION, **sizes, "folds": 0 if held_out is None else config.folds, **figures}
    write_text(work / "metrics.json", json.dumps(metrics, indent=1, ensure_ascii=False) + "\n")
    write_text(work / "config.yaml", config.to_yaml())
    rules.to_csv(work / "rules.csv")
    report = work / "report.html"
    write_report(
        report, rules, cohort.inputs, cohort.target, history=fitted.history, held_out=held_out, notes=cohort.notes
    )
    rules.save(work / FILE_NAME)
    return Run(rules, figures)


def _logger(work: Path, name: str) -> TensorBoardLogger:
    return TensorBoardLogger(work / "tensorboard", name="", version=name, default_hp_metric=False)


def _figures(model: Model, cases: Cases, scores: Floats) -> dict[str, float | None]:
    return {
        name if len(model.targets) == 1 else f"{name} {target}": float(value) if math.isfinite(value) else None
        for target, figures in model_figures(model, cases.targets, scores).items()
        for name, value in figures.items()
    }
