"""The FuzzyLite and ONNX exports, run in outside engines."""

import json
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import torch

from afinn_features.errors import InputError
from afinn_torch import RuleBase
from afinn_torch.data.inputs import CategoryInput
from afinn_torch.membership import MembershipFunction
from afinn_torch.rules.exports.levels import level_numbers
from hand_rules import AWKWARD, SHAPES, TASKS, category, lesions, number, random_rules, random_table, rule

pytestmark = pytest.mark.filterwarnings("ignore::afinn_torch.rules.OutsideTrainingWarning")


class Mixed(MembershipFunction):
    """Uses every operation that exports know and the built-in families do not."""

    name = "test_export_mixed"

    def membership(self, z, shape):
        cosine = (1 + torch.cos(z.clamp(min=-3, max=3))) / 2
        rational = (1 + z**2).sqrt().reciprocal() * (z >= -50) * (z <= 50) * (z > -60)
        falling = 2 * torch.sigmoid(-torch.relu(z).log1p()) * (1 - torch.tanh(z / 9).abs())
        return torch.minimum(torch.maximum(cosine, rational), falling).clamp_max(1)


class Special(MembershipFunction):
    name = "test_export_special"

    def membership(self, z, shape):
        return torch.erfc(z.abs())


def as_numbers(rules, table):
    table = table.copy()
    for spec in rules.inputs:
        if isinstance(spec, CategoryInput):
            codes = table[spec.name].map(
                lambda level, spec=spec: level_numbers(spec).get(level, -7), na_action="ignore"
            )
            table[spec.name] = codes.astype(float)
    return table


def ours(rules, table):
    return rules.predict_proba(table) if rules.classes else rules.decision_function(table)


def in_onnxruntime(content, matrix):
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options)
    dtype = {"tensor(float)": np.float32, "tensor(double)": np.float64}[session.get_inputs()[0].type]
    return session.run(None, {"inputs": np.asarray(matrix, dtype)})


@pytest.fixture
def in_fuzzylite(tmp_path):
    if shutil.which("fuzzylite") is None:
        pytest.skip("the fuzzylite program is not installed")

    def run(rules, table):
        rules.to_fll(tmp_path / "rules.fll")
        np.savetxt(tmp_path / "in.fld", as_numbers(rules, table)[[spec.name for spec in rules.inputs]], "%.17g")
        options = "-i rules.fll -if fll -o out.fld -of fld -d in.fld -decimals 10 -dheader false -dinputs false"
        done = subprocess.run(["fuzzylite", *options.split()], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stdout + done.stderr) == (0, "")
        return np.loadtxt(tmp_path / "out.fld", ndmin=2)[:, -len(rules.classes or rules.model.targets) :]

    return run


MODELS = [
    pytest.param(task, paper, families, seed, id=f"{task}-{'paper' if paper else 'default'}-{name}")
    for seed, (name, families) in enumerate(
        {"gaussian": ["gaussian"], "all": list(SHAPES), "own": [Mixed.name]}.items()
    )
    for task in TASKS
    for paper in (False, True)
]


@pytest.mark.parametrize(("task", "paper", "families", "seed"), MODELS)
def test_onnx_gives_our_answers_and_fitness(task, paper, families, seed):
    rules = random_rules(task, paper, families, seed=seed, n_rules=8)
    table = random_table(rules, 200)
    answers, fitness = in_onnxruntime(rules.to_onnx(), as_numbers(rules, table))
    assert answers.dtype == np.float32
    # Regression values are in the hundreds, which float32 inputs allow only to a relative 1e-4.
    np.testing.assert_allclose(answers, ours(rules, table), atol=1e-4 if rules.classes else 1e-2, rtol=0)
    np.testing.assert_allclose(fitness, rules.fitness(table), atol=1e-4, rtol=0)
    exact, _ = in_onnxruntime(rules.to_onnx(double=True), as_numbers(rules, table))
    np.testing.assert_allclose(exact, ours(rules, table), atol=1e-8, rtol=0)


