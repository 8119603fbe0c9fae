"""--increasing, --decreasing, --given-rules and --ordered, and `afinn refit`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from afinn_torch import RuleBase
from afinn_torch.cli import main
from afinn_torch.training import Config

TRAIN = ["train", "--target", "outcome", "--folds", "0", "--epochs", "4"]
ORDER = "grade=low<medium<high"


def patients(count, seed, shift=0.0):
    random = np.random.default_rng(seed)
    age, albumin, grade = random.normal(60, 10, count), random.normal(40, 5, count), random.integers(3, size=count)
    dies = random.random(count) < expit((age - 60) / 6 - (albumin - 40) / 4 + grade - 1 + shift)
    grades = np.array(["low", "medium", "high"])[grade]
    return pd.DataFrame(
        {"Age": age, "albumin, serum": albumin, "grade": grades, "outcome": np.where(dies, "DIE", "LIVE")}
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("knowledge")
    patients(300, 0).to_csv(folder / "t.csv", index=False)
    (folder / "mine.txt").write_text("\ufeff\r\nIF Age above 75 THEN +1\r\n", encoding="utf-8")
    known = ["--increasing", "age,grade", "--decreasing", "albumin, serum", "--given-rules", str(folder / "mine.txt")]
    options = [*known, "--ordered", ORDER, "--positive", "DIE", "--out", str(folder / "run")]
    assert main([*TRAIN, str(folder / "t.csv"), *options]) == 0
    return folder / "run"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_what_is_known_shapes_the_rules_and_stays_in_the_config(run):
    config, rules = Config.load(run / "config.yaml"), RuleBase.load(run)
    assert config.monotonic_cst == {"Age": 1, "grade": 1, "albumin, serum": -1}
    assert [line for line in config.given_rules if line] == ["IF Age above 75 THEN +1"]
    assert config.data["ordered"] == [ORDER]
    assert [rule.then for rule in rules.model.rules if rule.given] == [(1.0,)]
    table = patients(50, 1)
    risks = [rules.predict_proba(table.assign(grade=grade))[:, 0] for grade in ("low", "medium", "high")]
    assert (np.diff(risks, axis=0) >= 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sensitivity", "0.9"], "say with --positive which of DIE and LIVE"),
        (["--increasing", "age"], "say with --positive"),
        (["--increasing", "agee"], "did you mean 'Age'"),
        (["--increasing", "age", "--exclude", "age"], "not an input"),
        (["--increasing", "age", "--decreasing", "A*"], "in both"),
        (["--given-rules", "none.txt"], "none.txt"),
    ],
)
def test_unclear_knowledge_is_refused(run, options, message, capsys):
    assert main([*TRAIN, str(run.parent / "t.csv"), *options]) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_refit_moves_the_base_to_the_new_rate_and_never_sees_the_test_split(run, capsys):
    new = patients(300, 2, shift=-2.0)
    test = patients(100, 3).assign(split="External test", outcome="DIE")
    table = pd.concat([new.assign(split="train"), test])
    table.assign(outcome=table.outcome.str.lower()).to_csv("new.csv", index=False, sep=";", decimal=",")
    assert main(["refit", str(run), "new.csv", "--out", "adapted"]) == 0
    before, after = RuleBase.load(run), RuleBase.load("adapted")
    assert [rule.then for rule in after.model.rules] == [rule.then for rule in before.model.rules]
    assert after.predict_proba(new)[:, 0].mean() == pytest.approx((new.outcome == "DIE").mean(), abs=0.01)
    metrics = json.loads(Path("adapted/metrics.json").read_text())
    assert metrics["rows"] == 300 and metrics["after"]["brier"] < metrics["before"]["brier"]
    assert "held out in 5 folds" in capsys.readouterr().out
    assert {path.name for path in Path("adapted").glob("[!.]*")} == {
        "rules.json",
        "rules.csv",
        "metrics.json",
        "report.html",
    }


def test_refit_never_replaces_its_own_model(run, capsys):
    assert main(["refit", str(run), str(run.parent / "t.csv"), "--out", str(run), "--overwrite"]) == 2
    assert "is an input" in capsys.readouterr().err
