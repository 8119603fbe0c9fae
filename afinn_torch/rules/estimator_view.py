"""What scikit-learn asks of a fitted estimator, for a model that was loaded from its file."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from afinn_torch.data.encoding import Floats, Table
from afinn_torch.rules.schema import Model


class FittedEstimator:
    """It is frozen, as scikit-learn's FrozenEstimator is: `fit` changes nothing, and a clone is the same model."""

    model: Model

    def predict(self, X: Table) -> NDArray[Any]:
        """Each row's answer."""
        raise NotImplementedError

    def fit(self, X: Table, y: Any = None, **ignored: Any) -> Self:
        """Leave the rules as they are; `refit` adapts them."""
        return self

    def score(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy, or R²."""
        from sklearn.metrics import accuracy_score, r2_score  # slow to import

        return float(
            (accuracy_score if self.model.classes else r2_score)(y, self.predict(X), sample_weight=sample_weight)
        )

    @property
    def classes_(self) -> NDArray[Any]:
        """In the order of `predict_proba`'s columns."""
        if not self.model.classes:
            raise AttributeError("rules that predict a number have no classes_")
        return np.array(self.model.classes, dtype=object if isinstance(self.model.classes[0], str) else None)

    @property
    def n_features_in_(self) -> int:
        """The number of training columns."""
        return len(self.model.columns)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """Their names."""
        return np.array(self.model.columns, dtype=object)

    @property
    def feature_importances_(self) -> Floats:
        """Each training column's share in the variation of the rules' contributions."""
        if self.model.importances is None:
            raise AttributeError("this file holds no importances; refit it to a table to get them")
        return np.array([self.model.importances.get(name, 0.0) for name in self.model.columns])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """There is nothing to set."""
        return {}

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        classify = bool(self.model.classes)
        return Tags(
            estimator_type="classifier" if classify else "regressor",
            target_tags=TargetTags(required=False),
            classifier_tags=ClassifierTags() if classify else None,
            regressor_tags=None if classify else RegressorTags(),
            input_tags=InputTags(allow_nan=True, string=True),
        )
