"""A training run and its folder.

Work happens in RUN/unfinished, and moves up only when all of it is there, rules.json last. So a run that is killed
or fails leaves an earlier run whole, and can itself be resumed.
"""

import hashlib
import json
import math
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_only

from afinn_features.errors import InputError
from afinn_features.files import refuse_existing, write_text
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
UNFINISHED = "unfinished"
CHECKPOINT = "last.ckpt"
_FINGERPRINT = "fingerprint"


@dataclass(frozen=True)
class Run:
    """The rules, with their figures under "training_rows" and, if folds were run, "held_out_rows"."""

    rules: RuleBase
    figures: dict[str, dict[str, float | None]]


def is_first_process() -> bool:
    """Under DDP every rank runs the whole command, but only the first prints and writes."""
    return not getattr(rank_zero_only, "rank", 0)


def train_run(cohort: Cohort, config: Config, folder: Path, *, overwrite: bool = False) -> Run | None:
    """Learn rules from all of `cohort` into `folder`, resuming the same run if it was cut short.

    Returns None on DDP ranks other than the first.
    """
    cases = Cases.of(cohort.inputs, cohort.target, classify=cohort.task == "classification")
    positive, canonical = positive_class(cases, cohort.positive, config), cases.canonical()
    work = folder / UNFINISHED
    if is_first_process():
        _open(folder, _fingerprint(canonical, config), overwrite)
    checkpoint = work / CHECKPOINT
    logger = _logger(work, "all-rows")
    observers = Observers(logger, [LatestCheckpoint(checkpoint)], checkpoint if checkpoint.exists() else None)
    fitted = fit_cases(canonical, config, positive, observers)
    if not is_first_process():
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
    _close(folder)
    return Run(rules, figures)


def _logger(work: Path, name: str) -> TensorBoardLogger:
    return TensorBoardLogger(work / "tensorboard", name="", version=name, default_hp_metric=False)


def _fingerprint(cases: Cases, config: Config) -> str:
    """Tells whether a checkpoint belongs to these rows and settings."""
    digest = hashlib.sha256(repr((config.to_yaml(), cases.names, cases.classes, cases.levels)).encode())
    for array in (cases.cells, cases.targets, cases.counts):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _open(folder: Path, fingerprint: str, overwrite: bool) -> None:
    work = folder / UNFINISHED
    if folder.is_file():
        raise InputError(f"{folder} is a file; --out names a folder")
    if (work / _FINGERPRINT).is_file() and (work / _FINGERPRINT).read_text() == fingerprint:
        return
    if (work / CHECKPOINT).exists() and not overwrite:
        raise InputError(f"{folder} holds an unfinished run with other rows or settings; pass --overwrite to drop it")
    if folder.is_dir() and any(entry != work for entry in folder.iterdir()):
        refuse_existing(folder, overwrite)
    shutil.rmtree(work, ignore_errors=True)
    write_text(work / _FINGERPRINT, fingerprint)


def _close(folder: Path) -> None:
    work = folder / UNFINISHED
    shutil.rmtree(folder / "tensorboard", ignore_errors=True)
    for name in ("tensorboard", "config.yaml", "metrics.json", "report.html", "rules.csv", CHECKPOINT, FILE_NAME):
        if (work / name).exists():  # `fast_dev_run` and `logger: false` leave some out
            (work / name).replace(folder / name)
    shutil.rmtree(work)


def _figures(model: Model, cases: Cases, scores: Floats) -> dict[str, float | None]:
    return {
        name if len(model.targets) == 1 else f"{name} {target}": float(value) if math.isfinite(value) else None
        for target, figures in model_figures(model, cases.targets, scores).items()
        for name, value in figures.items()
    }
