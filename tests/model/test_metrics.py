"""The figures against scikit-learn's, and their intervals against theory."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from afinn_torch.evaluation import metrics
from afinn_torch.evaluation.intervals import Estimate, resample, with_exact_bound


@given(st.integers(0, 10_000))
def test_binary_figures_with_ties_and_weights(seed):
    random = np.random.default_rng(seed)
    truth = np.r_[True, False, random.random(30) < 0.3]
    score = np.r_[0.9, 0.1, random.integers(8, size=30) / 8]
    weights = np.c_[np.ones((2, 2)), random.integers(3, size=(2, 30))]
    called = score >= 0.5
    figures = metrics.binary_figures(truth, score, called, weights)
    weight = {"sample_weight": weights[1]}
    alarms, found, _ = reference.roc_curve(truth, score, drop_intermediate=False, **weight)
    (cleared, false_alarms), (missed, caught) = reference.confusion_matrix(truth, called, **weight)
    assert {name: values[1] for name, values in figures.items()} == pytest.approx(
        {
            "auc": reference.roc_auc_score(truth, score, **weight),
            "sensitivity": caught / (caught + missed),
            "specificity": cleared / (cleared + false_alarms),
            "specificity_at_paper_sensitivity": 1 - alarms[found >= 0.815].min(),
            "ppv": caught / (caught + false_alarms),
            "npv": cleared / (cleared + missed),
            "balanced_accuracy": (caught / (caught + missed) + cleared / (cleared + false_alarms)) / 2,
            "average_precision": reference.average_precision_score(truth, score, **weight),
            "brier": reference.brier_score_loss(truth, score, **weight),
        }
    )


def test_multiclass_and_regression_figures():
    random = np.random.default_rng(0)
    truth, probability = random.integers(3, size=60), random.dirichlet(np.ones(3), 60)
    called = probability.argmax(1)
    assert metrics.multiclass_figures(truth, probability, called) == pytest.approx(
        {
            "auc": reference.roc_auc_score(truth, probability, multi_class="ovr"),
            "accuracy": reference.accuracy_score(truth, called),
            "balanced_accuracy": reference.balanced_accuracy_score(truth, called),
            "average_precision": reference.average_precision_score(truth, probability),
            "brier": reference.brier_score_loss(truth, probability),
        }
    )
    true, weight = 1e8 + random.normal(size=60), random.random(60)
    predicted = true + random.normal(size=60) / 2
    assert metrics.regression_figures(true, predicted, weight) == pytest.approx(
        {
            "r2": reference.r2_score(true, predicted, sample_weight=weight),
            "rmse": reference.root_mean_squared_error(true, predicted, sample_weight=weight),
            "mae": reference.mean_absolute_error(true, predicted, sample_weight=weight),
        }
    )


@pytest.mark.filterwarnings("error")
def test_what_one_class_cannot_define_is_nan():
    figures = metrics.binary_figures([False, False], [0.2, 0.7], [False, True])
    assert [name for name, value in figures.items() if not np.isnan(value)] == ["specificity", "ppv", "npv", "brier"]
    assert np.isnan(metrics.regression_figures([3, 3], [2, 4])["r2"])


def test_intervals_count_groups_not_rows():
    called = np.arange(400) % 5 > 0

    def width(called, groups):
        def measure(weight):
            return {"share": metrics.sensitivity(np.ones_like(called), called, weight)}

        estimate = resample({"a": measure}, groups)["a"].estimates()["share"]
        return estimate.high - estimate.low

    normal = 2 * 1.96 * np.sqrt(0.8 * 0.2 / 400)
    assert width(called, np.arange(400)) == pytest.approx(normal, rel=0.1)  # 1,000 resamples leave about 4% of noise
    assert width(np.repeat(called, 4), np.repeat(np.arange(400), 4)) == pytest.approx(normal, rel=0.1)


def test_differences_are_paired():
    random = np.random.default_rng(0)
    true = random.normal(size=200)
    error = np.abs(random.normal(size=200))
    measures = {
        name: partial(metrics.regression_figures, true, true + error + shift) for name, shift in [(0, 0), (1, 1)]
    }
    results = resample(measures, np.arange(200))
    assert vars((results[1] - results[0]).estimates()["mae"]) == pytest.approx({"value": 1, "low": 1, "high": 1})


def test_a_perfect_share_is_not_certain():
    expected = stats.binomtest(12, 12).proportion_ci().low
    assert with_exact_bound(Estimate(1, 1, 1), 12).low == pytest.approx(expected)
