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
from afinn_torch.membership import MembershipFunction
from afinn_torch.rules.exports.levels import level_numbers
from afinn_torch.rules.exports.onnx import needs_float64
from hand_rules import (
    AWKWARD,
    SHAPES,
    TASKS,
    added_rule,
    category,
    hearts,
    lesions,
    number,
    plain_number,
    random_added,
    random_rules,
    random_table,
    rule,
)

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
        return torch.special.i0e(z)


def as_numbers(rules, table):
    table = table.copy()
    for spec in rules.inputs:
        if spec.levels:
            codes = table[spec.name].map(level_numbers(spec) | {"new": -7})
            table[spec.name] = codes.astype(float)
    return table


def ours(rules, table):
    return rules.predict_proba(table) if rules.classes else rules.decision_function(table)


def in_onnxruntime(content, matrix):
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session = onnxruntime.InferenceSession(content, options)
    dtype = {"tensor(float)": np.float32, "tensor(double)": np.float64}[session.get_inputs()[0].type]
    return session.run(None, {"inputs": np.asarray(matrix, dtype)})


def in_fuzzylite(rules, table, folder):
    if shutil.which("fuzzylite") is None:
        pytest.skip("the fuzzylite program is not installed")
    rules.to_fll(folder / "rules.fll")
    np.savetxt(folder / "in.fld", table, "%.17g")
    options = "-i rules.fll -if fll -o out.fld -of fld -d in.fld -decimals 10 -dheader false -dinputs false"
    done = subprocess.run(["fuzzylite", *options.split()], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    return np.loadtxt(folder / "out.fld", ndmin=2)


def in_pyfuzzylite(rules, table, folder):
    reason = "pyfuzzylite pins an old numpy, so it is not declared: pip install --no-deps pyfuzzylite"
    engine = pytest.importorskip("fuzzylite", reason=reason).FllImporter().from_string(rules.to_fll())
    engine.input_values = table.to_numpy()
    with np.errstate(all="ignore"):
        engine.process()
    return engine.output_values


@pytest.fixture(params=[in_fuzzylite, in_pyfuzzylite])
def from_fll(request, tmp_path):
    def run(rules, table):
        outputs = request.param(rules, as_numbers(rules, table)[[spec.name for spec in rules.inputs]], tmp_path)
        return outputs[:, -len(rules.classes or rules.model.targets) :]

    return run


FAMILIES = {"gaussian": ["gaussian"], "all": list(SHAPES), "own": [Mixed.name]}


def model_of(form, task, families, seed):
    if form == "added":
        return random_added(task, families, seed=seed, n_rules=20)
    return random_rules(task, form == "paper", families, seed=seed, n_rules=8)


@pytest.mark.parametrize(
    ("form", "task", "families", "double"),
    [  # an export takes seconds, so each of these stands for several
        ("added", "multiclass", ["bell", "sigmoid", "trapezoidal", "two_sided_gaussian"], False),
        ("averaged", "regression", ["gaussian", "triangular"], True),
        ("paper", "binary", ["gaussian", Mixed.name], True),
    ],
)
def test_onnx_gives_our_answers_and_fitness(form, task, families, double):
    rules = model_of(form, task, families, seed=int(double))
    table, content = random_table(rules, 5_000), rules.to_onnx(double=double)
    tolerance = 1e-6 if double else 1e-4  # the exporter takes constants in a family's code to float32
    for part in (table, table[:1]):
        answers, fitness = in_onnxruntime(content, as_numbers(rules, part))
        assert answers.dtype == (np.float64 if double else np.float32)
        np.testing.assert_allclose(answers, ours(rules, part), atol=tolerance, rtol=0)
        np.testing.assert_allclose(fitness, rules.fitness(part), atol=tolerance, rtol=0)
    assert b".py" not in content
    assert not {"CastLike", "ScatterND"} & {node.op_type for node in onnx.load_from_string(content).graph.node}


@pytest.mark.parametrize("form", ["added", "averaged", "paper"])
@pytest.mark.parametrize(("task", "families"), list(zip(TASKS, ["all", "own", "gaussian"], strict=True)))
def test_fll_gives_our_answers(from_fll, form, task, families):
    rules = model_of(form, task, FAMILIES[families], seed=list(FAMILIES).index(families))
    table = random_table(rules, 200)
    # fuzzylite skips a rule that fires below 1e-6, and regression's points are in the hundreds.
    tolerance = 1e-3 if (form, task) == ("added", "regression") else 1e-4
    np.testing.assert_allclose(from_fll(rules, table), ours(rules, table), atol=tolerance, rtol=0)


def test_awkward_names_run_in_fuzzylite(from_fll):
    names = ["x", "is", "a b", "a_b", "p_if", "base", "pi", "rule_1", "1st\nEngine: no", "色", *AWKWARD]
    rules = random_added(names=names, classes=("if", "黒色腫", "母斑 # 1"), n_rules=14)
    table = random_table(rules)
    np.testing.assert_allclose(from_fll(rules, table), ours(rules, table), atol=1e-4, rtol=0)
    assert "description: 腫瘍の直径\n" in rules.to_fll()


def test_onnx_takes_numbers_and_booleans_as_they_are_and_names_its_columns():
    inputs = (category("stage", ("10", "2", "3")), category("smoker", ("true",)), plain_number("dose", mean=0.1, sd=1))
    conditions = {"stage": {"levels": ("2",)}, "smoker": {"levels": ("true",)}, "dose": {"high": 0.1}}
    columns = ("stage", "smoker", "dose", "腫瘍の直径")
    rules = RuleBase(hearts().model.changed(inputs=inputs, columns=columns, rules=(added_rule(5.0, **conditions),)))
    table = pd.DataFrame([(2, True, 0.1), (2, True, 0.1001), (2, False, 0), (10, True, 0), (1, True, 0)])
    content = rules.to_onnx()
    answers, fitness = in_onnxruntime(content, table.assign(unused=np.nan))
    assert answers.dtype == np.float32 and fitness[:, 0].tolist() == [1, 0, 0, 0, 0]
    np.testing.assert_allclose(answers[:2, 0], 1 / (1 + np.exp([-3, 2])), atol=1e-6)
    proto = onnx.load_from_string(content)
    assert [port.name for port in proto.graph.output] == ["probabilities", "fitness"]
    facts = {entry.key: json.loads(entry.value) for entry in proto.metadata_props}
    assert facts.pop("levels") == {"stage": {"10": 10, "2": 2, "3": 3}, "smoker": {"true": 1}}
    classes = {"classes": ["ill", "well"], "positive": "ill", "threshold": 0.3}
    assert facts == {"columns": list(columns), "targets": ["heart"], **classes}
    assert level_numbers(category("code", ("01", "1"))) == {"01": 0, "1": 1}


def test_inputs_too_fine_for_float32_make_a_float64_graph():
    time = number("time", mean=1.7e9, sd=60)
    rules = RuleBase(lesions().model.changed(inputs=(time,), columns=("time",), rules=(rule(5.0, time=(1.7e9, 40)),)))
    assert needs_float64(rules.model) and not needs_float64(hearts().model)
    assert needs_float64(
        hearts().model.changed(inputs=(time,), columns=("time",), rules=(added_rule(1.0, time={"low": 1.7e9}),))
    )


def test_a_model_of_its_base_alone():
    rules = RuleBase(hearts().model.changed(rules=(), inputs=()))
    answers, fitness = in_onnxruntime(rules.to_onnx(), np.zeros((3, 6)))
    np.testing.assert_allclose(answers[:, 0], [1 / (1 + np.e**2)] * 3, atol=1e-6)
    assert fitness.tolist() == [[1]] * 3
    with pytest.raises(InputError, match="read no input"):
        rules.to_fll()


def test_a_case_that_fails_every_rule_is_refused_for_fuzzylite(tmp_path):
    rules = (rule(4.0, size=(13, 2), site=["back"]), rule(-3.0, size=(7, 2), site=["arm"]))
    rules = RuleBase(lesions().model.changed(rules=rules, otherwise=None))
    with pytest.raises(InputError, match="no 'otherwise'"):
        rules.to_fll(tmp_path / "rules.fll")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("export", [RuleBase.to_fll, RuleBase.to_onnx])
def test_a_family_beyond_plain_arithmetic_is_refused_with_the_reason(export):
    with pytest.raises(InputError, match=r"'test_export_special'.*i0e"):
        export(random_added(families=[Special.name], n_rules=1))
