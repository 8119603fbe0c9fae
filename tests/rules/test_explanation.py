import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from afinn_torch import RuleBase
from afinn_torch.pages import BLUE, RED
from afinn_torch.plots import BandChart
from hand_rules import AWKWARD, SHAPES, TASKS, gaussian_fitness, lesions, number, random_rules, random_table, rule
from pages import Page

pytestmark = pytest.mark.filterwarnings("ignore::afinn_torch.rules.OutsideTrainingWarning")


def explain(rules=None, **values):
    case = {"size": 13.0, "tone": 12.0, "site": "back"} | values
    return (lesions() if rules is None else rules).explain(pd.DataFrame([case], index=["L7"]))[0]


def test_a_case_worked_by_hand():
    explanation = explain()
    fitness = math.exp(-1) / (math.exp(-1) + 0.5)
    output = 4 * fitness - (1 - fitness)
    assert (explanation.case, explanation.answer) == ("L7", "melanoma")
    assert explanation.probability == pytest.approx(1 / (1 + math.exp(-output)))
    assert [(g.name, g.fitness) for g in explanation.deciding] == [
        ("Otherwise", pytest.approx(1 - fitness)),
        ("Rule 1", pytest.approx(fitness)),
    ]
    size, tone = explanation.deciding[1].checks
    assert (size.holds, size.membership, size.found) == (True, 1, "very large (13 mm)")
    assert (tone.holds, tone.membership, tone.found) == (False, pytest.approx(math.exp(-1)), "12, too high")
    assert explanation.closest.name == "Rule 2"
    assert [check.holds for check in explanation.closest.checks] == [False, False]
    text = " ".join(str(explanation).split())
    assert "The probability of melanoma is 75.4%, above the threshold of 30%." in text
    assert f"FAILS tone {tone.asks} 12, too high 0.37" in text
    assert "Rule 1 42.4% 4.000 +1.696" in text and "Total 100% +1.119" in text


@given(st.sampled_from(list(TASKS)), st.booleans(), st.integers(0, 999))
def test_contributions_add_up_to_the_output_before_the_link(task, paper, seed):
    rules = random_rules(task, paper, seed=seed, n_rules=9)
    table = random_table(rules, 6, seed)
    explanations, outputs = rules.explain(table), rules.decision_function(table)
    np.testing.assert_allclose(explanations.contributions.sum(1), outputs, rtol=0, atol=1e-11)  # float64 rounding
    for row, explanation in enumerate(explanations[:3]):
        np.testing.assert_allclose(explanation.fitness, gaussian_fitness(rules.model, table.iloc[row]), atol=1e-9)
        listed = np.sum([ground.contribution for ground in explanation.deciding], axis=0)
        np.testing.assert_allclose(listed + explanation.remainder, outputs[row], rtol=0, atol=1e-11)
        shares = [ground.fitness for ground in explanation.deciding]
        assert shares == sorted(explanation.fitness, reverse=True)[: len(shares)]
        assert sum(shares[:-1]) < 0.9 <= sum(shares)
        assert explanation.answer == (rules.predict(table)[row] if rules.classes else pytest.approx(outputs[row]))


@pytest.mark.parametrize("paper", [False, True])
def test_the_memberships_shown_rebuild_the_fitness_in_every_family(paper):
    rules = random_rules("multiclass", paper, list(SHAPES), n_rules=8)
    for explanation in rules.explain(random_table(rules, 10)):
        grounds = explanation.deciding
        firing = [
            math.prod(c.membership for c in g.checks) ** (1 / rules.model.root) if g.checks else 0.5 for g in grounds
        ]
        np.testing.assert_allclose(np.divide(firing, firing[0]) * grounds[0].fitness, [g.fitness for g in grounds])
        # Ranges are rounded outwards, by at most a thirtieth of a term's extent.
        assert all(c.membership > 0.4 if c.holds else c.membership < 0.5 for g in grounds for c in g.checks)


def test_a_long_rule_shows_its_three_most_telling_conditions_and_those_that_fail():
    centres = {
        "a": 10,
        "b": 12,
        "c": 10,
        "d": 11.8,
        "e": 11.6,
        "f": 10,
    }  # the positive class lies at 11, the other at 9
    long = rule(4.0, **{name: (centre, 2) for name, centre in centres.items()})
    rules = RuleBase(lesions().model.changed(inputs=tuple(map(number, centres)), columns=tuple(centres), rules=(long,)))
    explanation = explain(rules, **centres | {"f": 12})
    (ground,) = [ground for ground in explanation.deciding if ground.checks]
    shown = {check.clause.input.name: check.holds for check in ground.important}
    assert shown == {"b": True, "d": True, "e": True, "f": False}
    assert "2 more conditions hold." in str(explanation)


