"""From answers to findings: figures with intervals, paired differences, subgroups, misses and the fits' sizes."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_features.tables import Cohort
from afinn_features.tables.cases import as_words, columns_of
from afinn_features.tables.spelling import one_spelling
from afinn_torch.evaluation.answers import Answers, RuleFacts
from afinn_torch.evaluation.intervals import Estimate, Resampled, resample, with_exact_bound
from afinn_torch.metrics import Figure, Floats, named_by_target, task_figures
from afinn_torch.metrics import sensitivity as recall
from afinn_torch.rules.links import decide
from afinn_torch.rules.schema import Model

RULES = "rules"  # the model that the others are compared with
_MOST_SUBGROUPS = 50
_MOST_NUMERIC_LEVELS = 10

Figures = dict[str, Estimate]


@dataclass(frozen=True)
class Findings:
    """Every model's figures on one set of rows. A difference is the rules' figure minus the named model's."""

    rows: int
    groups: int
    class_counts: dict[str, int]
    figures: dict[str, Figures]
    differences: dict[str, Figures]


@dataclass(frozen=True)
class Stability:
    """What the folds' rules read, and their sizes. How often each rule comes back is in the Review."""

    input_shares: dict[str, float]  # the share of folds whose rules use each input, commonest first
    rule_counts: list[int]
    condition_counts: list[int]
    thresholds: list[float]


def assess(scored: Cohort, answers: Mapping[str, Answers], at_sensitivity: float | None = None) -> Findings:
    """Measure models that all answered for the rows of `scored`. The first is the one that the rest are set against."""
    truth, names = scored.truth, list(map(str, pd.DataFrame(scored.target)))
    positive = None if scored.positive is None else scored.classes.index(scored.positive)
    task = _Task(truth, scored.groups, bool(scored.classes), positive, names, at_sensitivity)
    resampled = resample({name: partial(task.measure, own) for name, own in answers.items()}, scored.groups)
    figures = {name: task.estimates(own, resampled[name]) for name, own in answers.items()}
    first, *others = resampled
    return Findings(
        rows=len(truth),
        groups=len(pd.unique(scored.groups)),
        class_counts={str(label): int((truth == code).sum()) for code, label in enumerate(scored.classes)},
        figures=figures,
        differences={name: (resampled[first] - resampled[name]).estimates() for name in others},
    )


def model_estimates(
    model: Model, truth: NDArray[Any], scores: Floats, weight: Floats, groups: NDArray[np.int64]
) -> Figures:
    """One model's figures with their intervals, for weighted rows that it answers at its own threshold."""
    positive = None if model.positive is None else model.classes.index(model.positive)
    names = model.targets if model.classes else model.targets[: scores.shape[1]]
    task = _Task(truth, groups, bool(model.classes), positive, names, model.sensitivity, weight)
    answers = Answers(scores, decide(model, scores))
    return task.estimates(answers, resample({RULES: partial(task.measure, answers)}, groups)[RULES])


def subgroups(table: pd.DataFrame, rows: "pd.Index[int]", column: str) -> "pd.Series[str]":
    """Each row's level of a column, for `--by`. A column of many numbers is cut at its quartiles."""
    values = table[columns_of(table).get(column)].loc[rows]
    if values.dtype.kind in "fiu" and values.nunique() > _MOST_NUMERIC_LEVELS:
        edges = np.unique(values[np.isfinite(values)].quantile([0, 0.25, 0.5, 0.75, 1]))
        names = [f"{k + 1}: {low:.4g} to {high:.4g}" for k, (low, high) in enumerate(itertools.pairwise(edges))]
        values = pd.cut(values, edges.tolist(), labels=names, include_lowest=True)
    levels = one_spelling(as_words(values))[0].fillna("(blank)")
    if levels.nunique() > _MOST_SUBGROUPS:
        raise InputError(f"--by {column}: {levels.nunique():,} levels are too many; the limit is {_MOST_SUBGROUPS}")
    return levels


def assess_each(
    levels: "pd.Series[str]", scored: Cohort, answers: Mapping[str, Answers], at_sensitivity: float | None
) -> dict[str, Findings]:
    """The findings within each level."""
    masks = {level: (levels == level).to_numpy() for level in sorted(levels.unique())}
    return {
        level: assess(scored.take(mask), {name: own.take(mask) for name, own in answers.items()}, at_sensitivity)
        for level, mask in masks.items()
    }


def sensitivity_with_misses(scored: Cohort, answers: Answers, unmeasured: int) -> Estimate:
    """Sensitivity if the positives that could not be measured count as missed."""
    positive = scored.classes.index(scored.positive)
    is_positive = scored.truth == positive
    found = np.r_[answers.called[is_positive] == positive, np.zeros(unmeasured, dtype=bool)]
    if len(found) == 0:
        return Estimate(np.nan, np.nan, np.nan)
    groups = np.r_[scored.groups[is_positive], -1 - np.arange(unmeasured)]
    resampled = resample({RULES: lambda weight: {"": recall(np.ones_like(found), found, weight)}}, groups)
    return with_exact_bound(resampled[RULES].estimates()[""], len(np.unique(groups)))


def stability(fits: Sequence[RuleFacts]) -> Stability:
    """Compare the inputs that each fold's rules use."""
    counts = Counter(name for facts in fits for name in facts.inputs)
    return Stability(
        input_shares={name: count / len(fits) for name, count in counts.most_common()},
        rule_counts=[facts.n_rules for facts in fits],
        condition_counts=[facts.n_conditions for facts in fits],
        thresholds=[facts.threshold for facts in fits if facts.threshold is not None],
    )


@dataclass(frozen=True)
class _Task:
    """The scored rows, as far as the figures need them."""

    truth: NDArray[Any]
    groups: NDArray[np.int64]
    classify: bool
    positive: int | None
    targets: Sequence[str]
    at_sensitivity: float | None
    weight: Floats | None = None

    def measure(self, answers: Answers, drawn: Floats | None) -> dict[str, Figure]:
        weight = self.weight if drawn is None else drawn if self.weight is None else drawn * self.weight
        called = answers.called if self.classify else None
        figures = task_figures(
            self.truth, answers.values, called, weight, positive=self.positive, at_sensitivity=self.at_sensitivity
        )
        return named_by_target(figures, self.targets, " of ")

    def estimates(self, answers: Answers, resampled: Resampled) -> Figures:
        """A figure of two classes that is a share of some groups gets an exact bound where it is 0 or 1."""
        figures = resampled.estimates()
        if self.positive is None:
            return figures
        is_positive, called = self.truth == self.positive, answers.called == self.positive
        among = {"sensitivity": is_positive, "specificity": ~is_positive, "ppv": called, "npv": ~called}
        trials = {share: len(pd.unique(self.groups[rows])) for share, rows in among.items()}
        trials["auc"] = min(trials["sensitivity"], trials["specificity"])  # pairs that share no group
        return figures | {share: with_exact_bound(figures[share], count) for share, count in trials.items()}
