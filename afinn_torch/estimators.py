"""scikit-learn estimators. They print nothing, write no file, and leave global seeds and threads alone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Final, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from afinn_features.files import StrPath
from afinn_torch.data.encoding import Floats, Table, as_frame, on_host
from afinn_torch.data.layout import Label, plain_labels, read_targets
from afinn_torch.membership import Family, find_family
from afinn_torch.membership.travelling import register, script_families
from afinn_torch.rules.links import decide

if TYPE_CHECKING:
    from lightning.pytorch import Callback

FROM_CONFIG: Final = "config"  # the default of a setting: whatever the config says
Unset = Literal["config"]
Membership = Family | Sequence[Family] | Mapping[str | int, Family]
Directions = Mapping[str | int, int] | Sequence[int] | None
Part = Callable[..., Any] | str | Mapping[str, Any] | None
RandomState = int | np.random.RandomState | None

_SETTINGS = ("max_rules", "max_conditions", "regularisation", "class_weight", "sensitivity")
_PARTS = ("given_rules", "loss", "penalty", "optimizer")


class _RuleEstimator(BaseEstimator):  # type: ignore[misc]
    def _fit(self, X: Table, y: Any, **options: Any) -> Self:
        from afinn_torch.training import Config, fit_rules  # Lightning is slow to import, and predicting needs none

        config, given = Config.load(self.config), self.get_params(deep=False)
        settings = {name: given[name] for name in _SETTINGS if given.get(name, FROM_CONFIG) != FROM_CONFIG}
        settings |= {name: given[name] for name in _PARTS if given[name] is not None}
        if isinstance(self.membership, Mapping | list | tuple):
            settings["membership"] = {k: find_family(v).name for k, v in self._by_column("membership", X).items()}
        elif self.membership != FROM_CONFIG:
            settings["membership"] = find_family(self.membership).name
        if self.monotonic_cst is not None:
            settings["monotonic_cst"] = self._by_column("monotonic_cst", X)
        settings["trainer"] = config.trainer | dict(self.trainer or {})
        if self.accelerator != FROM_CONFIG:
            settings["trainer"]["accelerator"] = self.accelerator
        if self.callbacks:
            settings["trainer"]["callbacks"] = [*(settings["trainer"].get("callbacks") or ()), *self.callbacks]
        if isinstance(self.random_state, np.random.RandomState):
            settings["seed"] = int(self.random_state.randint(1 << 31))
        elif self.random_state is not None:
            settings["seed"] = self.random_state
        self.rules_ = fit_rules(X, y, config.changed(settings, origin=type(self).__name__), **options)
        return self

    def _by_column(self, argument: str, X: Table) -> dict[str, Any]:
        """An argument that is given for each column in order, or by a column's name or position."""
        asked = getattr(self, argument)
        if not isinstance(asked, Mapping):
            if len(asked) != self.n_features_in_:
                raise ValueError(f"{argument} has {len(asked)} entries for {self.n_features_in_} features")
            asked = dict(enumerate(asked.tolist() if isinstance(asked, np.ndarray) else asked))
        names = dict(enumerate(as_frame(X).columns))
        return {names.get(key, str(key)): value for key, value in asked.items()}

    def _table(self, X: Table, *, reset: bool) -> Table:
        """A DataFrame passes as it is: the rules find their columns by name, in any order."""
        X = X.to_pandas() if hasattr(X, "to_pandas") else on_host(X)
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
        """Each column's share in the variation of the rules' contributions. With any rule, they add up to 1."""
        check_is_fitted(self)
        return self.rules_.feature_importances_

    def __getstate__(self) -> dict[str, Any]:
        asked = self.membership.values() if isinstance(self.membership, Mapping) else self.membership
        families = script_families(asked if isinstance(asked, Iterable) and not isinstance(asked, str) else [asked])
        return {**super().__getstate__(), "_families": families}

    def __setstate__(self, state: dict[str, Any]) -> None:
        register(state.pop("_families", ()))
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class AFINNClassifier(ClassifierMixin, _RuleEstimator):  # type: ignore[misc]
    """One page of fuzzy rules for two or more classes.

    Takes numbers at any scale, text, categorical and boolean columns, and missing cells.

    Args:
        membership: a family, a list with one for each column, or a mapping from column (or "*") to family.
        max_rules: a hard limit; by default the larger of 20 and 3 x classes.
        max_conditions: a hard limit for each learned rule; by default 4, and None sets none.
        monotonic_cst: by column, 1 where the positive class's risk may only rise, and -1 where it may only fall.
        given_rules: sentences that training keeps, such as "IF age above 65 AND smoker is yes THEN +1".
        regularisation: a factor on the penalties and on the price of a rule.
        class_weight: "balanced", or a weight for each class. It shifts the probabilities.
        sensitivity: for two classes, set the threshold to reach this on held-out predictions. Costs five more fits.
        positive: the class that points, directions and sensitivity speak of; by default `classes_[1]`.
        loss: from outputs and targets, both (rows, outputs), to a loss for each row.
        penalty: from the network to a term that is added to the mean loss.
        optimizer: from the network's parameters to a torch optimiser.
        config: "paper" or a YAML file. It supplies every setting that is left at "config".
        callbacks: more Lightning callbacks.
        trainer: arguments of Lightning's Trainer.
        random_state: None takes the config's seed, 0 by default, so that fits repeat.

    Attributes:
        rules_: the RuleBase, which is the whole model.
        classes_: the labels, in the order of `predict_proba`'s columns.
    """

    def __init__(
        self,
        membership: Membership = FROM_CONFIG,
        *,
        max_rules: int | Unset | None = FROM_CONFIG,
        max_conditions: int | Unset | None = FROM_CONFIG,
        monotonic_cst: Directions = None,
        given_rules: Sequence[str] | str | None = None,
        regularisation: float | Unset = FROM_CONFIG,
        class_weight: Literal["balanced"] | Mapping[Any, float] | Unset | None = FROM_CONFIG,
        sensitivity: float | Unset | None = FROM_CONFIG,
        positive: Label | None = None,
        loss: Part = None,
        penalty: Part = None,
        optimizer: Part = None,
        config: StrPath | None = None,
        accelerator: str = FROM_CONFIG,
        callbacks: "Sequence[Callback] | None" = None,
        trainer: Mapping[str, Any] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.membership = membership
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.monotonic_cst = monotonic_cst
        self.given_rules = given_rules
        self.regularisation = regularisation
        self.class_weight = class_weight
        self.sensitivity = sensitivity
        self.positive = positive
        self.loss = loss
        self.penalty = penalty
        self.optimizer = optimizer
        self.config = config
        self.accelerator = accelerator
        self.callbacks = callbacks
        self.trainer = trainer
        self.random_state = random_state

    def fit(self, X: Table, y: Any, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Learn the rules. Rows that share a group, such as a patient's visits, are held out together."""
        X = self._table(X, reset=True)
        is_column = isinstance(y, pd.Series) or hasattr(y, "to_list")
        labels = read_targets(y if is_column else column_or_1d(on_host(y), warn=True)).iloc[:, 0]
        check_classification_targets(plain_labels(labels))
        self._fit(X, labels, positive=self.positive, sample_weight=sample_weight, groups=groups)
        self.classes_ = np.unique(plain_labels(labels))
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
        membership: Membership = FROM_CONFIG,
        *,
        max_rules: int | Unset | None = FROM_CONFIG,
        max_conditions: int | Unset | None = FROM_CONFIG,
        monotonic_cst: Directions = None,
        given_rules: Sequence[str] | str | None = None,
        regularisation: float | Unset = FROM_CONFIG,
        loss: Part = None,
        penalty: Part = None,
        optimizer: Part = None,
        config: StrPath | None = None,
        accelerator: str = FROM_CONFIG,
        callbacks: "Sequence[Callback] | None" = None,
        trainer: Mapping[str, Any] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.membership = membership
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.monotonic_cst = monotonic_cst
        self.given_rules = given_rules
        self.regularisation = regularisation
        self.loss = loss
        self.penalty = penalty
        self.optimizer = optimizer
        self.config = config
        self.accelerator = accelerator
        self.callbacks = callbacks
        self.trainer = trainer
        self.random_state = random_state

    def fit(self, X: Table, y: Any, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Learn the rules. Rows that share a group, such as a patient's visits, are held out together."""
        X = self._table(X, reset=True)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        y = y if hasattr(y, "to_numpy") else np.asarray(on_host(y))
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
