"""The figures against scikit-learn's, and their intervals against theory."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression

from afinn_torch import metrics
from afinn_torch.evaluation.intervals import Estimate, resample, with_exact_bound


def without_calibration(figures):
    return {name: value for name, value in figures.items() if not name.startswith("calibration")}


@given(st.integers(0, 10_000))
def test_binary_figures_with_ties_and_weights(seed):
    random = np.random.default_rng(seed)
    truth = np.r_[True, False, random.random(30) < 0.3]
    score = np.r_[0.9, 0.1, random.integers(8, size=30) / 8]
    weights = np.c_[np.ones((2, 2)), random.integers(3, size=(2, 30))]
    called = score >= 0.5
    figures = metrics.binary_figures(truth, score, called, weights, at_sensitivity=0.815)
    weight = {"sample_weight": weights[1]}
    alarms, found, _ = reference.roc_curve(truth, score, drop_intermediate=False, **weight)
    (cleared, false_alarms), (missed, caught) = reference.confusion_matrix(truth, called, **weight)
    assert without_calibration({name: values[1] for name, values in figures.items()}) == pytest.approx(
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
    assert without_calibration(metrics.multiclass_figures(truth, probability, called)) == pytest.approx(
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
            "calibration_slope": np.polyfit(predicted - 1e8, true - 1e8, 1, w=np.sqrt(weight))[0],
            "calibration_intercept": np.average(true - predicted, weights=weight),
        }
    )


@pytest.mark.filterwarnings("error")
def test_what_one_class_cannot_define_is_nan():
    figures = metrics.binary_figures([False, False], [0.2, 0.7], [False, True])
    assert [name for name, value in figures.items() if not np.isnan(value)] == ["specificity", "ppv", "npv", "brier"]
    assert np.isnan(metrics.regression_figures([3, 3], [2, 4])["r2"])


def test_calibration_is_a_logistic_regression_on_the_stated_log_odds():
    random = np.random.default_rng(0)
    logit, weight = random.normal(size=300) * 2, random.integers(1, 4, 300).astype(float)
    truth = random.random(300) < expit(0.6 * logit - 0.7)
    slope = LogisticRegression(C=1e9, tol=1e-9).fit(logit[:, None], truth, weight).coef_.item()
    intercept = brentq(lambda shift: weight @ (expit(logit + shift) - truth), -5, 5)
    figures = metrics.calibration(truth, expit(logit), weight)
    assert figures == pytest.approx({"calibration_slope": slope, "calibration_intercept": intercept}, rel=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("risks", [[0.1, 0.2, 0.8, 0.9], [0.0, 0.0, 1.0, 1.0], [0.3] * 4])
def test_separated_or_level_risks_have_no_calibration_slope(risks):
    assert np.isnan(metrics.calibration([False, False, True, True], risks)["calibration_slope"])


def test_calibration_intervals_cover_the_known_slope_and_intercept():
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        logit = random.normal(size=200) * 1.5 - 1
        measure = partial(metrics.calibration, random.random(200) < expit(logit), expit(logit + 0.5))
        slope, intercept = resample({"": measure}, np.arange(200))[""].estimates().values()
        covered.append([slope.low < 1 < slope.high, intercept.low < -0.5 < intercept.high])
    assert np.mean(covered, 0).min() > 0.88  # three standard errors under 0.95


def test_net_benefit_by_counting():
    truth, risk = [True, True, False, False, False], np.array([0.9, 0.2, 0.5, 0.2, 0.1])
    assert metrics.net_benefit(truth, risk, [0.2, 0.6]) == pytest.approx([2 / 5 - 2 / 5 * 0.2 / 0.8, 1 / 5])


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
