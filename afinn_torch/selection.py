"""Feature selection by the margin of a support vector machine (SVM-RFE; Guyon et al., 2002)."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.svm import SVC
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from afinn_features.errors import InputError

_SERIES_TERMS = 6
_TOLERANCE = 1e-5  # under a looser one, the order of the rows decides between like features


class SVMRFE(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits an SVM, drops the features that matter least to its margin, and repeats.

    With multipliers a (signed by class) held fixed, a feature's score is (a'Ka - a'K₋ᵢa) / 2, where K₋ᵢ is the kernel
    without it. For the linear kernel that is wᵢ² / 2. Inputs are standardised first, classes are weighted equally,
    and with more than two classes the scores of each class against the rest are added.

    Args:
        n_features: how many to keep.
        step: the share of the remaining features dropped in a round; at least one goes.
        max_rows: a larger table is thinned evenly to this, since an SVM's cost grows with the square of its rows.

    Attributes:
        ranking_: 1 for a kept feature; larger the earlier a feature was dropped.
    """

    def __init__(
        self,
        n_features: int = 9,
        *,
        kernel: Literal["rbf", "linear"] = "rbf",
        C: float = 1.0,
        step: float = 0.25,
        max_rows: int = 3000,
    ) -> None:
        self.n_features = n_features
        self.kernel = kernel
        self.C = C
        self.step = step
        self.max_rows = max_rows

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Rank the columns of `X` on these rows."""
        if self.kernel not in ("rbf", "linear") or self.n_features < 1 or not 0 <= self.step < 1:
            raise InputError(f"SVMRFE needs kernel 'rbf' or 'linear', n_features >= 1 and 0 <= step < 1, got {self}")
        inputs, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        if len(labels) > self.max_rows:
            rows = np.argsort(labels, kind="stable")[np.linspace(0, len(labels) - 1, self.max_rows).astype(int)]
            inputs, labels = inputs[rows], labels[rows]
        classes = np.unique(labels)
        sides = [labels == label for label in (classes[1:] if len(classes) == 2 else classes)]
        spread = np.where(np.ptp(inputs, axis=0) > 0, inputs.std(0), np.inf)
        inputs = ((inputs - inputs.mean(0)) / spread).astype(np.float32)

        self.ranking_ = np.ones(inputs.shape[1], dtype=int)
        alive = np.arange(inputs.shape[1])
        while len(alive) > self.n_features:
            scores = np.where(np.isinf(spread[alive]), -np.inf, self._scores(inputs[:, alive], sides))
            count = min(max(1, int(self.step * len(alive))), len(alive) - self.n_features)
            alive = np.sort(alive[np.argsort(scores, kind="stable")[count:]])
            self.ranking_ += 1
            self.ranking_[alive] = 1
        return self

    def _scores(self, inputs: NDArray[np.float32], sides: list[NDArray[np.bool_]]) -> NDArray[np.float64]:
        gamma = 1 / inputs.shape[1]
        gram = inputs @ inputs.T
        if self.kernel == "rbf":
            half_norms = gram.diagonal() / 2
            gram -= half_norms
            gram -= half_norms[:, None]
            np.exp(np.multiply(gram, 2 * gamma, out=gram), out=gram)
        else:
            gram *= gamma  # on unit variances, libsvm crawls without it
        scores = np.zeros(inputs.shape[1])
        for side in sides:
            svm = SVC(kernel="precomputed", C=self.C, class_weight="balanced", tol=_TOLERANCE, random_state=0).fit(
                gram, side
            )
            support, multipliers = svm.support_, svm.dual_coef_[0].astype(np.float32)
            if self.kernel == "rbf":
                scores += margin_changes(inputs[support], multipliers, gram[support][:, support], gamma)
            else:
                scores += (multipliers @ inputs[support]) ** 2 / 2
        return scores

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.asarray(self.ranking_ == 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def margin_changes(points: NDArray[Any], multipliers: NDArray[Any], kernel: NDArray[Any], gamma: float) -> NDArray[Any]:
    """(a'Ka - a'K₋ᵢa) / 2 for every feature i of an RBF kernel.

    K₋ᵢ = K exp(γu²) exp(γv²) exp(-2γuv) for the feature's values u and v. The last factor's power series turns a
    kernel for each feature into a few matrix products; a feature with values too large for it is done directly.
    """
    weighted = kernel * multipliers * multipliers[:, None]
    scaled = points * points.dtype.type(np.sqrt(2 * gamma))
    by_series = np.abs(scaled).max(0) < 1.2
    without = np.zeros(points.shape[1])
    factor = np.exp(scaled[:, by_series] ** 2 / 2)
    for order in range(_SERIES_TERMS):
        without[by_series] += (-1) ** order * ((weighted @ factor) * factor).sum(0, dtype=np.float64)
        factor = factor * scaled[:, by_series] / points.dtype.type(np.sqrt(order + 1))
    for i in np.flatnonzero(~by_series):
        gaps = np.subtract.outer(scaled[:, i], scaled[:, i])
        np.exp(np.minimum(np.square(gaps, out=gaps), 160, out=gaps) / 2, out=gaps)
        without[i] = np.einsum("ij,ij->i", weighted, gaps).sum(dtype=np.float64)
    return np.asarray((weighted.sum(dtype=np.float64) - without) / 2)
