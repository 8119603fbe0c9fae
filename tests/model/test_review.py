"""Each rule's held-out rate, points and recurrence, against answers derived another way."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from afinn_features.tables import ColumnRoles, make_cohort
from afinn_torch import AFINN, RuleBase
from afinn_torch.evaluation.review import Refitted, review_rules
from afinn_torch.network import Rule, Span

ABOVE, BELOW = Span(low=0), Span(high=0, strict=True)


def cohort_of(x, y, **columns):
    return make_cohort(pd.DataFrame(x, columns=["a", "b"]).assign(y=y, **columns), ColumnRoles(target=("y",)))


def page(cohort, *rules):
    """Each rule is a column, a condition and its points."""
    outputs = len(rules[0]) - 2
    network = AFINN.from_rules([Rule({i: own}, points) for i, own, *points in rules], 2, base=[0.0] * outputs)
    link = "identity" if not cohort.classes else "logistic" if outputs == 1 else "softmax"
    return RuleBase.from_network(network, cohort.inputs, cohort.target, link=link).model


def drawn(seed, rows=300):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 2))
    return x, (random.random(rows) < expit((x >= 0) @ [1.5, -1] - 0.3)).astype(int)


def test_frozen_rules_get_their_own_rates_and_a_logistic_regressions_points():
    x, y = drawn(0)
    cohort = cohort_of(x, y)
    first, second = review_rules(page(cohort, (0, ABOVE, 3.0), (1, ABOVE, -0.1)), cohort, seen=False).rules
    own = y[x[:, 0] >= 0]
    wilson = stats.binomtest(own.sum(), len(own)).proportion_ci(method="wilson")
    assert (first.cases, first.comes_back) == (len(own), None)
    assert list(vars(first.observed["1"]).values()) == pytest.approx([own.mean(), *wilson])
    points = LogisticRegression(C=1e9).fit(x >= 0, y).coef_[0]
    assert [first.points["1"].value, second.points["1"].value] == pytest.approx(points, abs=0.02)  # our weak prior


def test_a_like_rule_covers_the_same_cases_with_the_same_sign():
    x, y = drawn(0)
    cohort, parts = cohort_of(x, y), np.arange(300).reshape(5, 60)
    others = [(0, Span(low=0.2), 1.0), (0, BELOW, -1.0), (0, ABOVE, -1.0), (0, Span(low=1.5), 1.0), (1, ABOVE, 1.0)]
    refits = [Refitted(page(cohort, rule), rows) for rule, rows in zip(others, parts, strict=True)]
    review = review_rules(page(cohort, (0, ABOVE, 1.0)), cohort, refits, seen=True)
    held_out = np.r_[y[:60][x[:60, 0] >= 0.2], y[60:120][x[60:120, 0] >= 0]]  # the second says the same in reverse
    assert (review.rules[0].comes_back, review.recurrence, review.rules[0].cases) == (2, 0.4, len(held_out))
    assert review.rules[0].observed["1"].value == pytest.approx(held_out.mean())


def test_rules_that_saw_every_row_have_no_held_out_rate_without_refits():
    cohort = cohort_of(*drawn(0))
    (rule,) = review_rules(page(cohort, (0, ABOVE, 1.0)), cohort, seen=True).rules
    assert (rule.cases, rule.observed) == (None, {})


def test_the_points_of_the_best_of_many_noise_rules_do_not_exclude_zero():
    random, excluded = np.random.default_rng(0), []
    for _ in range(20):
        x, y = random.normal(size=(200, 40)), random.integers(2, size=200)
        lean = (y - y.mean()) @ (x >= 0)
        best = np.abs(lean).argmax()
        cohort = cohort_of(x[:, [best, 0]], y)
        model = page(cohort, (0, ABOVE, np.sign(lean[best])))
        intervals = (review_rules(model, cohort, seen=seen).rules[0].points["1"] for seen in (True, False))
        excluded.append([own.low * own.high > 0 for own in intervals])
    allowing, naive = np.mean(excluded, 0)
    assert allowing <= 0.15 < 0.5 < naive


def test_copies_of_a_patient_do_not_narrow_the_intervals():
    x, y = drawn(1)
    once, copied = cohort_of(x, y), cohort_of(np.tile(x, (4, 1)), np.tile(y, 4), patient_id=np.arange(1200) % 300)
    one, four = (review_rules(page(once, (0, ABOVE, 1.0)), own, seen=False).rules[0] for own in (once, copied))
    assert vars(four.observed["1"]) == pytest.approx(vars(one.observed["1"]))
    assert vars(four.points["1"]) == pytest.approx(vars(one.points["1"]), abs=0.03)


@pytest.mark.parametrize("task", ["classes", "number"])
def test_intervals_cover_known_points(task):
    random, model, covered = np.random.default_rng(0), None, []
    points = np.array([[1.2, 0, 0], [0, 0.8, 0]] if task == "classes" else [[1200.0], [800]])
    for _ in range(40):
        x = random.normal(size=(200, 2))
        totals = (x >= 0) @ points
        if task == "classes":
            y = (random.random((200, 1)) > softmax(totals, 1).cumsum(1)).sum(1)
        else:
            y = 1e6 + totals[:, 0] + 1000 * random.normal(size=200)
        cohort = cohort_of(x, y)
        model = model or page(cohort, (0, ABOVE, *points[0]), (1, ABOVE, *points[1]))
        for rule, true in zip(review_rules(model, cohort, seen=False).rules, points.max(1), strict=True):
            (estimate,) = rule.points.values()
            covered.append(estimate.low < true < estimate.high)
            assert estimate.high - estimate.low < 2 * true
    assert np.mean(covered) > 0.87  # three standard errors under 0.95
