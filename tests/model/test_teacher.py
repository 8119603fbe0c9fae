"""The teacher of small tables: what it sees, the rows that it makes up, and what it does for a page."""

import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.datasets import load_iris

from afinn_torch import AFINNClassifier
from afinn_torch.constants import TEACHING
from afinn_torch.data.cases import Cases
from afinn_torch.objectives import Loss
from afinn_torch.training.teacher import taught


@pytest.fixture
def random():
    return np.random.default_rng(0)


def teach(inputs, labels, levels=None):
    cases = Cases(torch.tensor(inputs).float(), torch.tensor(labels).float()[:, None], torch.ones(len(labels)))
    return taught(cases, levels or {}, Loss.of(cases))


def test_made_up_rows_are_like_real_ones(random):
    size, level, count = random.normal(size=300), random.integers(12, size=300), random.integers(4, size=300)
    twin = np.where(random.random(300) < 0.1, np.nan, size)
    cases, _ = teach(np.c_[size, twin, level, count], size > 0, {2: 12})
    new_size, new_twin, new_level, new_count = cases.inputs[300:].double().numpy().T
    assert (set(new_level), set(new_count)) == (set(level), set(count))
    assert np.isin(new_size, size.astype(np.float32)).mean() < 0.05
    assert size.min() - 1e-6 <= new_size.min() < new_size.max() <= size.max() + 1e-6
    known = ~np.isnan(new_twin)
    assert known.mean() == pytest.approx(0.9, abs=0.04)
    # Two equal columns stay equal where neither cell is swapped, and mixing moves both alike.
    likeness = np.corrcoef(new_size[known], new_twin[known])[0, 1]
    assert likeness == pytest.approx((1 - TEACHING.swapped) ** 2, abs=0.08)


def test_rules_claim_no_more_than_the_teacher_explained_on_held_out_rows(random):
    inputs = random.normal(size=(1000, 5))
    risks = expit(inputs.sum(1))
    cases, loss = teach(inputs, random.random(1000) < risks)
    loss.measure(40 * cases.outcomes()[0] - 20, cases)  # outputs that know every label
    assert loss.unexplained == pytest.approx(np.mean(risks * (1 - risks)) / 0.25, abs=0.05)


def test_the_teacher_follows_values_that_rows_share(random):
    settings = random.normal(size=(12, 6))  # a machine is set to one of 12 values in each of 6 columns
    chosen = random.integers(12, size=(500, 6))
    totals = random.choice([-1, 1], (12, 6))[chosen, range(6)].sum(1)
    _, loss = teach(settings[chosen, range(6)], totals + random.normal(size=500) / 2 > 0)
    assert loss.least_unexplained < 0.74  # the smooth members alone leave 0.8


def test_classes_that_lie_apart_get_a_short_page():
    model = AFINNClassifier().fit(*(table := load_iris(return_X_y=True)))
    assert len(model.rules_) <= 12
    assert model.score(*table) > 0.95
