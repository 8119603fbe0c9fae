"""`afinn evaluate`, from a table on disk to its files."""

import json
import os

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from afinn_features.catalogue import PAPER_NINE
from afinn_features.tables import read_table, write_table
from afinn_torch.cli import main
from afinn_torch.rules import RuleBase
from afinn_torch.training import Config, fit_rules

FEATURES = list(PAPER_NINE[:3])
QUICK = ("--jobs", "1", "--epochs", "4")
SETTINGS = {"features": "paper", "segmenter": "classical"}


def lesions(count, seed, signal=2.0):
    random = np.random.default_rng(seed)
    melanoma = random.permutation(np.arange(count) % 2 == 0)
    table = pd.DataFrame(random.normal(size=(count, 3)) + signal * melanoma[:, None] * [1, 0, 0], columns=FEATURES)
    table.insert(0, "image_id", [f"{number:04}" for number in range(count)])
    table.attrs["extraction"] = SETTINGS
    return table.assign(status="ok", diagnosis=np.where(melanoma, "melanoma", "nevus"))


@pytest.fixture
def evaluate(tmp_path):
    def run(table, *options, code=0):
        write_table(table, tmp_path / "table.csv")
        assert main(["evaluate", str(tmp_path / "table.csv"), "--out", str(tmp_path / "out"), *options]) == code
        if code == 0:
            return json.loads((tmp_path / "out/metrics.json").read_text()), read_table(tmp_path / "out/predictions.csv")

    return run


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    table = lesions(80, seed=1)
    rules = fit_rules(table[FEATURES], table["diagnosis"], Config(epochs=4), positive="melanoma")
    path = tmp_path_factory.mktemp("model") / "rules.json"
    RuleBase(rules.model.changed(threshold=0.2, extraction=SETTINGS)).save(path)
    return str(path)


def test_lesions_photographed_twice_with_a_telltale_column(evaluate, tmp_path):
    once = lesions(60, seed=0, signal=0).assign(lesion_id=range(60))
    table = pd.concat([once, once.assign(image_id="b" + once["image_id"])], ignore_index=True)
    table["dx_type"] = np.where(table["diagnosis"] == "melanoma", "histo", "follow_up")
    metrics, _ = evaluate(table, "--cv", "3", *QUICK)
    assert read_table(tmp_path / "out/folds.csv")["fold"].groupby(table["lesion_id"]).nunique().max() == 1
    assert set(metrics["stability"]["input_shares"]) <= set(FEATURES)
    assert metrics["overall"]["figures"]["rules"]["auc"]["value"] == pytest.approx(0.5, abs=0.2)  # SE 0.075


def test_the_tables_own_split_with_baselines_subgroups_and_misses(evaluate, capsys):
    table = lesions(120, seed=0).assign(split=["train"] * 80 + ["test"] * 40, sex=["f", "m", "f", None] * 30)
    failed = table.index[table["diagnosis"] == "melanoma"][[0, -2, -1]]  # one of them in the training split
    table.loc[failed, ["status", *FEATURES]] = ["no lesion found", np.nan, np.nan, np.nan]
    metrics, predictions = evaluate(table, "--target", "diagnosis", "--cv", "split", "--compare", "--by", "sex", *QUICK)

    assert list(predictions) == ["image_id", "prediction", "p_melanoma", "p_nevus"]
    assert list(predictions["image_id"]) == list(table["image_id"])
    scored = predictions.dropna()
    assert list(scored.index) == [row for row in range(80, 120) if row not in failed]
    truth = table["diagnosis"][scored.index] == "melanoma"
    auc = metrics["overall"]["figures"]["rules"]["auc"]
    assert auc["low"] < auc["value"] == pytest.approx(roc_auc_score(truth, scored["p_melanoma"]))
    assert auc["value"] > 0.8
    found = (scored["prediction"][truth] == "melanoma").sum()
    assert metrics["sensitivity_with_misses"]["value"] == pytest.approx(found / (truth.sum() + 2))
    assert metrics["left_out"] == [{"label": "melanoma", "reason": "not measured: no lesion found", "rows": 2}]
    assert list(metrics["by"]["sex"]) == ["(blank)", "f", "m"]
    printed = capsys.readouterr().out
    for words in ("Nothing was grouped", "calibration slope", "gradient boosting", "count as misses", "By sex"):
        assert words in printed
    assert "specificity at" not in printed
    benefit = metrics["decision_curve"]["models"]["rules"][metrics["decision_curve"]["thresholds"].index(0.5)]
    alarms = (scored["prediction"][~truth] == "melanoma").sum()
    assert benefit["low"] < benefit["value"] == pytest.approx((found - alarms) / len(scored))
    assert metrics["review"]["refits"] == 5
    assert 0 < metrics["review"]["rules"][0]["cases"] < len(scored)

    evaluate(table, *QUICK, code=2)
    assert "already exists" in capsys.readouterr().err


