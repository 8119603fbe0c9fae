"""What release 0.1.0 stored gives the same answers for good, and its manual's examples still run.

The files in 0.1.0/ were written by that release, from scikit-learn's tables, generated rows and drawn lesions.
"""

import json
import shutil
import sys
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from afinn_torch import RuleBase
from afinn_torch.cli import main

STORED = Path(__file__).parent / "0.1.0"


@pytest.mark.filterwarnings("ignore::afinn_torch.rules.OutsideTrainingWarning")
@pytest.mark.parametrize("name", ["default", "paper", "regression", "categories", "families"])
def test_a_rule_file_gives_the_same_answers_before_and_after_saving(name, tmp_path):
    expected = json.loads((STORED / name / "expected.json").read_text())
    cases = pd.read_csv(STORED / name / "cases.csv")
    RuleBase.load(STORED / name).save(tmp_path / "rules.json")
    for rules in (RuleBase.load(STORED / name), RuleBase.load(tmp_path)):
        np.testing.assert_allclose(rules.decision_function(cases), expected["outputs"], atol=1e-9)
        np.testing.assert_allclose(rules.fitness(cases), expected["fitness"], atol=1e-9)
        if rules.classes:
            np.testing.assert_allclose(rules.predict_proba(cases), expected["probabilities"], atol=1e-9)
            assert rules.predict(cases).tolist() == expected["answers"]
        stored = json.loads((STORED / name / "rules.json").read_text())["rules"]
        assert [rule.decides for rule in rules.model.rules] == [rule["decides"] for rule in stored]


def test_a_feature_table_is_scored_as_before_and_a_config_trains_on_it(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "photos", tmp_path / "photos"))
    assert main(["predict", "rules.json", "features.parquet", "--out", "now.csv"]) == 0
    then = pd.read_csv("predictions.csv").drop(columns="note")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv")[then.columns], then)
    assert main(["train", "--config", "config.yaml", "--out", "run"]) == 0
    assert 0 < len(RuleBase.load("run")) <= 4


@pytest.mark.parametrize("page", sorted((STORED / "examples").iterdir()), ids=lambda page: page.stem)
def test_the_released_manuals_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", module := types.ModuleType("example"))
    exec(compile(page.read_text(encoding="utf-8"), page.name, "exec"), vars(module))
    assert any(not name.startswith("__") for name in vars(module))