@pytest.mark.parametrize(
    ("values", "phrases"),
    [
        ({"tone": 10}, []),
        ({"size": 10}, ["No rule fits this case"]),
        (
            {"size": 500, "tone": 10},
            ["lies outside the training data", "other units: it is 500 mm, and training had about 4 mm to 16 mm"],
        ),
        ({"tone": np.nan}, ["tone is missing: the training median, 10.5, stands in"]),
        ({"tone": 10, "site": "leg"}, ["lies outside", "site is a level outside the training data: leg meets no"]),
        ({"size": np.nan, "tone": np.nan, "site": None}, ["Every value that the rules use is missing", "No rule fits"]),
    ],
)
def test_cautions_are_said_plainly(values, phrases):
    explanation = explain(**values)
    assert len(explanation.cautions) == len(phrases)
    for text in (str(explanation), Page(explanation.to_html()).text):
        assert all(phrase in text for phrase in phrases)


def test_no_rule_fits_without_otherwise():
    assert "miss it least" in explain(RuleBase(lesions().model.changed(otherwise=None)), size=6, tone=14).cautions[0]


def test_a_model_of_otherwise_alone_is_explained():
    explanation = explain(RuleBase(lesions().model.changed(rules=(), inputs=())))
    assert [(g.name, g.fitness, g.contribution) for g in explanation.deciding] == [("Otherwise", 1, (-1,))]
    assert "Otherwise: nevus" in Page(explanation.to_html()).text


def test_a_failing_value_is_not_rounded_into_the_range():
    low = lesions().sentences[0].clauses[0].low
    check = next(ground for ground in explain(size=low - 1e-4, tone=10).deciding if ground.checks).checks[0]
    assert not check.holds and check.found == f"{low - 1e-4:g} mm, too low"


def test_the_table_of_answers():
    table = pd.DataFrame({"size": [13, 7, 99], "tone": [10, 10, 6], "site": "arm"}, index=["p", "q", "r"])
    explanations = lesions().explain(table)
    frame = explanations.to_frame()
    assert frame["leading_rule"].to_dict() == {"p": "1", "q": "2", "r": "otherwise"}
    assert frame["outside"].tolist() == frame["no_rule_fits"].tolist() == [False, False, True]
    np.testing.assert_allclose(frame[["p_nevus", "p_melanoma"]], lesions().predict_proba(table))
    assert [case.case for case in explanations] == ["p", "q", "r"] and explanations[-1].case == "r"
    assert len(lesions().explain(table[:0]).to_frame()) == 0
    assert str(lesions().explain(pd.concat([table] * 3))).count("Case ") == 3


def test_a_row_is_explained_alike_in_any_chunk_of_a_long_table():
    rules = random_rules(n_rules=300)
    table = random_table(rules, 2000)
    whole, tail = rules.explain(table), rules.explain(table[-3:])
    np.testing.assert_allclose(whole.outputs, rules.decision_function(table), rtol=0, atol=1e-11)
    assert list(map(str, whole[-3:])) == list(map(str, tail))


def test_the_chart_has_a_red_and_a_blue_band_and_marks():
    explanation = explain()
    ground = explanation.deciding[1]
    chart = BandChart.of(explanation, ground, ground.checks[1])
    assert [(b.label, b.colour, b.start, b.end) for b in chart.bands] == [
        ("melanoma", RED, 10, 12),
        ("nevus", BLUE, 8, 10),
    ]
    reach = 2 * math.sqrt(math.log(2))
    assert (chart.case, chart.rule.middle) == (12, 10)
    assert (chart.rule.start, chart.rule.end) == pytest.approx((10 - reach, 10 + reach), abs=0.01)
    assert f'<svg x="{chart.place(12)}%"' in explanation.to_html()
    levels = BandChart.of(explanation, explanation.closest, explanation.closest.checks[1])
    assert levels.bands[0].end == pytest.approx(100 * (1 - lesions().inputs[2].by_class[1][1]))


@pytest.mark.parametrize("classes", [("<i>", "黒色腫"), ("<i>", "黒色腫", "=a&b"), ()])
def test_pages_load_nothing_and_keep_names_as_text(classes):
    rules = random_rules(paper=True, names=AWKWARD, classes=classes)
    explanations = rules.explain(random_table(rules, 1).set_axis(["<img src=x>"]))
    for html in (explanations[0].to_html(), explanations._repr_html_()):
        page = Page(html)
        assert not page.addresses and not {"script", "i", "img"} & set(page.tags)
        assert "Case <img src=x>" in page.text
        assert all(c.clause.input.label in page.text for g in explanations[0].deciding for c in g.important)
    assert "html" not in Page(explanations._repr_html_()).tags


def test_explaining_needs_neither_lightning_nor_matplotlib(tmp_path):
    lesions().save(tmp_path / "rules.json")
    (tmp_path / "t.csv").write_text("size,tone,site\n13,12,back\n")
    script = """import sys; from afinn_torch.cli import main
main("explain . t.csv --row 1 --out page.html".split()); main("rules . --format html".split())
print(sorted({"lightning", "matplotlib", "sklearn"} & set(sys.modules)))"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.startswith("Case 1: melanoma") and printed.endswith("[]\n")
