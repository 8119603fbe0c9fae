"""The run report and its plots."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.calibration import calibration_curve

from afinn_features.errors import InputError
from afinn_torch import RuleBase, plots
from afinn_torch.plots.scored import sample_rows
from afinn_torch.reports import run, write_report
from hand_rules import AWKWARD, lesions, random_rules, random_table, rule
from pages import Page

pytestmark = pytest.mark.filterwarnings("error", "ignore::afinn_torch.rules.OutsideTrainingWarning")
HISTORY = [
    {"epoch": e, "size/rules": e, "size/conditions": 2 * e, "train/loss": 1 / e, "train/auc": 0.8} for e in (1, 2, 3)
]


@pytest.fixture
def ax():
    return Figure().add_subplot()


def with_targets(rules, rows=300):
    """A table, targets drawn from the rules' own answers, and those answers."""
    table, random = random_table(rules, rows), np.random.default_rng(1)
    if not rules.classes:
        scores = rules.predict(table)
        return table, scores + random.normal(0, 20, scores.shape), scores
    scores = rules.predict_proba(table)
    drawn = (scores.cumsum(1) < random.random((rows, 1))).sum(1)
    return table, np.array(rules.classes, dtype=object)[drawn], scores


def report(folder, *arguments, **options):
    write_report(folder / "report.html", *arguments, **options)
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def test_the_curves_agree_with_scikit_learn():
    _, y, scores = with_targets(lesions(), 150)
    scored, truth, chance = plots.Scored.of(lesions(), y, scores), y == "melanoma", scores[:, 1]
    roc, precision, calibration, confusion = Figure().subplots(4)
    plots.plot_roc(roc, scored)
    np.testing.assert_allclose(roc.lines[1].get_data(), metrics.roc_curve(truth, chance, drop_intermediate=False)[:2])
    assert roc.lines[2].get_xydata()[0] == pytest.approx([np.mean(chance[side] >= 0.3) for side in (~truth, truth)])
    plots.plot_precision_recall(precision, scored)
    area = np.trapezoid(*precision.lines[0].get_data()[::-1])
    assert area == pytest.approx(metrics.average_precision_score(truth, chance))
    plots.plot_calibration(calibration, scored)
    np.testing.assert_allclose(calibration.lines[1].get_data()[::-1], calibration_curve(truth, chance, n_bins=10))
    plots.plot_confusion(confusion, scored)
    counts = [int(text.get_text().split()[0]) for text in confusion.texts]
    assert counts == metrics.confusion_matrix(truth, chance >= 0.3).ravel().tolist()


def test_a_membership_curve_is_the_clipped_gaussian(ax):
    table, y, _ = with_targets(lesions())
    plots.plot_memberships(ax, lesions(), "size", table, y)
    x, degree = ax.lines[0].get_data()
    np.testing.assert_allclose(degree, np.exp(-(((x.clip(6, 14) - 13) / 2) ** 2)))
    assert [text.get_text() for text in ax.texts] == ["1", "2"] and len(ax.patches) == 2


def test_the_map_has_a_bar_for_each_range_and_level(ax):
    plots.plot_rule_map(ax, lesions())
    names = [label.get_text() for label in ax.get_yticklabels()]
    cells = [(round(bar[:, 0].mean()) + 1, names[int(bar[0, 1])]) for bar in ax.collections[2].get_segments()]
    assert cells == [(1, "size"), (1, "tone"), (2, "size"), (2, "site"), (2, "site")]


def test_the_boundary_lies_where_the_probability_meets_the_threshold(ax):
    rules = RuleBase(lesions().model.changed(rules=(rule(4.0, size=(10, 2), tone=(10, 2)),)))
    table, y, _ = with_targets(rules)
    plane = plots.Plane.of(rules, table, y)
    plots.plot_boundary(ax, plane)
    line = next(contours for contours in ax.collections if not contours.filled).get_paths()[0].vertices
    edge = pd.DataFrame(line, columns=["size", "tone"]).assign(site="arm")
    np.testing.assert_allclose(rules.predict_proba(edge)[:, 1], 0.3, atol=2e-3)  # the grid is interpolated


