import logging
import pickle
import random
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine, make_classification, make_friedman1
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from afinn_features.errors import InputError
from afinn_torch import AFINNClassifier, AFINNRegressor, RuleBase
from afinn_torch.callbacks import StructureCallback
from afinn_torch.rules import OutsideTrainingWarning

X, CODES = load_breast_cancer(return_X_y=True, as_frame=True)
Y = CODES.map({0: "malignant", 1: "benign"})


@pytest.fixture(scope="module")
def model():
    return AFINNClassifier().fit(X[::2], Y[::2])


def logistic_cases(rows, seed, shift=0.0):
    """Inputs, labels and the true probability of class 1."""
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(rows, 5))
    truth = 1 / (1 + np.exp(-(1.5 * inputs[:, 0] - inputs[:, 1] + shift)))
    return inputs, (rng.random(rows) < truth).astype(int), truth


def test_string_labels_and_unscaled_inputs(model):
    assert model.classes_.tolist() == ["benign", "malignant"]
    assert model.score(X[1::2], Y[1::2]) > 0.93


def test_a_polars_frame_keeps_its_names_and_labels_come_back_as_given(model):
    polars = pytest.importorskip("polars")
    frame = polars.from_pandas(X[::2])
    fitted = AFINNClassifier().fit(frame, polars.Series("target", Y[::2].tolist()))
    assert fitted.rules_ == model.rules_
    np.testing.assert_array_equal(fitted.predict(frame), model.predict(X[::2]))


@pytest.mark.parametrize(("dtype", "kind"), [("Int64", "i"), ("boolean", "b")])
def test_nullable_labels_come_back_as_given(dtype, kind):
    fitted = AFINNClassifier().fit(X[:100], CODES[:100].astype(dtype))
    assert fitted.predict(X).dtype.kind == fitted.rules_.predict(X).dtype.kind == kind


def test_tensors_are_tables_too(model):
    tensor = torch.tensor(X.to_numpy(), requires_grad=True)
    np.testing.assert_array_equal(model.rules_.predict(tensor), model.predict(X))


def test_columns_are_matched_by_name(model):
    shuffled = X[X.columns[::-1]].assign(extra=1)
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(InputError, match=model.rules_.inputs[0].name):
        model.predict(X.drop(columns=model.rules_.inputs[0].name))


def test_far_rows_are_warned_of(model):
    with pytest.warns(OutsideTrainingWarning, match="2 of the rows"):
        model.predict_proba(X[:2] + 100 * X.std())


def test_pickle_clone_and_file_give_the_same_model(model, tmp_path):
    model.rules_.save(tmp_path / "rules.json")
    refit = clone(model).fit(X[::2][::-1], Y[::2][::-1])
    assert refit.rules_ == pickle.loads(pickle.dumps(model)).rules_ == RuleBase.load(tmp_path) == model.rules_
    assert clone(model).set_params(random_state=1).fit(X[::2], Y[::2]).rules_ == model.rules_


def test_a_fit_leaves_no_trace(tmp_path, monkeypatch, capfd):
    def globals_now():
        seeds = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
        return seeds, torch.get_num_threads(), torch.is_grad_enabled(), logging.getLogger("lightning.pytorch").level

    monkeypatch.chdir(tmp_path)
    AFINNClassifier().fit(X[:60], Y[:60])  # imports Lightning, which sets up its logger
    before = globals_now()
    with warnings.catch_warnings(action="error"):
        AFINNClassifier(random_state=3).fit(X, Y).predict(X)
    assert globals_now() == before
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_missing_constant_and_heavy_tailed_columns():
    rng = np.random.default_rng(0)
    messy = (
        (X**3).mask(rng.random(X.shape) < 0.15).assign(constant=7.0, empty=np.nan, clock=1.7e18 + np.arange(569) * 1e3)
    )
    messy.iloc[0, :3] = 1e30
    fitted = AFINNClassifier().fit(messy[::2], Y[::2])
    assert fitted.score(messy[1::2], Y[1::2]) > 0.9
    assert not {"constant", "empty"} & {spec.name for spec in fitted.rules_.inputs}
    assert np.isfinite(fitted.predict_proba(messy[:1] * np.nan)).all()


