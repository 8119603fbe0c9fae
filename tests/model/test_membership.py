"""One suite for every family, a user's own included."""

import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.datasets import load_breast_cancer

from afinn_features.errors import InputError
from afinn_torch import AFINN, AFINNClassifier, RuleBase
from afinn_torch.cli import main
from afinn_torch.membership import MembershipFunction, find_family


class Laplace(MembershipFunction):
    name = "laplace"

    def membership(self, z, shape):
        return (-z.abs()).exp()


FORMULAS = {
    "gaussian": ({}, lambda z: math.exp(-(z**2))),
    "two_sided_gaussian": ({"skew": 0.5}, lambda z: math.exp(-((z / math.exp(0.5 if z > 0 else -0.5)) ** 2))),
    "bell": ({"slope": 2.5}, lambda z: 1 / (1 + abs(z) ** 5)),
    "triangular": ({}, lambda z: np.interp(z, [-1, 0, 1], [0, 1, 0])),
    "trapezoidal": ({"plateau": 0.4}, lambda z: np.interp(z, [-1, -0.4, 0.4, 1], [0, 1, 1, 0])),
    "sigmoid": ({}, lambda z: 1 / (1 + math.exp(-z))),
    "laplace": ({}, lambda z: math.exp(-abs(z))),
}
X, Y = load_breast_cancer(return_X_y=True, as_frame=True)
each_family = pytest.mark.parametrize("name", FORMULAS)


@each_family
def test_equals_its_formula_and_is_one_half_at_its_printed_ends(name):
    shape, formula = FORMULAS[name]
    z = torch.linspace(-3, 3, 61, dtype=torch.float64)
    degrees = find_family(name).log_membership(z, {key: torch.tensor(value) for key, value in shape.items()}).exp()
    assert degrees.tolist() == pytest.approx([formula(value) for value in z.tolist()], abs=1e-6)
    for end in find_family(name).half_range(shape):
        assert formula(end) == pytest.approx(1 if math.isinf(end) else 0.5)


@each_family
def test_gradcheck(name):
    generator = torch.Generator().manual_seed(1)
    network = AFINN(3, 4, 2, membership=name, otherwise=True, generator=generator).double()
    values = dict(network.named_parameters())
    x = torch.randn(5, 3, dtype=torch.float64, generator=generator, requires_grad=True)

    def outputs(x, *parameters):
        return torch.func.functional_call(network, dict(zip(values, parameters, strict=True)), x)

    assert torch.autograd.gradcheck(outputs, (x, *values.values()), fast_mode=True)


@each_family
def test_rows_outside_every_support_give_finite_outputs_and_a_gradient(name):
    network = AFINN(2, 3, membership=name, root=50, generator=torch.Generator().manual_seed(0))
    network(torch.tensor([[9.0, -9.0], [1e6, 0.0]])).sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
    assert network.raw_centres.grad.abs().sum() > 0


@each_family
def test_learns_true_sentences_and_reloads(name, tmp_path):
    model = AFINNClassifier(name, max_rules=6, max_conditions=3).fit(X[::2], Y[::2])
    rules = model.rules_
    assert model.score(X[1::2], Y[1::2]) > 0.92
    assert 0 < len(rules) <= 6
    assert max(len(rule.conditions) for rule in rules.model.rules) <= 3
    for sentence, firing in zip(rules.sentences[:-1], rules.fitness(X).T, strict=False):
        for clause in sentence.clauses:
            assert X[clause.input.name][firing >= 0.5].between(clause.low, clause.high).all()
    again = AFINNClassifier(name, given_rules=str(rules), max_rules=len(rules)).fit(X[::2], Y[::2])
    np.testing.assert_allclose(again.predict_proba(X), model.predict_proba(X), atol=0.02)
    rules.save(tmp_path / "rules.json")
    np.testing.assert_array_equal(RuleBase.load(tmp_path).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("name", ["triangular", "sigmoid"])
def test_the_paper_recipe_takes_other_families(name):
    assert AFINNClassifier(name, config="paper").fit(X[::2], Y[::2]).score(X[1::2], Y[1::2]) > 0.9


def test_the_documented_family_beside_others_from_the_command_line(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
    monkeypatch.chdir(tmp_path)
    Path("cauchy_family.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    Path("mixed.yaml").write_text("plugins: [cauchy_family.py]\nfolds: 0\nmembership: {c: sigmoid, d: cauchy}\n")
    table = X.iloc[:, [21, 24, 27, 20]].set_axis(list("abcd"), axis=1).assign(y=Y)
    table.to_csv("table.csv", index=False)
    assert main(["train", "table.csv", "--target", "y", "--config", "mixed.yaml", "--out", "run"]) == 0
    assert [spec.membership for spec in RuleBase.load("run").inputs] == ["gaussian", "gaussian", "sigmoid", "cauchy"]

    script = (
        "from afinn_torch.cli import main; main(['rules', 'run']); main('rules run --plugin cauchy_family.py'.split())"
    )
    fresh = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "unknown membership family 'cauchy'" in fresh.stderr
    assert str(RuleBase.load("run")) in fresh.stdout


def test_a_family_that_gives_nan_stops_with_its_name():
    class Broken(MembershipFunction):
        name = "broken"

        def log_membership(self, z, shape):
            return -(z.abs() - z.abs().detach()).sqrt() - z**2

    with pytest.raises(InputError, match=r"NaN.*broken"):
        AFINNClassifier(Broken).fit(X, Y)


def test_built_in_names_cannot_be_taken():
    with pytest.raises(InputError, match="built-in"):
        type("Mine", (MembershipFunction,), {"name": "gaussian"})
