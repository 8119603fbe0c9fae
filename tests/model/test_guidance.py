"""Directions, given rules, refits, and a saved model's way into a network or scikit-learn."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.utils.validation import check_is_fitted

from afinn_features.errors import InputError
from afinn_torch import AFINNClassifier, AFINNRegressor, RuleBase

pytestmark = pytest.mark.filterwarnings("ignore::afinn_torch.rules.OutsideTrainingWarning")
STAGES = ["I", "II", "III", "IV"]
SITES = ["arm", "leg or foot", "head, neck", "blank", "not known", None]


def clinic(rows, seed, shift=0.0, smoking=1.2):
    """A table, its true log-odds, and labels. The risk dips at stage III and in old age, as directions forbid."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(20, 90, rows),
            "albumin AND globulin": np.where(random.random(rows) < 0.1, np.nan, random.normal(4, 0.6, rows).round(1)),
            "smoker": random.choice(["no", "yes"], rows),
            "stage": pd.Categorical(random.choice(STAGES, rows), STAGES, ordered=True),
            "site": random.choice(SITES, rows),
            "remark": random.choice(["a", "b"], rows),
        }
    )
    logit = (
        shift
        - 1.5
        - abs(frame.age - 70) / 15
        - 1.5 * (frame.iloc[:, 1].fillna(3) - 4)
        + smoking * (frame.smoker == "yes")
    )
    logit += np.array([0, 1.5, 0.3, 2.5])[frame.stage.cat.codes] + 1.2 * frame.site.isin(SITES[1:4])
    return frame, logit, pd.Series(np.where(random.random(rows) < expit(logit), "ill", "well"), name="outcome")


X, LOGIT, Y = clinic(900, 0)
DIRECTIONS = {"age": 1, "albumin AND globulin": -1, "smoker": 1, "stage": 1}


@pytest.fixture(scope="module")
def rules():
    return AFINNClassifier(positive="ill", sensitivity=0.9).fit(X, Y).rules_


def worst_move(rules, column, direction):
    """The furthest that the output goes against a direction, along a column, for many values of the others."""
    sweeps = {"age": range(-50, 200, 3), "smoker": ["no", "yes"], "stage": STAGES}
    others = clinic(60, 5)[0]
    outputs = [rules.decision_function(others.assign(**{column: v})) for v in sweeps.get(column, np.arange(0, 9, 0.1))]
    return (direction * np.diff(outputs, axis=0)).min()


@pytest.mark.parametrize("family", ["gaussian", "sigmoid", "trapezoidal"])
def test_directions_hold_everywhere_and_through_a_refit(family):
    classifier = AFINNClassifier(family, positive="ill", monotonic_cst=DIRECTIONS).fit(X, Y).rules_
    regressor = AFINNRegressor(family, monotonic_cst=[1, -1, 1, 1, 0, 0]).fit(X, LOGIT).rules_
    other, _, labels = clinic(300, 1, smoking=-2)
    for model in (classifier, regressor, classifier.refit(other, labels, what="all")):
        assert {"age", "stage", "smoker"} <= {spec.name for spec in model.inputs}
        assert min(worst_move(model, *pair) for pair in DIRECTIONS.items()) >= -1e-12


def test_without_directions_the_dips_are_learned(rules):
    assert worst_move(rules, "stage", 1) < -0.2


@pytest.mark.parametrize("task", ["two", "several", "number"])
def test_a_printed_page_reads_back_in_as_the_same_model(task):
    y = {"two": Y, "several": pd.qcut(LOGIT, 3, labels=False), "number": 1000 * LOGIT}[task]
    kind = AFINNRegressor if task == "number" else AFINNClassifier
    first = kind().fit(X, y).rules_
    again = kind(given_rules=str(first), max_rules=len(first)).fit(X, y).rules_
    assert [sentence.claim for sentence in again.sentences] == [sentence.claim for sentence in first.sentences]
    np.testing.assert_allclose(
        again.decision_function(X), first.decision_function(X), atol=1e-4 * (1 + 999 * (task == "number"))
    )


def test_given_rules_are_kept_and_marked_and_the_rest_is_learned():
    given = [
        "IF age above 65 AND smoker is yes THEN +1",
        "# a comment",
        "",
        "if STAGE is at least iv",
        "remark is a THEN -0.25",
    ]
    rules = AFINNClassifier(positive="ill", given_rules=given, max_rules=8).fit(X, Y).rules_
    first, second, third, *learned, _ = rules.sentences
    assert first.claim == "IF age above 65 AND smoker is yes THEN +1.00"
    np.testing.assert_array_equal(rules.fitness(X)[:, 0], (X.age > 65) & (X.smoker == "yes"))
    assert (second.premise, third.rule.then) == ("stage is IV", (-0.25,))
    assert second.rule.then[0] > 1
    assert 0 < len(learned) <= 5
    assert ["given" in str(sentence) for sentence in rules.sentences[:4]] == [True, True, True, False]
    assert "albumin" in " ".join(sentence.premise for sentence in learned)