@pytest.mark.parametrize("config", [None, "paper"])
def test_categories_and_booleans(config):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "site": rng.choice(["torso", "arm", "leg", None], 400),
            "itches": rng.random(400) < 0.5,
            "age": rng.random(400),
        }
    )
    labels = (frame.site == "torso") & frame.itches
    fitted = AFINNClassifier(config=config).fit(frame, labels)
    assert fitted.score(frame, labels) == 1
    assert "site is torso" in str(fitted.rules_)
    assert fitted.predict(pd.DataFrame({"site": ["TORSO"], "itches": ["True"], "age": 0.5})).tolist() == [True]
    with pytest.warns(OutsideTrainingWarning):
        assert np.isfinite(fitted.predict_proba(frame[:1].assign(site="scalp"))).all()


def test_finds_an_interaction_among_hundreds_of_columns():
    inputs = np.random.default_rng(0).normal(size=(1500, 600))
    labels = (inputs[:, 17] > 0.3) & (inputs[:, 555] < 0)
    fitted = AFINNClassifier().fit(inputs[:1000], labels[:1000])
    assert fitted.score(inputs[1000:], labels[1000:]) > 0.96
    assert set(np.argsort(fitted.feature_importances_)[-2:]) == {17, 555}


def test_finds_exclusive_or():
    inputs = np.random.default_rng(0).normal(size=(1200, 8))
    labels = inputs[:, 2] * inputs[:, 5] > 0
    assert AFINNClassifier().fit(inputs[:800], labels[:800]).score(inputs[800:], labels[800:]) > 0.93


@pytest.mark.parametrize(("max_rules", "max_conditions"), [(1, 1), (3, 2)])
def test_limits_are_hard(max_rules, max_conditions):
    rules = AFINNClassifier(max_rules=max_rules, max_conditions=max_conditions).fit(*load_wine(return_X_y=True)).rules_
    assert len(rules) == max_rules
    assert max(len(rule.conditions) for rule in rules.model.rules) <= max_conditions


def test_a_generous_budget_does_no_harm():
    """Many rules edited at once can undo each other's work."""
    inputs, labels = make_classification(8000, 30, n_informative=12, n_redundant=0, random_state=0)
    usual, generous = (AFINNClassifier(max_rules=n).fit(inputs[:5000], labels[:5000]) for n in (12, 100))
    assert generous.score(inputs[5000:], labels[5000:]) > usual.score(inputs[5000:], labels[5000:]) - 0.01


def test_text_in_a_table_without_column_names():
    cells = np.array([[i % 7, "uv"[i % 2]] for i in range(60)], dtype=object)
    for table in (cells, pd.DataFrame(cells)):
        assert AFINNClassifier().fit(table, np.arange(60) % 2).score(table, np.arange(60) % 2) == 1


def test_the_callers_torch_modes_change_nothing(model):
    torch.set_default_dtype(torch.float64)
    try:
        with torch.autocast("cpu"), torch.inference_mode():
            assert clone(model).fit(X[::2], Y[::2]).rules_ == model.rules_
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_stored_means_are_of_every_row_in_a_long_table(monkeypatch):
    monkeypatch.setattr("afinn_torch.data.summary._DESCRIBED_ROWS", 50)
    inputs = AFINNClassifier().fit(X, Y).rules_.inputs
    assert [spec.mean for spec in inputs] == pytest.approx([X[spec.name].mean() for spec in inputs])


def test_the_threshold_is_set_with_the_users_structure_callbacks():
    class DropAll(StructureCallback):
        def edit(self, network, sample, step):
            network.remove_rules(range(network.n_rules))

    fitted = AFINNClassifier(sensitivity=0.5, callbacks=[DropAll(times=[0.6])]).fit(X, Y)
    assert fitted.rules_.threshold == pytest.approx((Y == "malignant").mean(), abs=0.05)


def test_no_limit_on_conditions():
    inputs = np.random.default_rng(0).integers(0, 2, size=(3000, 8))
    rules = AFINNClassifier(max_conditions=None, max_rules=1).fit(inputs, inputs[:, :6].all(1)).rules_
    assert rules.n_conditions == 6


