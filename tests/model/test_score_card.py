"""The whole-number score: what is printed computes the answer, and its figures are its own."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from afinn_features.errors import InputError
from afinn_torch import RuleBase, fit_score_card
from afinn_torch.cli import main
from afinn_torch.rules.explanation.waterfall import Waterfall
from afinn_torch.training import Config, fit_rules

QUICK = Config(folds=2, epochs=6)


def patients(seed, count=600):
    """Each of three facts is worth a known whole number of points."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(20, 90, count),
            "marker": np.where(random.random(count) < 0.15, np.nan, random.normal(5, 2, count).round(1)),
            "smoker": random.choice(["yes", "no"], count),
            "noise": random.normal(size=count),
        }
    )
    total = 2 * (X["age"] >= 60) + 1 * (X["marker"] >= 5) + 1 * (X["smoker"] == "yes")
    return (
        X,
        pd.Series(random.random(count) < expit(1.5 * total - 3), name="ill").map({True: "yes", False: "no"}),
        total,
    )


@pytest.fixture(scope="module")
def card():
    X, y, _ = patients(0)
    return fit_score_card(fit_rules(X, y, QUICK), X, y, QUICK)


def by_hand(text, row):
    """A reader's total, from the printed words alone."""
    total = 0
    for premise, points in re.findall(r"IF (.*) THEN ([+-]?\d+) ", text):
        holds = True
        for clause in premise.split(" AND "):
            name, words = clause.split(" ", 1)
            value, asked = row[name], words.removesuffix(" or blank")
            if pd.isna(value) or isinstance(value, str):
                holds &= words.endswith("blank") and "not" not in words if pd.isna(value) else asked == f"is {value}"
                continue
            cuts = [float(number) for number in re.findall(r"-?[\d.]+", asked)] or [np.nan]
            tests = {"at least": value >= cuts[0], "at most": value <= cuts[0], "above": value > cuts[0]}
            tests |= {"below": value < cuts[0], " to ": cuts[0] <= value <= cuts[-1], "blank": "not" in asked}
            holds &= next(result for word, result in tests.items() if word in asked)
        total += int(points) * holds
    return total


def test_working_the_printed_card_by_hand_gives_its_risk_and_answer(card):
    text, (X, _, _) = card.to_text(), patients(1, 200)
    totals = np.array([by_hand(text, row) for _, row in X.iterrows()])
    base, point = map(float, re.search(r"log-odds are (\S+) \+ (\S+) x", text).groups())
    np.testing.assert_allclose(card.predict_proba(X)[:, 1], expit(base + point * totals))
    assert list(card.predict(X) == "yes") == list(totals >= int(re.search(r"from a total of (-?\d+) up", text)[1]))
    scale = dict(
        zip(
            *(re.findall(r"\S+", "".join(re.findall(f"\n{row} (.*)", text))) for row in ("points", "risk")), strict=True
        )
    )
    middle = int(np.median(totals))
    assert scale[str(middle)] == f"{expit(base + point * middle):.0%}"
    assert Waterfall.all_of(card.explain(X)[0])[0].total == totals[0]


def test_it_finds_a_known_score_with_small_points_that_agree_with_its_cases(card):
    X, _, true_total = patients(1)
    assert np.corrcoef(card.decision_function(X)[:, 0], true_total)[0, 1] > 0.93
    everyone = card.model.base.observed[0].value
    for sentence in card.sentences[:-1]:
        assert 1 <= abs(int(sentence.conclusion)) <= 5
        assert int(sentence.conclusion) * (sentence.rule.observed[0].value - everyone) > 0


def test_its_file_keeps_its_figures_until_it_is_edited_or_refitted(card, tmp_path):
    path = tmp_path / "card.json"
    card.save(path)
    assert RuleBase.load(path) == card
    assert "AUC" in card.to_markdown()
    content = json.loads(path.read_text())
    content["rules"][0]["then"][0] += content["card"]["point"]
    path.write_text(json.dumps(content))
    X, y, _ = patients(2, 100)
    for changed in (RuleBase.load(path), card.refit(X, y)):
        assert str(changed).startswith("Score card")
        assert "AUC" not in str(changed)
    content["rules"][0]["then"][0] += 0.123
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=r"rule 1, then.*whole number"):
        RuleBase.load(path)
    with pytest.raises(InputError, match="stay whole"):
        card.refit(X, y, "points")