def test_with_no_room_a_checklist_is_fitted_as_by_logistic_regression():
    given = ["age >= 50 AND age < 80", "smoker = yes", "site is neither arm nor blank", "albumin AND globulin is blank"]
    items = np.c_[X.age.between(50, 79), X.smoker == "yes", (X.site != "arm") & X.site.notna(), X.iloc[:, 1].isna()]
    rules = AFINNClassifier(positive="ill", given_rules=given, max_rules=4).fit(X, Y).rules_
    np.testing.assert_array_equal(rules.fitness(X)[:, :4], items)
    assert rules.model.consequents[:4, 0] == pytest.approx(
        LogisticRegression(C=3).fit(items, Y == "ill").coef_[0], abs=0.07
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"given_rules": ["age above 3", "IF agee above 65"]}, "line 2.*no column 'agee'.*nearest is 'age'"),
        ({"given_rules": ["IF smoker is yess THEN +1"]}, "line 1.*no level 'yess'.*nearest is 'yes'"),
        ({"given_rules": ["IF stage is at least V"]}, "no level 'V'"),
        ({"given_rules": ["IF age is old"]}, "holds numbers"),
        ({"given_rules": ["IF age above 65 THEN lots"]}, "expected points"),
        ({"given_rules": ["IF age above 65 OR smoker is yes"]}, "expected AND, THEN"),
        ({"given_rules": ["IF age above 65 (from 20 to 70)"]}, "midway"),
        ({"given_rules": ["IF age above 1,500"]}, "thousands"),
        ({"given_rules": ["IF age above 65 THEN -1"], "monotonic_cst": {"age": 1}}, "line 1.*direction of 'age'"),
        ({"given_rules": ["age above 1", "age above 2"], "max_rules": 1}, "2 rules are given"),
        ({"monotonic_cst": {"aeg": 1}}, "did you mean 'age'"),
        ({"monotonic_cst": {"site": 1}}, "no order"),
        ({"monotonic_cst": {"age": 1}, "config": "paper"}, "add up"),
        ({"sensitivity": 0.9}, "say with `positive`"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(InputError, match=message):
        AFINNClassifier(**options).fit(X, Y)


def test_refitting_the_base_moves_only_the_base_and_the_threshold(rules):
    other, _, labels = clinic(3000, 2, shift=-1.5)
    new = rules.refit(other, labels, what="base")
    assert [(r.conditions, r.then) for r in new.model.rules] == [(r.conditions, r.then) for r in rules.model.rules]
    assert new.predict_proba(other)[:, 0].mean() == pytest.approx((labels == "ill").mean(), abs=0.002)
    assert new.model.refit.after["brier"] < new.model.refit.before["brier"] - 0.02
    assert (new.predict(other[labels == "ill"]) == "ill").mean() == pytest.approx(0.9, abs=0.02)
    assert new.to_frame()["cases"].tolist() == (new.fitness(other) >= 0.5).sum(0).tolist()


def test_deeper_refits_follow_what_changed(rules):
    other, _, labels = clinic(3000, 3, smoking=-1.2)
    other["age"] += 20
    base, points, whole = (rules.refit(other, labels, what=what) for what in ("base", "points", "all"))
    assert [r.conditions for r in points.model.rules] == [r.conditions for r in rules.model.rules]
    areas = [each.model.refit.after["auc"] for each in (base, points, whole)]
    assert areas[0] + 0.03 < areas[1] < areas[2]
    assert "do not bear it out" in str(base)
    assert "do not bear it out" not in str(points) + str(whole)


@pytest.mark.parametrize("what", ["base", "points", "all"])
@pytest.mark.parametrize("config", [None, "paper"])
def test_a_regression_is_refitted_in_either_recipe(what, config):
    other, logit, _ = clinic(300, 4, shift=3)
    new = AFINNRegressor(config=config).fit(X[:200], LOGIT[:200]).rules_.refit(other, logit, what=what)
    assert new.predict(other).mean() == pytest.approx(logit.mean(), abs=0.05)
    assert new.model.refit.before["r2"] < 0 < new.model.refit.after["r2"]


def test_a_saved_model_becomes_a_network_on_the_same_table_and_comes_back(rules):
    network = rules.to_network(torch.float64)
    np.testing.assert_allclose(network(X).detach(), rules.decision_function(X), atol=1e-9)
    assert str(RuleBase.from_network(network, X, Y)) == str(rules)
    network(network.encode(X)).sum().backward()
    torch.optim.SGD(network.parameters(), 1e-4).step()
    back = RuleBase.from_network(network, X, Y)
    np.testing.assert_allclose(back.decision_function(X), network(X).detach(), atol=1e-9)
    assert back.threshold == rules.threshold


def test_a_loaded_model_is_a_fitted_estimator(rules, tmp_path):
    rules.save(tmp_path / "rules.json")
    loaded = RuleBase.load(tmp_path)
    check_is_fitted(loaded)
    area = roc_auc_score(Y == "ill", loaded.predict_proba(X)[:, 0])
    assert get_scorer("roc_auc")(loaded, X, Y) == pytest.approx(
        roc_auc_score(Y != "ill", loaded.predict_proba(X)[:, 1])
    )
    assert (
        permutation_importance(loaded, X, Y, scoring="roc_auc", n_repeats=1, random_state=0).importances_mean[0] > 0.02
    )
    calibrated = CalibratedClassifierCV(FrozenEstimator(loaded), method="isotonic").fit(X, Y)
    assert roc_auc_score(Y == "ill", calibrated.predict_proba(X)[:, 0]) == pytest.approx(area, abs=0.02)


def test_a_rule_edited_by_hand_loses_its_record(rules, tmp_path):
    rules.save(path := tmp_path / "rules.json")
    content = json.loads(path.read_text())
    content["rules"][0]["then"] = [-3.0]
    path.write_text(json.dumps(content))
    first, second, *_ = RuleBase.load(path).sentences
    assert "cases" not in str(first)
    assert "cases" in str(second)