def test_probabilities_are_near_the_true_ones():
    inputs, labels, truth = logistic_cases(6000, 0, shift=-1.5)
    found = AFINNClassifier().fit(inputs[:3000], labels[:3000]).predict_proba(inputs[3000:])[:, 1]
    assert np.abs(found - truth[3000:]).mean() < 0.04
    assert found.mean() == pytest.approx(truth[3000:].mean(), abs=0.015)


def test_class_and_sample_weights_move_the_odds_by_their_ratio():
    inputs, labels, truth = logistic_cases(3000, 1)
    expected = (3 * truth / (3 * truth + 1 - truth)).mean()
    by_class = AFINNClassifier(class_weight={1: 3}).fit(inputs, labels)
    by_row = AFINNClassifier().fit(inputs, labels, sample_weight=np.where(labels, 0.003, 0.001))
    for fitted in (by_class, by_row):
        assert fitted.predict_proba(inputs)[:, 1].mean() == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("positive", [0, 1])
def test_threshold_reaches_the_sensitivity_on_new_rows(positive):
    inputs, labels, _ = logistic_cases(5000, 2, shift=-1)
    doubled, groups = np.repeat(inputs[:700], 2, axis=0), np.repeat(np.arange(700), 2)
    fitted = AFINNClassifier(sensitivity=0.9, positive=positive).fit(doubled, np.repeat(labels[:700], 2), groups=groups)
    new = inputs[700:][labels[700:] == positive]
    assert (fitted.predict(new) == positive).mean() == pytest.approx(0.9, abs=0.05)
    np.testing.assert_array_equal(fitted.rules_.predict(new), fitted.predict(new))


def test_regression_on_several_outputs_in_their_own_units():
    inputs, first = make_friedman1(900, noise=0.5, random_state=0)
    targets = pd.DataFrame({"yield": 1e6 + 1e3 * first, "dose": 1e-4 * inputs[:, 3]})
    fitted = AFINNRegressor().fit(inputs[:600], targets[:600])
    assert fitted.score(inputs[600:], targets[600:]) > 0.85
    assert "THEN yield " in str(fitted.rules_)


def test_nothing_to_learn_gives_only_the_base():
    fitted = AFINNClassifier().fit(np.ones((40, 2)), np.arange(40) < 10)
    assert len(fitted.rules_) == 0
    assert fitted.predict_proba(np.ones((1, 2)))[0] == pytest.approx([0.75, 0.25], abs=0.02)


def test_pipeline_and_grid_search():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), AFINNClassifier()), {"afinnclassifier__max_rules": [1, 6]}, cv=2
    )
    assert search.fit(*load_wine(return_X_y=True)).best_params_ == {"afinnclassifier__max_rules": 6}


@pytest.mark.parametrize(
    ("estimator", "inputs", "labels", "message"),
    [
        (AFINNClassifier(), X, Y.where(Y == "benign"), "target is missing"),
        (AFINNClassifier(), X, ["benign"] * 569, "one class"),
        (AFINNClassifier(), X.assign(bad=np.inf), Y, "'bad' has an infinity"),
        (AFINNClassifier(), X.assign(bad=[*map(str, range(568)), "n/a"]), Y, "'bad'.*'n/a'"),
        (AFINNClassifier(), X.assign(day=pd.Timestamp("2020-01-01")), Y, "'day'"),
        (AFINNClassifier(max_rules=0), X, Y, "max_rules is 0"),
        (AFINNClassifier("gausian"), X, Y, "unknown membership family"),
        (AFINNClassifier({"mean radios": "bell"}), X, Y, "did you mean 'mean radius'"),
        (AFINNClassifier(class_weight={"cancer": 2}), X, Y, "class_weight"),
        (AFINNClassifier(positive="cancer"), X, Y, "positive class"),
        (AFINNClassifier(config="paper"), X * 0, Y, "constant"),
        (AFINNRegressor(), X, Y, "must hold numbers"),
    ],
)
def test_bad_input_is_named(estimator, inputs, labels, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(inputs, labels)