@pytest.mark.parametrize(("task", "paper", "families", "seed"), MODELS)
def test_fuzzylite_gives_our_answers(in_fuzzylite, task, paper, families, seed):
    rules = random_rules(task, paper, families, seed=seed, n_rules=8)
    table = random_table(rules, 200)
    np.testing.assert_allclose(in_fuzzylite(rules, table), ours(rules, table), atol=1e-4, rtol=0)


def test_awkward_names_run_in_fuzzylite(in_fuzzylite):
    names = ["x", "is", "a b", "a_b", "p_if", "1st\nEngine: no", "色", *AWKWARD]
    rules = random_rules(names=names, classes=("if", "黒色腫", "母斑 # 1"), n_rules=14)
    table = random_table(rules)
    np.testing.assert_allclose(in_fuzzylite(rules, table), ours(rules, table), atol=1e-4, rtol=0)
    assert "description: 腫瘍の直径\n" in rules.to_fll()


def test_onnx_metadata_names_columns_classes_and_levels():
    rules = random_rules(names=AWKWARD, classes=("=1+1", "黒色腫"))
    facts = {entry.key: json.loads(entry.value) for entry in onnx.load_from_string(rules.to_onnx()).metadata_props}
    assert facts["columns"] == ["unused", *reversed(AWKWARD)]
    assert (facts["classes"], facts["positive"], facts["threshold"]) == (["=1+1", "黒色腫"], "=1+1", 0.4)
    assert facts["levels"] == {"max": {"high": 0, "low": 1, "mid": 2}}


def test_levels_that_are_numbers_or_booleans_are_fed_as_they_are():
    inputs = (category("stage", ("10", "2", "3")), category("smoker", ("true",)))
    model = lesions().model.changed(
        inputs=inputs, columns=("stage", "smoker"), rules=(rule(5.0, stage=["2"], smoker=["true"]),)
    )
    table = pd.DataFrame({"stage": [2, 2, 10, 1], "smoker": [True, False, True, True]})
    answers, fitness = in_onnxruntime(RuleBase(model).to_onnx(), table)
    np.testing.assert_allclose(fitness[:, 0], [2 / 3, 0, 0, 0], atol=1e-6)
    np.testing.assert_allclose(answers, RuleBase(model).predict_proba(table), atol=1e-6)
    assert level_numbers(category("code", ("01", "1"))) == {"01": 0, "1": 1}


def test_inputs_too_fine_for_float32_make_a_float64_graph():
    time = number("time", mean=1.7e9, sd=60)
    rules = RuleBase(lesions().model.changed(inputs=(time,), columns=("time",), rules=(rule(5.0, time=(1.7e9, 40)),)))
    table = random_table(rules)
    answers, _ = in_onnxruntime(rules.to_onnx(), table)
    assert answers.dtype == np.float64
    np.testing.assert_allclose(answers, rules.predict_proba(table), atol=1e-8)


def test_a_model_of_otherwise_alone():
    rules = RuleBase(lesions().model.changed(rules=(), inputs=()))
    answers, fitness = in_onnxruntime(rules.to_onnx(), np.zeros((3, 4)))
    np.testing.assert_allclose(answers[:, 1], [1 / (1 + np.e)] * 3, atol=1e-6)
    assert fitness.tolist() == [[1]] * 3
    with pytest.raises(InputError, match="read no input"):
        rules.to_fll()


def test_a_case_that_fails_every_rule_runs_in_onnx_and_is_refused_for_fuzzylite(tmp_path):
    rules = (rule(4.0, size=(13, 2), site=["back"]), rule(-3.0, size=(7, 2), site=["arm"]))
    rules = RuleBase(lesions().model.changed(rules=rules, otherwise=None))
    table = random_table(rules)
    answers, _ = in_onnxruntime(rules.to_onnx(), as_numbers(rules, table))
    np.testing.assert_allclose(answers, rules.predict_proba(table), atol=1e-4)
    with pytest.raises(InputError, match="no 'otherwise'"):
        rules.to_fll(tmp_path / "rules.fll")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("export", [RuleBase.to_fll, RuleBase.to_onnx])
def test_a_family_beyond_plain_arithmetic_is_refused_with_the_reason(export):
    with pytest.raises(InputError, match=r"'test_export_special'.*erfc"):
        export(random_rules(families=[Special.name]))
