"""Folds, baselines and leakage. Nothing learned may see the rows that it is scored on."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from afinn_features.errors import InputError
from afinn_features.parallel import Workers
from afinn_features.tables import ColumnRoles, make_cohort
from afinn_torch.evaluation.answers import Answers, RuleFacts
from afinn_torch.evaluation.assessment import stability
from afinn_torch.evaluation.baselines import baselines
from afinn_torch.evaluation.cross_validation import cross_validate, learn_rules
from afinn_torch.training import Config

HERE = Workers(jobs=1)
FACTS = (RuleFacts((), 0, 0, None),)


def cohort_of(inputs, target, **columns):
    return make_cohort(pd.DataFrame(inputs).add_prefix("x").assign(y=target, **columns), ColumnRoles(target=("y",)))


def auc_of(cohort, learner, scheme=3):
    return cross_validate(cohort, {"rules": learner}, scheme, workers=HERE).report.overall.figures["rules"]["auc"].value


def class_shares(training, inputs):
    """A model that knows nothing but how common each class is."""
    shares = np.bincount(training.truth, minlength=len(training.classes)) / len(training.truth)
    return Answers(np.tile(shares, (len(inputs), 1)), np.full(len(inputs), shares.argmax()), FACTS)


def test_shuffled_labels_on_282_features_score_at_chance():
    random = np.random.default_rng(0)
    cohort = cohort_of(random.normal(size=(150, 282)), random.permutation([0, 1] * 75))
    # The standard error is 0.05; selecting on all rows first scores about 0.8.
    assert auc_of(cohort, partial(learn_rules, Config.load("paper"))) == pytest.approx(0.5, abs=0.13)


def test_copies_under_one_lesion_id_score_at_chance():
    random = np.random.default_rng(0)
    inputs, target = np.tile(random.normal(size=(100, 12)), (4, 1)), np.tile([0, 1], 200)
    learner = partial(learn_rules, Config.load("paper"))
    assert auc_of(cohort_of(inputs, target, lesion_id=np.arange(400) % 100), learner) == pytest.approx(0.5, abs=0.15)
    assert auc_of(cohort_of(inputs, target), learner) > 0.85  # the same rows ungrouped do leak


@pytest.mark.parametrize("patients", [np.arange(60), np.arange(60) // 2])
def test_pooled_leave_one_out_is_not_biased_by_the_class_shares(patients):
    target = np.random.default_rng(0).permutation([0] * 35 + [1] * 25)
    assert auc_of(cohort_of(np.arange(60), target, patient_id=patients), class_shares, "loo") == 0.5


@pytest.mark.parametrize("scheme", [3, "loo", "split"])
def test_no_fit_sees_a_group_that_it_scores_or_a_test_row(scheme):
    patients, split = np.arange(48) // 3, np.where(np.arange(48) >= 38, "test", "train")
    seen = []

    def spy(training, inputs):
        assert not set(patients[training.inputs.index]) & set(patients[inputs.index])
        assert training.inputs.index.max() < 36  # rows 36 and 37 share a patient with the test split
        seen.extend(inputs.index)
        return class_shares(training, inputs)

    cohort = cohort_of(np.zeros(48), [0, 1] * 24, patient_id=patients, split=split)
    predictions = cross_validate(cohort, {"rules": spy}, scheme, workers=HERE).predictions
    expected = list(range(38, 48) if scheme == "split" else range(36))
    assert sorted(seen) == list(predictions.dropna().index) == expected
    assert len(predictions) == 48


def test_a_class_in_a_single_group_is_refused():
    with pytest.raises(InputError, match="single class"):
        auc_of(cohort_of(np.arange(9), [1] + [0] * 8), class_shares)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_baselines_learn_from_numbers_categories_and_blanks(task):
    random = np.random.default_rng(0)
    size, site = random.normal(size=120), random.choice(["arm", "leg", None], 120)
    signal = size + 2 * (site == "arm")
    target = {"binary": signal > 1, "multiclass": np.digitize(signal, [0, 1.5]), "regression": 1000 * signal}[task]
    cohort = cohort_of(np.c_[1e4 * size, np.where(size > 2, np.nan, 0)], target, site=site)
    config = Config(sensitivity=0.9 if task == "binary" else None)
    rules = class_shares if cohort.task == "classification" else partial(learn_rules, Config(epochs=2))
    learners = {"rules": rules, **baselines(config, task != "regression")}
    findings = cross_validate(cohort, learners, 2, workers=HERE).report.overall
    figure = "r2" if task == "regression" else "auc"
    assert len(findings.differences) == 4
    for name, difference in findings.differences.items():
        own = findings.figures[name]
        assert own[figure].value > (0.8 if task == "regression" else 0.9), name
        assert difference[figure].value == findings.figures["rules"][figure].value - own[figure].value
        if task == "binary":
            assert own["sensitivity"].value > 0.7
            assert own["brier"].value < 0.1


def test_a_learner_can_read_no_other_row_from_its_cohort():
    def spy(training, inputs):
        assert len(training.table) == len(training.cases.ids) == len(training.left_out) == 0
        return class_shares(training, inputs)

    auc_of(cohort_of(np.arange(12), [0, 1] * 6), spy)


def test_input_shares_count_folds():
    result = stability([RuleFacts(tuple(names), 1, 1, None) for names in ("ab", "ab", "bc")])
    assert result.input_shares == pytest.approx({"b": 1, "a": 2 / 3, "c": 1 / 3})
