"""Explanations of added rules, and their plots."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from afinn_torch import RuleBase, plots
from afinn_torch.reports import write_report
from afinn_torch.rules.explanation import Waterfall
from afinn_torch.rules.grades import GRADES
from hand_rules import AWKWARD, SHAPES, TASKS, added_firing, added_rule, category, hearts, random_added, random_table
from pages import Page

pytestmark = pytest.mark.filterwarnings("error", "ignore::afinn_torch.rules.OutsideTrainingWarning")


def explain(rules=None, **values):
    case = {"age": 65.0, "pulse": 150.0, "vessels": 2, "pain": "mild", "site": "chest"} | values
    return (hearts() if rules is None else rules).explain(pd.DataFrame([case], index=["H7"]))[0]


def check_on(name, **values):
    explanation = explain(RuleBase(hearts().model.changed(rules=hearts().model.rules[:1])), **values)
    grounds = [*explanation.deciding, explanation.closest]
    return next(check for ground in grounds for check in ground.checks if check.clause.input.name == name)


def test_a_case_worked_by_hand():
    explanation, aged = explain(), math.exp(-0.25)
    total = -2 + 2 * aged + 1.5 - 1.2
    assert explanation.fitness.tolist() == pytest.approx([aged, 1, 0, 0, 1, 1])
    assert (explanation.answer, explanation.probability) == ("ill", pytest.approx(1 / (1 + math.exp(-total))))
    assert [ground.name for ground in explanation.deciding] == ["Rule 1", "Rule 2", "Rule 5", "Base"]
    assert not explanation.cautions and not explanation.no_rule_fits
    (fall,) = Waterfall.all_of(explanation)
    assert (fall.base, [step.end for step in fall.steps], fall.total) == (-2, [-0.44, 1.06, -0.14], -0.14)
    assert fall.threshold == round(math.log(0.3 / 0.7), 2)
    text, page = " ".join(str(explanation).split()), Page(explanation.to_html()).text
    assert "Rule 1 0.78 x +2.0 +1.56 -0.44" in text and "65 years holds in part 0.78" in text
    assert "0.78 x +2.0+1.56-0.44" in page and "65 years◐ holds in part" in page
    assert all(word not in shown for word in GRADES for shown in (text, page.rpartition("}")[2]))


@pytest.mark.parametrize(("task", "seed"), list(itertools.product(TASKS, range(3))))
def test_every_waterfall_adds_up_to_the_formulas_answer(task, seed):
    rules = random_added(task, seed=seed, n_rules=20)
    table = random_table(rules, 8, seed)
    explanations, answers = rules.explain(table), rules.predict(table)
    firing = np.array([added_firing(rules.model, case) for _, case in table.iterrows()])
    outputs = firing @ rules.model.consequents
    np.testing.assert_allclose(explanations.fitness, firing, atol=1e-12)  # a rule under exp(-30) counts 0
    np.testing.assert_allclose(explanations.contributions.sum(1), outputs, atol=1e-9)
    for explanation, totals, answer in zip(explanations, outputs, answers, strict=True):
        listed = np.sum([ground.contribution for ground in explanation.deciding], axis=0)
        np.testing.assert_allclose(listed + explanation.remainder, totals, atol=1e-9)
        for ground in explanation.deciding:
            assert math.prod(check.membership for check in ground.checks) == pytest.approx(ground.fitness)
        wanted = np.diff(np.sort(totals)[-2:]) if task == "multiclass" else totals
        for fall, total in zip(Waterfall.all_of(explanation), wanted, strict=True):
            printed = float(fall.level(fall.base)) + sum(float(fall.change(step)) for step in fall.steps)
            assert printed == pytest.approx(float(fall.level(fall.total))) == round(total, fall.digits)
            for step in (step for step in fall.steps if step.working):
                by_hand = math.prod(map(float, step.working.split(" x ")))
                assert float(fall.change(step)) == pytest.approx(by_hand, abs=0.51 * 10**-fall.digits)
            if task == "binary" and fall.total != fall.threshold:
                assert (fall.total > fall.threshold) == (answer == rules.positive)


@pytest.mark.parametrize(
    ("age", "verdict"),
    [(30, "fails"), (51, "fails, but for a trace"), (58, "holds in part"), (69, "holds in part"), (70, "holds")],
)
def test_a_verdict_follows_the_printed_ends(age, verdict):
    assert check_on("age", age=age).verdict == verdict


def test_no_verdict_contradicts_what_its_condition_counts_in_any_family():
    rules = random_added("multiclass", list(SHAPES), n_rules=20)
    grounds = [g for case in rules.explain(random_table(rules, 15)) for g in (*case.deciding, case.closest) if g]
    counts = {}
    for check in (check for ground in grounds for check in ground.checks):
        counts.setdefault(check.verdict, []).append(check.membership)
    assert min(counts["holds"]) > 0.9 and max(counts["fails"]) < 0.005
    assert max(counts["fails, but for a trace"]) < 0.25  # the bell's tails are the heaviest
    assert all(0.005 <= count <= 0.995 for count in counts["holds in part"] + counts["counts in part"])


def test_a_value_is_not_rounded_across_a_printed_end():
    end = check_on("age").clause.low
    assert float(check_on("age", age=end - 1e-5).found.split()[0]) < end
    assert check_on("age", age=65.123456).found == "65.12 years"


def test_a_blank_counts_at_its_stored_degree_and_is_noted_only_where_training_had_none():
    assert not explain(pulse=np.nan).cautions
    explanation = explain(age=np.nan)
    assert explanation.fitness[0] == pytest.approx(0.4) and "training mean" in explanation.cautions[0]
    assert (check_on("age", age=np.nan).found, check_on("age", age=np.nan).verdict) == ("blank", "counts in part")


def test_the_closest_rule_and_the_leading_one():
    values = {"age": 30, "vessels": 0, "pulse": 95}
    explanation = explain(**values)
    assert [ground.name for ground in explanation.deciding] == ["Base"]
    assert explanation.closest.name == "Rule 1" and "No rule counts" in explanation.to_html()
    table = pd.DataFrame([values, values | {"pulse": 150, "pain": "severe"}]).fillna("none").assign(site="arm")
    assert hearts().explain(table).to_frame()["leading_rule"].tolist() == ["base", "5"]


@pytest.mark.parametrize("changes", [{"threshold": 0}, {"threshold": 1}, {"rules": (), "inputs": ()}])
def test_models_at_the_edge_are_explained(changes):
    explanation = explain(RuleBase(hearts().model.changed(**changes)))
    assert explanation.answer == ("ill" if changes.get("threshold") == 0 else "well")
    assert all("Total" in text and "nan" not in text for text in (str(explanation), explanation.to_html()))


@pytest.mark.parametrize("classes", [("<i>", "黒色腫"), ("<i>", "黒色腫", "=a&b"), ()])
def test_pages_and_the_report_keep_names_as_text(classes, tmp_path):
    rules = random_added(names=AWKWARD, classes=classes, n_rules=10)
    table = random_table(rules, 60)
    pages = [Page(explanation.to_html()) for explanation in rules.explain(table[:6])]
    if len(classes) == 2:
        write_report(tmp_path / "report.html", rules, table, np.resize(classes, 60))
        pages.append(Page((tmp_path / "report.html").read_text(encoding="utf-8")))
    assert not any(page.addresses or {"script", "img"} & set(page.tags) for page in pages)
    assert all(any(name in page.text for page in pages) for name in (*AWKWARD, *classes))


def test_an_open_curve_stays_at_one_and_a_blank_has_its_own_mark():
    age, pulse = Figure().subplots(2)
    plots.plot_memberships(age, hearts(), "age", random_table(hearts()))
    x, degree = age.lines[0].get_data()
    np.testing.assert_allclose(degree, np.exp(-(((x.clip(max=70) - 70) / 10) ** 2)), atol=1e-12)
    plots.plot_memberships(pulse, hearts(), "pulse", random_table(hearts()))
    assert [line.get_ydata()[0] for line in pulse.lines[1:]] == [1, 0]
    assert pulse.get_xticklabels()[-1].get_text() == "blank"


def test_long_level_names_do_not_collide():
    levels = tuple(f"{k} chronic degeneration of the lower bowel with further complications" for k in range(12))
    accepting = tuple(added_rule(1.0, site={"levels": levels[k : k + 3]}) for k in range(4))
    rules = RuleBase(hearts().model.changed(inputs=(category("site", levels),), rules=accepting))
    figure = Figure((4, 2))
    plots.plot_memberships(ax := figure.add_subplot(), rules, "site", random_table(rules))
    boxes = [text.get_window_extent(FigureCanvasAgg(figure).get_renderer()) for text in ax.texts]
    assert len(boxes) > 12 and not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
