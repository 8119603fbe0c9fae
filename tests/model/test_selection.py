import numpy as np
import pytest
from sklearn.feature_selection import RFE
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from afinn_torch.selection import SVMRFE, margin_changes


@pytest.mark.parametrize("gamma", [0.005, 0.05, 0.5])
def test_margin_changes_equal_kernels_made_without_each_feature(gamma):
    rng = np.random.default_rng(0)
    points, a = rng.normal(size=(60, 7)), rng.normal(size=60)
    kernel = rbf_kernel(points, gamma=gamma)
    expected = [a @ (kernel - rbf_kernel(np.delete(points, i, 1), gamma=gamma)) @ a / 2 for i in range(7)]
    assert margin_changes(points, a, kernel, gamma) == pytest.approx(expected, abs=0.01 * np.abs(expected).max())


def test_only_the_rbf_margin_finds_a_ring():
    inputs = np.random.default_rng(0).normal(size=(400, 12))
    ring = np.hypot(inputs[:, 3], inputs[:, 8]) > 1.15
    assert SVMRFE(2).fit(inputs, ring).get_support(indices=True).tolist() == [3, 8]
    assert SVMRFE(2, kernel="linear").fit(inputs, ring).get_support(indices=True).tolist() != [3, 8]


def test_linear_ranking_equals_scikit_learns():
    rng = np.random.default_rng(1)
    inputs = scale(rng.normal(size=(400, 5)))
    labels = inputs @ [0.1, 3, 1, 2, 0.5] + rng.normal(size=400) > 0
    expected = RFE(SVC(kernel="linear", class_weight="balanced"), n_features_to_select=1).fit(inputs, labels).ranking_
    assert SVMRFE(1, kernel="linear", step=0).fit(inputs * [1, 1e4, 1, 1e-4, 1], labels).ranking_.tolist() == list(
        expected
    )


def test_constant_columns_go_first():
    inputs = np.random.default_rng(0).normal(size=(60, 4)) * [1, 0, 1, 1]
    assert not SVMRFE(3).fit(inputs, np.arange(60) % 3).get_support()[1]


def test_the_order_of_rows_does_not_change_the_selection():
    rng = np.random.default_rng(0)
    inputs = np.repeat(rng.normal(size=(400, 8)), 15, 1) + 0.1 * rng.normal(size=(400, 120))  # many near ties
    labels = inputs[:, 0] + 2 * rng.normal(size=400) > 0
    orders = (rng.permutation(400) for _ in range(5))
    assert len({tuple(SVMRFE().fit(inputs[rows], labels[rows]).get_support()) for rows in orders}) == 1
