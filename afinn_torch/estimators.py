"""scikit-learn estimators. They print nothing, write no file, and leave global seeds and threads alone."""

import inspect
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from afinn_features.files import StrPath
from afinn_torch.data.cases import Label
from afinn_torch.data.encoding import Floats, Table, as_frame
from afinn_torch.membership import Family, find_family
from afinn_torch.rules.links import decide

if TYPE_CHECKING:
    from lightning.pytorch import Callback

Membership = Family | Sequence[Family] | Mapping[str | int, Family]
RandomState = int | np.random.RandomState | None


class _RuleEstimator(BaseEstimator):  # type: ignore[misc]
    def _fit(self, X: Table, y: Any, **options: Any) -> Self:
        from afinn_torch.training import Config, fit_rules  # Lightning is slow to import, and predicting needs none

        config = Config.load(self.config)
        defaults = inspect.signature(type(self)).parameters
        settings = {
            name: value
            for name in ("max_rules", "max_conditions", "regularisation", "class_weight", "sensitivity")
            if name in defaults and (value := getattr(self, name)) != defaults[name].default
        }
        if self.membership != "gaussian":
            settings["membership"] = self._family_names(X)
        trainer = config.trainer | ({} if self.accelerator == "auto" else {"accelerator": self.accelerator})
        settings["trainer"] = trainer | ({"callbacks": list(self.callbacks)} if self.callbacks else {})
        if isinstance(self.random_state, np.random.RandomState):
            settings["seed"] = int(self.random_state.randint(1 << 31))
        elif self.random_state is not None:
            settings["seed"] = self.random_state
        self.rules_ = fit_rules(X, y, config.changed(settings, origin=type(self).__name__), **options)
        return self

    def _family_names(self, X: Table) -> str | dict[str, str]:
        asked = self.membership
        if not isinstance(asked, Mapping | list | tuple):
            return find_family(asked).name
        if not isinstance(asked, Mapping):
            if len(asked) != self.n_features_in_:
                raise ValueError(f"membership lists {len(asked)} families for {self.n_features_in_} features")
            asked = dict(enumerate(asked))
        names = dict(enumerate(as_frame(X).columns))
        return {names.get(key, str(key)): find_family(family).name for key, family in asked.items()}

    def _table(self, X: Table, *, reset: bool) -> Table:
        """A DataFrame passes as it is: the rules find their columns by name, in any order."""
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype == object and any(isinstance(v, str) for v in X.flat):
            X = pd.DataFrame(X).infer_objects()
        if reset:
            self._takes_frames = isinstance(X, pd.DataFrame)
        else:
            check_is_fitted(self, "rules_")
        if self._takes_frames and isinstance(X, pd.DataFrame):
            return validate_data(self, X, skip_check_array=True) if reset else X
        return validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")

    @property
    def feature_importances_(self) -> Floats:
        """For each column, the share of training cases decided by rules that use it, scaled to add up to 1."""
        check_is_fitted(self)
        shares = dict.fromkeys(self.rules_.model.columns, 0.0)
        for rule in self.rules_.model.rules:
            for condition in rule.conditions:
                shares[condition.input] += rule.decides or 0.0
        total = sum(shares.values()) or 1.0
        return np.array([share / total for share in shares.values()])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class AFINNClassifier(ClassifierMixin, _RuleEstimator):  # type: ignore[misc]
    """One page of fuzzy rules for two or more classes.

    Takes numbers at any scale, text, categorical and boolean columns, and missing cells.

    Args:
        membership: a family, a list with one for each column, or a mapping from column (or "*") to family.
        max_rules: a hard limit; by default the larger of 12 and 3 x classes.
        max_conditions: a hard limit for each rule; None gives dense rules.
        regularisation: a factor on the penalties, which already adapt to the table.
        class_weight: "balanced", or a weight for each class. It shifts the probabilities.
        sensitivity: for two classes, set the threshold to reach this on held-out predictions. Costs five more fits.
        positive: the class that sensitivity and scores speak of; by default `classes_[1]`.
        config: "paper" or a YAML file. Arguments that differ from their defaults override it.
        callbacks: more Lightning callbacks.
        random_state: None takes the config's seed, 0 by default, so that fits repeat.

    Attributes:
        rules_: the RuleBase, which is the whole model.
        classes_: the labels, in the order of `predict_proba`'s columns.
    """

    def __init__(
        self,
        membership: Membership = "gaussian",
        *,
        max_rules: int | None = None,
        max_conditions: int | None = 4,
        regularisation: float = 1.0,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        sensitivity: float | None = None,
        positive: Label | None = None,
        config: StrPath | None = None,
        accelerator: str = "auto",
        callbacks: "Sequence[Callback] | None" = None,
        random_state: RandomState = None,
    ) -> None:
        self.membership = membership
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.regularisation = regularisation
        self.class_weight = class_weight
        self.sensitivity = sensitivity
        self.positive = positive
        self.config = config
        self.accelerator = accelerator
        self.callbacks = callbacks
        self.random_state = random_state

    def fit(self, X: Table, y: Any, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Learn the rules. Rows that share a group stay together when the threshold is set."""
        X = self._table(X, reset=True)
        labels = pd.Series(column_or_1d(y, warn=True), name=getattr(y, "name", None))
        if not labels.isna().any():  # missing labels get a clearer message from the fit
            check_classification_targets(labels.to_numpy())
        self._fit(X, labels, positive=self.positive, sample_weight=sample_weight, groups=groups)
        self.classes_ = np.unique(column_or_1d(y))
        return self

    def predict_proba(self, X: Table) -> Floats:
        """(rows, classes)."""
        X = self._table(X, reset=False)
        return self.rules_.predict_proba(X)

    def predict(self, X: Table) -> NDArray[Any]:
        """Each row's class; for two classes, by the stored threshold."""
        probability = self.predict_proba(X)
        return np.asarray(self.classes_[decide(self.rules_.model, probability)])


class AFINNRegressor(RegressorMixin, _RuleEstimator):  # type: ignore[misc]
    """One page of fuzzy rules for one or several numeric targets. The arguments are `AFINNClassifier`'s."""

    def __init__(
        self,
        membership: Membership = "gaussian",
        *,
        max_rules: int | None = None,
        max_conditions: int | None = 4,
        regularisation: float = 1.0,
        config: StrPath | None = None,
        accelerator: str = "auto",
        callbacks: "Sequence[Callback] | None" = None,
        random_state: RandomState = None,
    ) -> None:
        self.membership = membership
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.regularisation = regularisation
        self.config = config
        self.accelerator = accelerator
        self.callbacks = callbacks
        self.random_state = random_state

    def fit(self, X: Table, y: Any, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Learn the rules. No row is held out, so `groups` changes nothing."""
        X = self._table(X, reset=True)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        y = y if isinstance(y, pd.Series | pd.DataFrame) else np.asarray(y)
        self._target_shape = y.shape[1:]
        return self._fit(X, y, classify=False, sample_weight=sample_weight, groups=groups)

    def predict(self, X: Table) -> Floats:
        """(rows,), or (rows, targets) if y had columns."""
        X = self._table(X, reset=False)
        return self.rules_.decision_function(X).reshape(-1, *self._target_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
