"""The models that rules are compared with. Each is scaled, tuned and calibrated inside the fold."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

from afinn_features.tables import Cohort
from afinn_torch.data.splits import Rows, make_folds
from afinn_torch.evaluation.answers import Answers
from afinn_torch.metrics import Floats, auc
from afinn_torch.training import Config

SVM_ROWS = 10_000  # its time grows with the square of the rows, so it learns from a sample
_FULL_BATCH_ROWS = 10_000
_INNER_FOLDS = 3
_CLIP = 5  # standard deviations; one wild cell must not sink a baseline

Estimator = Any
Candidates = Callable[[int, int, bool], list[Estimator]]  # from rows, columns and whether to classify


def _linear(rows: int, columns: int, classify: bool) -> list[Estimator]:
    if not classify:
        return [RidgeCV(np.logspace(-3, 4, 8))]
    return [LogisticRegression(C=strength, max_iter=300) for strength in (0.01, 0.1, 1.0, 10.0)]


def _perceptron(rows: int, columns: int, classify: bool) -> list[Estimator]:
    kind = MLPClassifier if classify else MLPRegressor
    solver, rounds = ("lbfgs", 150) if rows <= _FULL_BATCH_ROWS else ("adam", 30)
    decay = max(0.1, columns / 30) if solver == "lbfgs" else 1e-4  # more inputs, more to overfit
    return [
        kind(hidden_layer_sizes=(32,), activation="logistic", solver=solver, alpha=decay * factor, max_iter=rounds)
        for factor in ([1] if classify or solver == "adam" else [0.1, 10])
    ]


def _svm(rows: int, columns: int, classify: bool) -> list[Estimator]:
    return [SVC(C=1.0, class_weight="balanced")] if classify else [SVR(C=0.3), SVR(C=5.0)]


def _boosting(rows: int, columns: int, classify: bool) -> list[Estimator]:
    kind = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    return [kind(early_stopping=False, min_samples_leaf=min(20, max(rows // 10, 1)))]


@dataclass(frozen=True)
class Baseline:
    """A scikit-learn model as a learner.

    Grouped inner folds choose among its candidate settings and calibrate its scores. It then decides as rules
    fitted with `config` do: by the same class weights, or at a threshold for the same sensitivity.
    """

    candidates: Candidates
    config: Config
    most_rows: int | None = None

    def __call__(self, training: Cohort, inputs: pd.DataFrame) -> Answers:
        if self.most_rows is not None and len(training.groups) > self.most_rows:
            random = np.random.default_rng(self.config.seed)
            training = training.take(random.choice(len(training.groups), self.most_rows, replace=False))
        known, asked = _matrices(training.inputs, inputs)
        models = self.candidates(len(known), known.shape[1], bool(training.classes))
        for model in models:
            if "random_state" in model.get_params():
                model.set_params(random_state=self.config.seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the budgets of iterations are deliberate
            if training.classes:
                return self._classify(models, training, known, asked)
            return self._regress(models, training, known, asked)

    def _regress(self, models: Sequence[Estimator], training: Cohort, known: Floats, asked: Floats) -> Answers:
        folds = _inner_folds(np.zeros(len(known), dtype=np.intp), training.groups, self.config.seed)
        candidates = [{"regressor": [model]} for model in models]
        learner = TransformedTargetRegressor(models[0], transformer=StandardScaler())
        if len(models) > 1:
            learner = GridSearchCV(learner, candidates, scoring="neg_mean_squared_error", cv=folds)
        columns = [learner.fit(known, target).predict(asked) for target in training.truth.T]
        return Answers(np.column_stack(columns), np.zeros(len(asked), dtype=np.intp))

    def _classify(self, models: Sequence[Estimator], training: Cohort, known: Floats, asked: Floats) -> Answers:
        present, truth = np.unique(training.truth, return_inverse=True)
        folds = _inner_folds(truth, training.groups, self.config.seed)
        tried = [_inner_scores(model, known, truth, folds) for model in models]
        best = int(np.argmax([_merit(truth, scores) for scores in tried]))
        slope, offsets = _calibration(truth, tried[best])
        values = np.zeros((len(asked), len(training.classes)))
        values[:, present] = softmax(slope * _scores(models[best].fit(known, truth), asked) + offsets, axis=1)
        if self.config.sensitivity is None or training.positive is None:
            return Answers(values, (values * self._class_weights(training)).argmax(1))

        positive = training.classes.index(training.positive)
        inner = softmax(slope * tried[best] + offsets, axis=1)[truth == positive, positive]
        threshold = np.quantile(inner, 1 - self.config.sensitivity, method="lower")
        return Answers(values, np.where(values[:, positive] >= threshold, positive, 1 - positive))

    def _class_weights(self, training: Cohort) -> Floats:
        if self.config.class_weight == "balanced":
            return 1 / np.maximum(np.bincount(training.truth, minlength=len(training.classes)), 1)
        given = {str(label): weight for label, weight in (self.config.class_weight or {}).items()}
        return np.array([given.get(str(label), 1.0) for label in training.classes])


def baselines(config: Config, classify: bool) -> dict[str, Baseline]:
    """The four baselines by name."""
    return {
        "logistic regression" if classify else "ridge regression": Baseline(_linear, config),
        "multilayer perceptron": Baseline(_perceptron, config),
        "RBF SVM": Baseline(_svm, config, SVM_ROWS),
        "gradient boosting": Baseline(_boosting, config),
    }


def _matrices(training: pd.DataFrame, asked: pd.DataFrame) -> tuple[Floats, Floats]:
    """Both frames as numbers: filled, standardised and one-hot coded by what the training rows hold."""
    scaler = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        StandardScaler(),
        FunctionTransformer(np.clip, kw_args={"a_min": -_CLIP, "a_max": _CLIP}),
    )
    one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=50, sparse_output=False)
    coder = make_column_transformer((scaler, make_column_selector(dtype_include="number")), remainder=one_hot)
    return coder.fit_transform(training), coder.transform(asked)


def _scores(model: Estimator, inputs: Floats) -> Floats:
    """(rows, classes) on the scale of logits."""
    if not hasattr(model, "decision_function"):
        return np.asarray(np.log(model.predict_proba(inputs).clip(1e-12)))
    scores = model.decision_function(inputs)
    return np.asarray(np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores)


def _inner_folds(truth: NDArray[np.intp], groups: NDArray[np.int64], seed: int) -> list[tuple[Rows, Rows]]:
    """Grouped folds of the training rows. Where a class is too rare for that, the rows are scored by their own fit."""
    count, every_row = min(_INNER_FOLDS, len(np.unique(groups))), np.arange(len(truth))
    folds = make_folds(len(truth), count, labels=truth, groups=groups, seed=seed) if count > 1 else []
    usable = folds and all(len(np.unique(truth[rows])) > truth.max() and len(held) for rows, held in folds)
    return folds if usable else [(every_row, every_row)]


def _inner_scores(model: Estimator, known: Floats, truth: NDArray[np.intp], folds: list[tuple[Rows, Rows]]) -> Floats:
    scores = np.empty((len(truth), truth.max() + 1))
    for rows, held in folds:
        scores[held] = _scores(clone(model).fit(known[rows], truth[rows]), known[held])
    return scores


def _merit(truth: NDArray[np.intp], scores: Floats) -> float:
    probability = softmax(scores, axis=1)
    return float(np.mean([auc(truth == code, column) for code, column in enumerate(probability.T)]))


def _calibration(truth: NDArray[np.intp], scores: Floats) -> tuple[float, Floats]:
    """Platt's scaling for any number of classes: one positive slope, and an offset for each class.

    scikit-learn's lets the slope turn negative, which reverses a weak model's ranking in some folds.
    """
    one_hot = truth[:, None] == np.arange(scores.shape[1])
    wanted = (one_hot * len(truth) + 1) / (len(truth) + scores.shape[1])  # short of 0 and 1, so the slope stays finite

    def loss(parameters: Floats) -> tuple[float, Floats]:
        log_probability = log_softmax(parameters[0] * scores + parameters[1:], axis=1)
        error = (np.exp(log_probability) - wanted) / len(truth)
        return -(wanted * log_probability).sum() / len(truth), np.r_[(error * scores).sum(), error.sum(0)]

    start = np.r_[1.0, np.zeros(scores.shape[1])]
    fitted = minimize(loss, start, jac=True, bounds=[(0.05, None)] + [(None, None)] * scores.shape[1]).x
    return float(fitted[0]), fitted[1:]
