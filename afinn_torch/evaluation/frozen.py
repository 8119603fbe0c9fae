"""Scoring finished rules on a cohort."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.tables import Cohort, ColumnRoles, make_cohort
from afinn_features.tables.cases import as_words, columns_of, is_image_table
from afinn_features.tables.names import Names, is_id_name, listed
from afinn_features.tables.targets import REST, label_key, labels_present
from afinn_torch.data.inputs import NumberInput
from afinn_torch.data.summary import moments
from afinn_torch.evaluation.answers import rule_answers
from afinn_torch.evaluation.assessment import RULES, subgroups
from afinn_torch.evaluation.report import Evaluation, make_report, prediction_table
from afinn_torch.evaluation.review import review_rules
from afinn_torch.fitting.truth import covered
from afinn_torch.metrics import Floats
from afinn_torch.rules import RuleBase
from afinn_torch.rules.reading import read_table_for

_SAME_MEAN = 1e-6  # in standard deviations: rounding, where another sample would differ by far more


def score_frozen(rules: RuleBase, path: StrPath, roles: ColumnRoles, by: Sequence[str] = ()) -> Evaluation:
    """Score rules as they are, at their stored threshold. The model supplies whatever `roles` leaves open."""
    cohort = cohort_for(rules, path, roles)
    measured = cohort.table.index[cohort.cases.measured]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        answers = rule_answers(rules, cohort.table.loc[measured], rules.classes)
    notes = [*cohort.notes, *(f"Warning: {warning.message}" for warning in caught)]

    protocol, left_out = "Frozen rules, at their stored threshold", cohort.left_out
    learned = ~np.isin(cohort.groups, cohort.test_groups)
    target = str(pd.DataFrame(cohort.target).columns[0])
    on_training_rows = _was_trained_on(rules, cohort.table.loc[cohort.inputs.index[learned]], target)
    if on_training_rows and cohort.is_test.any():
        protocol += ", on the test split alone: the other rows are the ones they were trained on"
        cohort, left_out, on_training_rows = cohort.take(cohort.is_test), left_out[left_out["is_test"]], False
    elif on_training_rows:
        protocol += ", on their own training rows: these figures flatter them"
    elif cohort.split is not None and cohort.split.nunique() > 1:
        by = list(dict.fromkeys([*by, str(cohort.split.name)]))
        notes.append("Warning: every split is scored; figures from training rows of these rules would flatter them")

    subgroup_levels = {column: subgroups(cohort.table, cohort.inputs.index, column) for column in by}
    labelled = answers.take(measured.get_indexer(cohort.inputs.index))
    review, asked = review_rules(rules.model, cohort, seen=on_training_rows), rules.model.sensitivity
    report = make_report(protocol, cohort, {RULES: labelled}, subgroup_levels, left_out, notes, review, asked)
    predictions = prediction_table(answers, measured, cohort)
    return Evaluation(replace(report, on_training_rows=on_training_rows), predictions, cohort, labelled, rules.model)


def cohort_for(rules: RuleBase, path: StrPath, roles: ColumnRoles) -> Cohort:
    """A table read as the rules expect it, with their own class labels. They supply whatever `roles` leaves open."""
    table = read_table_for(rules.model, path, roles.id)
    cohort = make_cohort(table, _model_roles(rules, table, roles))
    return replace(cohort, target=_in_model_terms(rules, cohort), classes=rules.classes, positive=rules.positive)


def _model_roles(rules: RuleBase, table: pd.DataFrame, roles: ColumnRoles) -> ColumnRoles:
    columns = columns_of(table)
    targets = roles.target or rules.model.targets
    if not roles.target and not all(map(columns.find, targets)):
        if not is_image_table(table):
            raise InputError(f"{columns.owner} has no column {listed(targets)}; name the true values with --target")
        targets = ("diagnosis",)
    names = columns.get_all(targets)
    if len(names) != len(rules.model.targets):
        raise InputError(f"the model predicts {listed(rules.model.targets)}; give --target a column for each")
    roles = replace(
        roles,
        target=tuple(names),
        inputs=tuple(spec.name for spec in rules.inputs),
        categories=tuple(
            spec.name for spec in rules.inputs if is_id_name(spec.name) or not isinstance(spec, NumberInput)
        ),
        task="classification" if rules.classes else "regression",
    )
    if rules.positive is None and roles.positive:
        raise InputError("--positive applies only to a model of two classes")
    if not rules.classes:
        return roles

    column, classes = table[names[0]], [str(label) for label in rules.classes]
    if rules.positive is None:
        return replace(roles, classes=roles.classes or tuple(labels_present(column, classes) or classes))
    if roles.positive:
        return roles
    positive = str(rules.positive)
    negative = classes[1 - classes.index(positive)]
    positives = tuple(labels_present(column, [positive, *positive.split(" or ")]))
    if roles.classes or negative == REST:
        return replace(roles, positive=positives or (positive,))
    present = (*positives, *labels_present(column, [negative]))
    if len(present) < 2 and column.nunique() > len(present):
        raise InputError(
            f"the model tells {positive!r} from {negative!r}, but {columns.owner} has "
            f"{listed(column.dropna().unique())}; say with --positive which are positive"
        )
    return replace(roles, positive=positives, classes=present)


def _in_model_terms(rules: RuleBase, cohort: Cohort) -> "pd.Series[Any] | pd.DataFrame":
    """The cohort's target with the model's own class labels."""
    if not rules.classes:
        return cohort.target
    target = pd.DataFrame(cohort.target).iloc[:, 0]
    if rules.positive is not None:
        negative = rules.classes[1 - rules.classes.index(rules.positive)]
        return target.map({label: rules.positive if label == cohort.positive else negative for label in set(target)})
    classes = Names(map(str, rules.classes), "class", "the model", key=label_key)
    by_name = {str(label): label for label in rules.classes}
    return target.map({label: by_name[classes.get(str(label))] for label in set(target)})


def was_fitted_to(rules: RuleBase, rows: pd.DataFrame, weights: Floats | None = None) -> bool:
    """A model holds no ids, but it does hold each number's mean over its training rows, and each added rule's cases."""
    model, inference, weights = rules.model, rules.infer(rows), np.ones(len(rows)) if weights is None else weights
    numbers = {i: spec for i, spec in enumerate(model.inputs) if isinstance(spec, NumberInput)}
    if numbers:
        means = moments(inference.cells, weights)[0]
        return all(abs(means[i] - spec.mean) < _SAME_MEAN * spec.sd for i, spec in numbers.items())
    counts = weights @ covered(torch.from_numpy(inference.fitness)).numpy()
    recorded = [np.nan if rule.cases is None else rule.cases for rule in model.all_rules]
    return bool(model.rules) and np.allclose(counts, recorded, rtol=1e-9)


def _was_trained_on(rules: RuleBase, rows: pd.DataFrame, target: str) -> bool:
    candidates = [rows]
    if rules.classes:  # it may have been trained on only some of the classes that are scored now
        keys = {label_key(str(label)) for label in rules.classes}
        labels = as_words(rows[target])
        candidates.append(rows[labels.isin([label for label in labels.unique() if label_key(label) in keys])])
    return any(was_fitted_to(rules, own) for own in candidates if len(own))
