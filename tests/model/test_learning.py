"""What the default learner finds, on tables whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.metrics import average_precision_score, roc_auc_score

from afinn_torch import AFINNClassifier, AFINNRegressor
from afinn_torch.training import Config
from rule_reading import printed_rules, total_by_hand

pytestmark = pytest.mark.filterwarnings("ignore::afinn_torch.rules.OutsideTrainingWarning")
X, Y = load_breast_cancer(return_X_y=True, as_frame=True)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def learn(random, columns, labels, merit=roc_auc_score):
    """Beside three noise columns, from half of the rows: the rules, and their merit on the other half."""
    frame = pd.DataFrame(columns | {f"noise{k}": random.normal(size=len(labels)) for k in range(3)})
    model = AFINNClassifier().fit(frame[::2], np.asarray(labels)[::2])
    scores = model.predict_proba(frame[1::2])[:, 1]
    return model.rules_, merit(np.asarray(labels)[1::2], scores)


def strongest(rules):
    return max(rules.sentences[:-1], key=lambda sentence: abs(sentence.rule.then[0]))


def test_a_thin_tail(random):
    x = random.normal(size=10_000)
    assert learn(random, {"x": x}, x > 2.326, merit=average_precision_score)[1] > 0.95


@pytest.mark.parametrize("rows", [1000, 4000])
def test_mostly_zeros_a_far_code_and_nine_powers_of_ten(random, rows):
    zeros = np.where(random.random(rows) < 0.8, 0, random.exponential(20, rows))
    coded = np.where(random.random(rows) < 0.2, -9999, random.uniform(0, 100, rows))
    for x, cut in ((zeros, 30), (coded, 60), (10 ** random.uniform(-4, 5, rows), 0.01)):
        rules, area = learn(random, {"x": x}, x > cut)
        (clause,) = strongest(rules).clauses
        assert area > 0.99
        assert min(clause.low, clause.high, key=abs) == pytest.approx(cut, rel=0.15)


@pytest.mark.parametrize("as_objects", [False, True])
def test_a_blank_is_a_fact(random, as_objects):
    blank = random.random(1600) < 0.2
    x = (
        np.where(blank, None, random.integers(1, 4, 1600))
        if as_objects
        else np.where(blank, np.nan, random.normal(size=1600))
    )
    rules, area = learn(random, {"x": x}, random.random(1600) < np.where(blank, 0.9, 0.1))
    assert strongest(rules).premise == "x is blank"
    assert area == pytest.approx(0.83, abs=0.04)


def test_an_ordered_category_is_as_good_as_its_codes(random):
    codes = random.integers(0, 20, 400)
    labels = random.random(400) < expit((codes - 11) / 2)
    grades = pd.Categorical.from_codes(codes, [f"G{k + 1:02}" for k in range(20)], ordered=True)
    (rules, area), (_, of_codes) = (learn(np.random.default_rng(1), {"grade": x}, labels) for x in (grades, codes))
    assert area == pytest.approx(of_codes)
    assert re.search(r"grade is at (least|most) G\d\d", strongest(rules).premise)


def test_many_levels_that_decide_and_many_that_do_not(random):
    codes = random.integers(0, 400, 8000)
    rules, area = learn(random, {"ward": [f"W{code}" for code in codes]}, random.random(400)[codes] > 0.5)
    assert area > 0.97
    assert "more levels" in str(rules)
    assert len(str(rules)) < 1500 < len(rules.to_text())

    x = random.normal(size=2000)
    rules, _ = learn(
        random, {"x": x, "ward": [f"W{code}" for code in codes[:2000] % 150]}, random.random(2000) < expit(2 * x)
    )
    assert "ward" not in str(rules)
    assert rules.feature_importances_[0] > 0.95


def test_a_target_of_zeros_and_a_heavy_tail_beats_a_constant(random):
    x = random.normal(size=(5000, 4))
    costs, truth = (
        np.where(random.random(5000) < 0.85, 0, random.lognormal(1 + x[:, 0], 1)),
        0.15 * np.exp(1.5 + x[:, 0]),
    )
    assert np.mean((AFINNRegressor().fit(x, costs).predict(x) - truth) ** 2) < 0.7 * truth.var()


def test_shuffled_labels_give_no_rule_and_say_so(random):
    pages = [AFINNClassifier().fit(X[:200], random.permutation(Y[:200])).rules_ for _ in range(10)]
    assert sum(len(rules) == 0 for rules in pages) >= 9
    assert "No rule was found" in (page := str(min(pages, key=len)))
    assert not any(sentence.rule.given for sentence in AFINNClassifier(given_rules=page).fit(X, Y).rules_.sentences)


def patients(random, size):
    noise = {f"noise{k}": random.normal(size=size) for k in range(6)}
    age, bilirubin = random.normal(60, 12, size).round(), random.lognormal(0, 0.6, size).round(1)
    return pd.DataFrame({"age": age, "bilirubin": bilirubin, "smoker": random.integers(2, size=size)} | noise)


def columns_by_rule(rules):
    return sorted(sorted(condition.input for condition in rule.conditions) for rule in rules.model.rules)


def test_noise_columns_stay_off_the_page_of_an_untaught_table(random):
    used = []
    for _ in range(4):
        frame = patients(random, 2000)
        labels = random.random(2000) < expit((frame.age - 60) / 12 + frame.smoker - 0.5)
        used += [name for rule in columns_by_rule(AFINNClassifier().fit(frame, labels).rules_) for name in rule]
    assert sum(name.startswith("noise") for name in used) <= 2


def test_a_planted_rule_comes_back_as_one_rule(random):
    found = []
    for _ in range(4):
        frame = patients(random, 6000)
        labels = random.random(6000) < expit(4 * ((frame.age > 62) & (frame.bilirubin < 1.1)) - 2.2)
        found.append(columns_by_rule(AFINNClassifier().fit(frame, labels).rules_))
    assert found.count([["age", "bilirubin"]]) >= 2


@pytest.mark.parametrize("size", [300, 1200])
def test_one_threshold_is_not_said_twice(random, size):
    for _ in range(3):
        dose = np.where(random.random(size) < 0.8, 0, random.exponential(20, size))
        frame = patients(random, size).assign(dose=dose)
        covered = AFINNClassifier().fit(frame, dose > 30).rules_.fitness(frame)[:, :-1] >= 0.5
        assert np.abs(np.triu(np.atleast_2d(np.corrcoef(covered.T)), 1)).max() < 0.95


def test_a_persons_visits_do_not_teach_each_other(random):
    person = np.repeat(np.arange(40), 8)
    visits = random.normal(size=(40, 6))[person] + random.normal(size=(320, 6)) / 20
    labels = (random.random(40) < 0.5)[person]
    assert len(AFINNClassifier().fit(visits, labels, groups=person).rules_) == 0
    assert len(AFINNClassifier().fit(visits, labels).rules_) > 0


def test_the_teacher_steadies_a_small_table(random, tmp_path):
    inputs = random.normal(size=(1400, 12))
    truth = expit(inputs @ np.linspace(0.3, 0.7, 12))
    labels = random.random(1400) < truth
    (raw := tmp_path / "raw.yaml").write_text(Config(teacher=False).to_yaml())

    def error(config):
        fits = [AFINNClassifier(config=config).fit(inputs[k : k + 200], labels[k : k + 200]) for k in (0, 200)]
        return np.mean([(fit.predict_proba(inputs[400:])[:, 1] - truth[400:]) ** 2 for fit in fits])

    assert error(None) < 0.7 * error(raw)


@pytest.mark.parametrize("kind", [AFINNClassifier, AFINNRegressor])
def test_each_printed_line_is_true_and_the_page_can_be_worked_by_hand(kind):
    frame, y = (X, Y) if kind is AFINNClassifier else load_diabetes(return_X_y=True, as_frame=True)
    frame = frame.drop(columns="sex", errors="ignore")
    rules, scale = kind().fit(frame, y).rules_, 100 if kind is AFINNClassifier else 1
    lines = printed_rules(rules)
    assert len(lines) == len(rules) > 2
    for (_, points, cases, observed), firing in zip(lines, rules.fitness(frame).T, strict=False):
        assert (cases, observed) == ((firing >= 0.5).sum(), pytest.approx(scale * y[firing >= 0.5].mean(), abs=0.51))
        assert points * (y[firing >= 0.5].mean() - y.mean()) > 0
    for clause in (clause for sentence in rules.sentences for clause in sentence.clauses if clause.start is not None):
        column, step = frame[clause.input.name], 10 ** np.floor(np.log10(abs(clause.full - clause.start) / 10.1))
        assert clause.full / step == pytest.approx(round(clause.full / step))  # no more digits than matter
        assert column.min() <= min(clause.start, clause.full) < max(clause.start, clause.full) <= column.max()
    assert np.corrcoef(total_by_hand(rules, frame), rules.decision_function(frame)[:, 0])[0, 1] > 0.99
    assert not re.search("normal|small|large", str(rules))


def test_with_several_classes_every_point_agrees_with_the_cases():
    frame, y = load_wine(return_X_y=True, as_frame=True)
    rules = AFINNClassifier().fit(frame, y).rules_
    for sentence, firing in zip(rules.sentences[:-1], rules.fitness(frame).T, strict=False):
        for k, points in enumerate(sentence.rule.then):
            assert points == 0 or points * ((y[firing >= 0.5] == k).mean() - (y == k).mean()) > 0
            assert (f"class {k} " in sentence.conclusion) == (points != 0)


def test_flags_and_counts_read_as_people_say_them(random):
    flag, count = random.integers(0, 2, 4000), random.poisson(0.6, 4000)
    rules, _ = learn(
        random, {"flag": flag, "count": count}, random.random(4000) < expit(2 * flag + 2 * (count > 0) - 2)
    )
    premises = {sentence.premise for sentence in rules.sentences}
    assert premises & {"flag is 0", "flag is 1"}
    assert premises & {"count is 0", "count is at least 1"}


def test_columns_that_float32_cannot_hold(random):
    x = random.normal(size=600)
    for column in (1.7e18 + 1e9 * x, 1e-30 * x, 1e60 * x):
        assert learn(random, {"x": column}, x > 0.3)[1] > 0.99


def test_two_columns_that_matter_only_together_among_many(random):
    flags = random.integers(0, 2, size=(4000, 150))
    rules = AFINNClassifier().fit(flags, flags[:, 17] != flags[:, 99]).rules_
    assert [spec.name for spec in rules.inputs] == ["x17", "x99"]


def test_the_prior_is_a_ridge_on_the_points(random):
    flag = random.integers(0, 2, size=(2000, 1))
    y = flag[:, 0] + random.normal(size=2000) / 2
    slope = np.polyfit(flag[:, 0], y, 1)[0]
    weak, strong = (
        AFINNRegressor(given_rules=["x0 is 1"], max_rules=1, regularisation=k).fit(flag, y) for k in (1, 5000)
    )
    assert weak.rules_.model.rules[0].then[0] == pytest.approx(slope, abs=0.01)
    assert 0 < strong.rules_.model.rules[0].then[0] < slope / 2
