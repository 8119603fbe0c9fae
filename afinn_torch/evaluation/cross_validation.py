"""Running a learner over folds. It is handed the training rows and the others' inputs, so it cannot peek."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from afinn_features.errors import InputError
from afinn_features.parallel import ALL_CORES, Workers, parallel_map
from afinn_features.tables import Cohort
from afinn_torch.evaluation.answers import Answers, Learner, Sample, rule_answers
from afinn_torch.evaluation.assessment import RULES, subgroups
from afinn_torch.evaluation.folds import Fold, k_folds, leave_one_out, own_split
from afinn_torch.evaluation.report import Evaluation, for_every_row, make_report, prediction_table
from afinn_torch.membership.travelling import with_own_families
from afinn_torch.rules.rulebase import OutsideTrainingWarning
from afinn_torch.training import Config, fit_rules

Scheme = int | Literal["loo", "split"]


def learn_rules(config: Config, training: Sample, inputs: pd.DataFrame) -> Answers:
    """With `config` given, a learner: the fit of `afinn train`, with its scaling, selection and threshold."""
    rules = fit_rules(
        training.inputs,
        training.target,
        config,
        classify=bool(training.classes),
        positive=training.positive,
        groups=training.groups,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OutsideTrainingWarning)  # such rows are part of the honest figure
        return rule_answers(rules, inputs, training.classes)


def cross_validate(
    cohort: Cohort,
    learners: Mapping[str, Learner],
    scheme: Scheme = 5,
    *,
    by: Sequence[str] = (),
    seed: int = 0,
    workers: Workers = ALL_CORES,
) -> Evaluation:
    """Fit and score each learner on the same folds. The one named "rules" comes first, and is reported in full.

    Only "split" touches the table's test rows.
    """
    training = cohort.training_part()
    if scheme == "split":
        folds, protocol = own_split(cohort), "Trained on the training rows, scored on the table's test split"
    else:
        cohort = training
        folds = leave_one_out(cohort, seed) if scheme == "loo" else k_folds(cohort, scheme, seed)
        kind = "Leave-one-out" if scheme == "loo" else f"{scheme}-fold"
        protocol = f"{kind} cross-validation: every row is scored by a fit that never saw its group"
    rows = np.concatenate([fold.scored for fold in folds])
    levels = {column: subgroups(cohort.table, cohort.inputs.index[rows], column) for column in by}

    sample = Sample.of(cohort)
    answers = {name: pooled(answer_folds(learner, sample, folds, workers, name)) for name, learner in learners.items()}
    left_out = cohort.left_out[cohort.left_out["is_test"] == (scheme == "split")]
    scored = sample.take(rows)
    report = make_report(protocol, scored, answers, levels, left_out, training.notes)

    fold_numbers = np.repeat(np.arange(len(folds)) + 1, [len(fold.scored) for fold in folds])
    fold_table = pd.DataFrame({"fold": fold_numbers, "group": scored.groups + 1}, scored.inputs.index, dtype="Int64")
    predictions = prediction_table(answers[RULES], scored, scored.inputs.index, cohort)
    return Evaluation(report, predictions, for_every_row(fold_table, cohort))


def answer_folds(
    learner: Learner, sample: Sample, folds: Sequence[Fold], workers: Workers = ALL_CORES, description: str = ""
) -> Iterator[Answers]:
    """Yield each fold's answers in order, computed in parallel."""
    if sample.classes:
        truth = sample.truth
        for fold in folds:
            if len(np.unique(truth[fold.training_mask(len(truth))])) < 2:
                raise InputError(
                    "a fold would learn from a single class; each class needs rows in at least two separate groups"
                )
    return parallel_map(with_own_families(partial(_answer_fold, learner, sample)), folds, workers, description)


def pooled(answers: Iterable[Answers]) -> Answers:
    """The folds' answers one after another."""
    parts = list(answers)
    return Answers(
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.called for part in parts]),
        tuple(facts for part in parts for facts in part.rules),
    )


def _answer_fold(learner: Learner, sample: Sample, fold: Fold) -> Answers:
    return learner(sample.take(fold.training_mask(len(sample.groups))), sample.inputs.iloc[fold.scored])