@pytest.mark.parametrize(("options", "words"), [(["--config", "paper"], "81.5%"), (["--sensitivity", "0.9"], "90%")])
def test_specificity_at_a_sensitivity_appears_where_it_is_asked_for(evaluate, capsys, options, words):
    evaluate(lesions(60, seed=0), "--cv", "2", "--folds", "2", "--positive", "melanoma", *options, *QUICK)
    assert f"specificity at {words} sensitivity" in capsys.readouterr().out


def test_folds_keep_the_chosen_device_the_given_rules_and_the_directions(evaluate, tmp_path, monkeypatch):
    settings = {"given_rules": [f"IF {FEATURES[1]} above 0"], "monotonic_cst": {FEATURES[0]: -1}}
    (tmp_path / "config.yaml").write_text(json.dumps(settings | {"trainer": {"devices": [1]}}))
    devices = []

    def on_the_cpu(inputs, target, config, **roles):
        devices.append(config.trainer["devices"])
        return fit_rules(inputs, target, config.changed({"trainer": {}}), **roles)

    monkeypatch.setattr("afinn_torch.evaluation.cross_validation.fit_rules", on_the_cpu)
    options = ("--config", str(tmp_path / "config.yaml"), "--positive", "melanoma", "--cv", "2")
    metrics, _ = evaluate(lesions(120, seed=0), *options, *QUICK)
    assert devices == [[1]] * 3
    assert metrics["stability"]["input_shares"][FEATURES[1]] == 1
    assert metrics["overall"]["figures"]["rules"]["auc"]["value"] < 0.7  # the only signal runs against its direction


def test_the_page_has_the_plots_and_the_review_and_keeps_users_text_as_text(evaluate, tmp_path):
    table = lesions(80, seed=0).drop(columns="status").rename(columns={FEATURES[0]: "<script>size</script>"})
    table.attrs = {}
    table["diagnosis"] = table["diagnosis"].replace({"melanoma": "<b>ill $x$"})
    metrics, _ = evaluate(table, "--target", "diagnosis", "--positive", "<b>ill $x$", "--cv", "2", *QUICK)
    page = (tmp_path / "out/evaluation.html").read_text(encoding="utf-8")
    rule = metrics["review"]["rules"][0]
    for words in ("Decision curve", "calibration slope", "&lt;script&gt;size", f">{rule['comes_back']} of 2<"):
        assert words in page
    assert "<script" not in page
    assert "<b>ill" not in page


def test_several_regression_targets_named_in_a_config_file(evaluate, tmp_path):
    (tmp_path / "config.yaml").write_text("data: {target: [a, b]}")
    x = np.random.default_rng(0).normal(size=80)
    table = pd.DataFrame({"x": x, "a": 2 * x, "b": 100 - x})
    metrics, predictions = evaluate(table, "--config", str(tmp_path / "config.yaml"), "--cv", "2", *QUICK)
    r2 = metrics["overall"]["figures"]["rules"]["r2 of b"]["value"]
    assert r2 == pytest.approx(r2_score(table["b"], predictions["prediction_b"]))
    assert r2 > 0.7