def test_it_keeps_directions_and_given_conditions_from_the_rules_alone():
    X, y, _ = patients(3, 300)
    given = ("IF age above 71 (from 66 to 76)", "IF noise above 1")
    config = QUICK.changed({"monotonic_cst": {"marker": -1, "age": 1}, "given_rules": given, "sensitivity": 0.9})
    card = fit_score_card(fit_rules(X, y, config), X, y)
    assert [sentence.premise for sentence in card.sentences[:2]] == ["age above 71", "noise above 1"]
    assert card.model.card.held_out["sensitivity"].value >= 0.9
    for column, direction in config.monotonic_cst.items():
        moved = card.decision_function(X.assign(**{column: X[column] + 1})) - card.decision_function(X)
        assert (direction * moved >= 0).all()


def test_its_figures_are_held_out_by_group():
    random = np.random.default_rng(0)
    X, y = np.repeat(random.normal(size=(60, 8)), 6, 0), np.repeat(np.arange(60) % 2, 6)
    X = X + random.normal(size=X.shape) / 100
    page = fit_rules(X, y, QUICK)
    grouped = fit_score_card(page, X, y, QUICK, groups=np.arange(360) // 6).model.card.held_out["auc"].value
    assert grouped < 0.7 < fit_score_card(page, X, y, QUICK).model.card.held_out["auc"].value  # the labels are random


def test_a_regression_card_from_the_command_line(tmp_path, capsys):
    X, _, total = patients(4, 200)
    table, run, out = (str(tmp_path / name) for name in ("table.csv", "run", "card.json"))
    X.assign(stay=1000 + 40.5 * total + np.random.default_rng(0).normal(0, 5, 200)).to_csv(table, index=False)
    assert main(["train", table, "--target", "stay", "--out", run, "--folds", "2", "--epochs", "6"]) == 0
    assert main(["rules", run, "--format", "score", "--out", table, "--overwrite"]) == 2
    assert main(["rules", run, "--format", "score", "--out", out]) == 0
    card = RuleBase.load(out)
    assert card.model.card.held_out["r2"].value > 0.8
    capsys.readouterr()
    assert main(["rules", out]) == 0
    text = capsys.readouterr().out
    base, point = map(float, re.search(r"prediction is (\S+) \+ (\S+) x", text).groups())
    np.testing.assert_allclose(card.predict(X), [base + point * by_hand(text, row) for _, row in X.iterrows()])

    alone = (tmp_path / "run/rules.json").replace(tmp_path / "alone.json")
    assert main(["rules", str(alone), "--format", "score"]) == 2
    assert "--table" in capsys.readouterr().err
    pd.read_csv(table, dtype=str).rename(columns=str.upper).to_csv(table, index=False)
    assert main(["rules", str(alone), "--format", "score", "--table", table]) == 0
    assert capsys.readouterr().out.split("Beside")[0] == text.split("Beside")[0]

    alone.replace(tmp_path / "run/rules.json")
    (tmp_path / "run/config.yaml").write_text("loss: {class_path: torch.nn.L1Loss}")
    assert main(["rules", run, "--format", "score", "--table", table]) == 2
    assert "names Python code" in capsys.readouterr().err


@pytest.mark.parametrize(("recipe", "classes", "words"), [("paper", 2, "averaged"), ("default", 3, "--positive")])
def test_what_cannot_be_a_card_says_why(recipe, classes, words):
    X = np.arange(30.0)[:, None]
    y = np.arange(30) * classes // 30
    with pytest.raises(InputError, match=words):
        fit_score_card(fit_rules(X, y, Config.load(recipe).changed({"epochs": 2})), X, y)