def test_bands_and_history_draw_their_numbers():
    explanation = lesions().explain(pd.DataFrame({"size": [13], "tone": 10.5, "site": "arm"}))[0]
    ground, (bands, size) = explanation.deciding[0], Figure().subplots(2)
    plots.plot_bands(bands, plots.BandChart.of(explanation, ground, ground.checks[1]))
    assert [(bar.get_x(), bar.get_width()) for bar in bands.patches[1:]] == [(10, 2), (8, 2)]
    assert bands.lines[0].get_xdata() == [10.5]
    plots.plot_size(size, HISTORY)
    assert [list(line.get_ydata()) for line in size.lines] == [[1, 2, 3], [2, 4, 6]]


def test_a_sample_keeps_rare_classes_and_stands_for_all_rows():
    truth = (np.arange(10_000) % 500 == 0).astype(np.intp)
    rows, weight = sample_rows(truth, 200)
    assert len(set(rows)) == len(rows) <= 200 and truth[rows].sum() == 20
    np.testing.assert_allclose(np.bincount(truth[rows], weight), [9980, 20])


def test_the_report_has_every_part_and_keeps_names_as_text(tmp_path):
    rules = random_rules(names=AWKWARD, classes=("$a$ <b>", "_黒色腫"), n_rules=7)
    table, y, scores = with_targets(rules)
    held_out = np.random.default_rng(0).permutation(scores)
    with matplotlib.rc_context({"text.usetex": True}):
        page = report(tmp_path, rules, table, y, history=HISTORY, held_out=held_out, notes=["<script>3 left out"])
        assert matplotlib.rcParams["text.usetex"]
    assert not page.addresses and "script" not in page.tags
    assert page.tags.count("svg") == 5 + 1 + 7 + 2 + 3
    assert f"{metrics.roc_auc_score(y == rules.positive, held_out[:, 0]):.3f}AUC" in page.text
    assert "Performance on held-out rows" in page.text and "flatter" not in page.text
    assert all(page.text.count(name) >= 3 for name in (*AWKWARD, *rules.classes))  # in the table, the map and a plot
    assert "<script>3 left out" in page.text


@pytest.mark.parametrize("classes", [(1, 2, 3), tuple(range(12)), ()])
def test_training_figures_are_labelled_for_each_task(tmp_path, classes):
    rules = random_rules(classes=classes, names=["p", "q", "r"], n_rules=12)
    table, y, scores = with_targets(rules)
    page = report(tmp_path, rules, table, y)
    assert "Performance on training rows" in page.text and "flatter" in page.text
    if classes:
        assert f"{100 * np.mean(rules.predict(table) == y):.3g}%accuracy" in page.text
    else:
        assert f"{metrics.r2_score(y[:, 1], scores[:, 1]):.3f}R², weight" in page.text
    assert ("Logistic regression" if classes else "Linear regression") in page.text


def test_a_large_table_is_sampled_and_the_report_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "_SCORED_ROWS", 100)
    rules = RuleBase(lesions().model.changed(rules=(), inputs=()))
    table, y, _ = with_targets(rules)
    page = report(tmp_path, rules, table, y)
    assert "Estimated from a random 100 rows" in page.text and f"{np.sum(y == 'nevus')}" in page.text


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"y": ["wart"] * 300}, "'wart'"), ({"y": ["nevus"]}, "1 targets"), ({"held_out": np.zeros(300)}, r"\(300, 2\)")],
)
def test_arguments_that_do_not_match_are_refused(tmp_path, changes, message):
    table, y, _ = with_targets(lesions())
    with pytest.raises(InputError, match=message):
        report(tmp_path, lesions(), table, **{"y": y} | changes)
