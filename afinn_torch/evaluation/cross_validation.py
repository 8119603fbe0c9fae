"""Running a learner over folds. It is handed the training rows and the others' inputs, so it cannot peek."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_features.parallel import ALL_CORES, Workers, parallel_map
from afinn_features.tables import Cohort
from afinn_torch.evaluation.answers import Answers, Learner, rule_answers
from afinn_torch.evaluation.assessment import RULES, subgroups
from afinn_torch.evaluation.folds import Fold, k_folds, leave_one_out, own_split
from afinn_torch.evaluation.report import Evaluation, for_every_row, make_report, prediction_table
from afinn_torch.evaluation.review import Refitted, Review, review_rules
from afinn_torch.membership.travelling import with_own_families
from afinn_torch.metrics import PAPER_SENSITIVITY
from afinn_torch.rules.rulebase import OutsideTrainingWarning
from afinn_torch.rules.schema import Model
from afinn_torch.training import Config, fit_rules
from afinn_torch.training.trainer import for_a_fold

Scheme = int | Literal["loo", "split"]

_REFITS = 5  # where the scheme's own folds are a single one, or so many that they are nearly the same fit
_MOST_REFITS = 20
# As rows fitted in the same time: the least that a fit takes, and what a new worker spends on its imports.
_QUICKEST_FIT, _WORKER_START = 2000, 25_000


def asked_sensitivity(config: Config) -> float | None:
    """The sensitivity at which specificity is reported too: the user's, or with the paper's recipe the paper's."""
    return config.sensitivity or (PAPER_SENSITIVITY if config.recipe == "paper" else None)


def learn_rules(config: Config, training: Cohort, inputs: pd.DataFrame) -> Answers:
    """With `config` given, a learner: the fit of `afinn train`, with its scaling, selection and threshold."""
    rules = fit_rules(
        training.inputs,
        training.target,
        for_a_fold(config),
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
    at_sensitivity: float | None = None,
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

    answers = {name: pooled(answer_folds(learner, cohort, folds, workers, name)) for name, learner in learners.items()}
    scored, model, review = cohort.take(rows), None, None
    if answers[RULES].models or (answers[RULES].rules and len(folds) > _MOST_REFITS):
        model, review = _reviewed(learners[RULES], cohort, folds, answers[RULES].models, seed, workers)
    left_out = cohort.left_out[cohort.left_out["is_test"] == (scheme == "split")]
    report = make_report(protocol, scored, answers, levels, left_out, training.notes, review, at_sensitivity)

    fold_numbers = np.repeat(np.arange(len(folds)) + 1, [len(fold.scored) for fold in folds])
    fold_table = pd.DataFrame({"fold": fold_numbers, "group": scored.groups + 1}, scored.inputs.index, dtype="Int64")
    predictions = prediction_table(answers[RULES], scored.inputs.index, cohort)
    return Evaluation(report, predictions, scored, answers[RULES], model, for_every_row(fold_table, cohort))


def _reviewed(
    learner: Learner, cohort: Cohort, folds: Sequence[Fold], models: Sequence[Model], seed: int, workers: Workers
) -> tuple[Model | None, Review | None]:
    """The page that all the training rows give, and its review."""

    def fits(rows: Cohort, folds: Sequence[Fold]) -> tuple[Model, ...]:
        return tuple(model for own in answer_folds(learner, rows, folds, workers, "refits") for model in own.models)

    is_split = len(folds) == 1
    if not (pages := models if is_split else fits(cohort, [Fold(np.zeros(0, dtype=np.intp))])):
        return None, None
    training = cohort.take(folds[0].training_mask(len(cohort))) if is_split else cohort
    if is_split or not models:
        count = min(_REFITS, len(np.unique(training.groups)))
        own = k_folds(training, count, seed) if count > 1 else []
        own = [fold for fold in own if not training.classes or _has_two_classes(training.truth, fold)]
        models = fits(training, own)
    else:
        own = list(folds)
    refits = [Refitted(model, fold.scored) for model, fold in zip(models, own, strict=True)]
    reviewed = cohort.take(folds[0].scored) if is_split else cohort
    return pages[0], review_rules(pages[0], reviewed, refits, seen=not is_split)


def answer_folds(
    learner: Learner, cohort: Cohort, folds: Sequence[Fold], workers: Workers = ALL_CORES, description: str = ""
) -> Iterator[Answers]:
    """Yield each fold's answers in order, computed in parallel."""
    truth = cohort.truth
    if cohort.classes and not all(_has_two_classes(truth, fold) for fold in folds):
        raise InputError(
            "a fold would learn from a single class; each class needs rows in at least two separate groups"
        )
    if workers == ALL_CORES and len(folds) * max(len(cohort), _QUICKEST_FIT) <= _WORKER_START:
        workers = Workers(1)
    answer = partial(_answer_fold, learner, cohort.without_table(), len(folds) <= _MOST_REFITS)
    return parallel_map(with_own_families(answer), folds, workers, description)


def pooled(answers: Iterable[Answers]) -> Answers:
    """The folds' answers one after another."""
    parts = list(answers)
    return Answers(
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.called for part in parts]),
        tuple(facts for part in parts for facts in part.rules),
        tuple(model for part in parts for model in part.models),
    )


def _has_two_classes(truth: NDArray[np.intp], fold: Fold) -> bool:
    return len(np.unique(truth[fold.training_mask(len(truth))])) > 1


def _answer_fold(learner: Learner, cohort: Cohort, with_model: bool, fold: Fold) -> Answers:
    answers = learner(cohort.take(fold.training_mask(len(cohort))), cohort.inputs.iloc[fold.scored])
    return answers if with_model else replace(answers, models=())
