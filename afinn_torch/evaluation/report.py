"""What an evaluation hands back, and the files that it is saved as."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afinn_features.files import write_text
from afinn_features.tables import Cohort, write_table
from afinn_torch.evaluation.answers import Answers
from afinn_torch.evaluation.assessment import (
    RULES,
    Findings,
    Stability,
    assess,
    assess_each,
    sensitivity_with_misses,
    stability,
)
from afinn_torch.evaluation.decisions import DecisionCurve, decision_curve
from afinn_torch.evaluation.intervals import Estimate
from afinn_torch.evaluation.review import Review
from afinn_torch.rules.schema import Model

FORMAT_VERSION = 2


@dataclass(frozen=True)
class LeftOut:
    """Rows of one label that were not scored, for one reason."""

    label: str
    reason: str
    rows: int


@dataclass(frozen=True)
class Report:
    """What an evaluation found: the content of metrics.json."""

    protocol: str
    positive: str | None
    at_sensitivity: float | None  # where specificity is read off the ROC curve too, if that was asked for
    overall: Findings
    by: dict[str, dict[str, Findings]]
    left_out: list[LeftOut]
    sensitivity_with_misses: Estimate | None
    stability: Stability
    decision_curve: DecisionCurve | None
    review: Review | None
    notes: list[str]
    on_training_rows: bool = False


@dataclass(frozen=True)
class Evaluation:
    """The report, and for every row of the table its prediction and its fold. Both are blank where it has none."""

    report: Report
    predictions: pd.DataFrame
    scored: Cohort
    answers: Answers  # the rules', for the rows of `scored`
    model: Model | None  # the rules that were reviewed
    folds: pd.DataFrame | None = None

    def save(self, folder: Path, settings: Mapping[str, Any]) -> None:
        """Write predictions.csv, folds.csv and, last, metrics.json with the `settings` that repeat the run."""
        write_table(self.predictions, folder / "predictions.csv")
        if self.folds is not None:
            write_table(self.folds, folder / "folds.csv")
        content = {"format_version": FORMAT_VERSION, **asdict(self.report), "settings": settings}
        write_metrics(folder / "metrics.json", content)


def write_metrics(path: Path, content: Mapping[str, Any]) -> None:
    """Write figures as JSON, with null where one is undefined."""
    write_text(path, json.dumps(_with_nulls(content), indent=1, ensure_ascii=False) + "\n")


def make_report(
    protocol: str,
    scored: Cohort,
    answers: Mapping[str, Answers],
    levels: Mapping[str, "pd.Series[str]"],
    left_out: pd.DataFrame,
    notes: Sequence[str],
    review: Review | None,
    at_sensitivity: float | None,
) -> Report:
    """Gather the findings. `levels` are the `--by` columns, and `left_out` the rows that would have been scored."""
    reasons = left_out.fillna({"label": ""}).groupby(["label", "reason"], as_index=False).size()
    with_misses = curve = None
    if scored.positive is not None:
        code = scored.classes.index(scored.positive)
        risks = {name: own.values[:, code] for name, own in answers.items()}
        curve = decision_curve(scored.truth == code, risks, scored.groups)
        with_misses = sensitivity_with_misses(scored, answers[RULES], int(left_out["positive"].sum()))
    return Report(
        protocol=protocol,
        positive=None if scored.positive is None else str(scored.positive),
        at_sensitivity=at_sensitivity,
        overall=assess(scored, answers, at_sensitivity),
        by={column: assess_each(own, scored, answers, at_sensitivity) for column, own in levels.items()},
        left_out=[LeftOut(*row) for row in reasons.itertuples(index=False)],
        sensitivity_with_misses=with_misses,
        stability=stability(answers[RULES].rules),
        decision_curve=curve,
        review=review,
        notes=list(notes),
    )


def prediction_table(answers: Answers, rows: "pd.Index[int]", cohort: Cohort) -> pd.DataFrame:
    """The columns of `afinn predict`, from answers for these rows of the cohort's table."""
    columns: dict[str, Any]
    if cohort.classes:
        columns = {"prediction": np.array([str(label) for label in cohort.classes], dtype=object)[answers.called]}
        columns |= {f"p_{label}": own for label, own in zip(cohort.classes, answers.values.T, strict=True)}
    elif isinstance(cohort.target, pd.DataFrame):
        columns = {f"prediction_{name}": own for name, own in zip(cohort.target.columns, answers.values.T, strict=True)}
    else:
        columns = {"prediction": answers.values[:, 0]}
    return for_every_row(pd.DataFrame(columns, index=rows), cohort)


def for_every_row(frame: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """A frame of some rows, spread over the whole table in its order, after the ids."""
    return pd.concat([cohort.cases.ids, frame.reindex(cohort.table.index)], axis=1)


def _with_nulls(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_nulls(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