def test_frozen_rules_use_their_stored_threshold(evaluate, model):
    table = lesions(60, seed=2)
    table.loc[:4, "diagnosis"] = ["keratosis"] * 4 + [None]
    table["diagnosis"] = table["diagnosis"].str.upper()
    metrics, predictions = evaluate(table, "--model", model)
    risk = RuleBase.load(model).predict_proba(table)[:, 0]
    np.testing.assert_allclose(predictions["p_melanoma"], risk)
    specificity = metrics["overall"]["figures"]["rules"]["specificity"]["value"]
    assert specificity == pytest.approx((risk[table["diagnosis"] == "NEVUS"] < 0.2).mean())
    assert (metrics["overall"]["rows"], metrics["on_training_rows"]) == (55, False)
    assert evaluate(table, "--model", model, "--positive", "melanoma", "--overwrite")[0]["overall"]["rows"] == 59


def test_frozen_rules_know_their_training_rows(evaluate, model, capsys):
    own = lesions(80, seed=1)
    assert evaluate(own, "--model", model)[0]["on_training_rows"]
    assert "training rows" in capsys.readouterr().out
    others = lesions(20, seed=3).assign(image_id=list("abcdefghijklmnopqrst"), split="test")
    unused = lesions(4, seed=4).assign(image_id=list("wxyz"), split="train", diagnosis="keratosis")
    table = pd.concat([own.assign(split="train"), unused, others])
    metrics, _ = evaluate(table, "--model", model, "--positive", "melanoma", "--overwrite")
    assert (metrics["overall"]["rows"], metrics["on_training_rows"]) == (20, False)


@pytest.mark.parametrize("ordered", [False, True])
def test_frozen_rules_on_categories_alone_know_their_training_rows(evaluate, tmp_path, ordered):
    def graded(seed):
        table = lesions(80, seed)
        grade = pd.cut(table[FEATURES[0]], [-9, 0, 2, 9], labels=["low", "mid", "high"], ordered=ordered)
        return pd.DataFrame({"grade": grade, "ill": table["diagnosis"]})

    own, path = graded(1), str(tmp_path / "rules.json")
    fit_rules(own[["grade"]], own["ill"], Config(epochs=4)).save(path)
    assert evaluate(own, "--model", path)[0]["on_training_rows"]
    metrics, _ = evaluate(graded(2), "--model", path, "--overwrite")
    assert not metrics["on_training_rows"]
    assert metrics["review"]["rules"][0]["cases"] > 0


def test_frozen_rules_refuse_what_they_cannot_score(evaluate, model, capsys, tmp_path):
    table = lesions(20, seed=2)
    evaluate(table, "--model", model, "--compare", code=2)
    evaluate(table.replace({"melanoma": "malignant", "nevus": "benign"}), "--model", model, code=2)
    table.attrs["extraction"] = SETTINGS | {"segmenter": "masks"}
    evaluate(table, "--model", model, code=2)
    errors = capsys.readouterr().err.splitlines()
    for error, words in zip(errors, ("drop --compare", "say with --positive", "other settings"), strict=True):
        assert words in error
    assert not (tmp_path / "out").exists()


def test_folds_on_a_dask_cluster_that_loses_a_worker_give_the_same_predictions(evaluate, tmp_path):
    distributed = pytest.importorskip("distributed")
    table, options = lesions(40, seed=0), ("--cv", "2", "--epochs", "2", "--overwrite")
    _, here = evaluate(table, *options, "--jobs", "1")
    # Each process that fits imports the plugin; the first worker to do so kills itself.
    killed, plugin = tmp_path / "killed", tmp_path / "die_once.py"
    plugin.write_text(
        f"import os, pathlib\nmark = pathlib.Path({str(killed)!r})\n"
        f"if os.getpid() != {os.getpid()} and not mark.exists():\n    mark.touch()\n    os.kill(os.getpid(), 9)\n"
    )
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        _, there = evaluate(table, *options, "--plugin", str(plugin), "--scheduler", cluster.scheduler_address)
    assert killed.exists()
    pd.testing.assert_frame_equal(here, there)
