"""The models that ours is set beside, each with its documented default settings."""

import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler


class PyTSK:
    """scikit-pytsk with the settings of its quick start: 4 first-order rules, early stopping at patience 40."""

    def fit(self, X, y):
        from pytsk.gradient_descent import TSK, AntecedentGMF, EarlyStoppingACC, Wrapper, antecedent_init_center

        torch.manual_seed(0)
        self.scaler = StandardScaler().fit(X)
        X = self.scaler.transform(X)
        centres = antecedent_init_center(X, y, n_rule=4)
        premises = AntecedentGMF(in_dim=X.shape[1], n_rule=4, high_dim=True, init_center=centres)
        model = TSK(in_dim=X.shape[1], out_dim=int(y.max()) + 1, n_rule=4, antecedent=premises, order=1)
        optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, weight_decay=1e-8)
        X, X_stop, y, y_stop = train_test_split(X, y, test_size=0.2, random_state=0)
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            best = str(Path(folder, "best.pt"))
            stopping = EarlyStoppingACC(X_stop, y_stop, patience=40, save_path=best)
            self.wrapper = Wrapper(model, optimizer, torch.nn.CrossEntropyLoss(), epochs=300, callbacks=[stopping])
            self.wrapper.fit(X, y)
            self.wrapper.load(best)
        return self

    def predict_proba(self, X):
        return torch.from_numpy(self.wrapper.predict(self.scaler.transform(X))).double().softmax(1).numpy()

    def predict(self, X):
        return self.predict_proba(X).argmax(1)


def highfis():
    from highfis import HTSKClassifier

    model = HTSKClassifier(n_mfs=3, mf_init="kmeans", epochs=100, learning_rate=0.01, random_state=0)
    return make_pipeline(MinMaxScaler(), model)


def ex_fuzzy():
    from ex_fuzzy import FuzzyRulesClassifier

    return FuzzyRulesClassifier()


def figs():
    from imodels import FIGSClassifier

    return FIGSClassifier()


def _path_lengths(node, depth=0):
    """The conditions in a FIGS tree written as one rule a leaf."""
    return depth if node.left is None else _path_lengths(node.left, depth + 1) + _path_lengths(node.right, depth + 1)


def _boosting_conditions(model, X):
    nodes = np.concatenate([tree.nodes for stage in model._predictors for tree in stage])
    return int(nodes["depth"][nodes["is_leaf"] == 1].sum())


def _ex_fuzzy_conditions(model, X):
    rules = model.internal_classifier().rule_base.get_rules()
    return int(sum((np.asarray(rule.antecedents) >= 0).sum() for rule in rules))


def ebm():
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(interactions=0, outer_bags=4, max_rounds=2000, n_jobs=1)


def as_numbers(train, test):
    """For peers that take only numbers: categories one-hot, and blanks filled with the median and flagged."""
    coder = make_column_transformer(
        (SimpleImputer(strategy="median", add_indicator=True), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return coder.fit_transform(train), coder.transform(test)


def as_categories(train, test):
    text = train.select_dtypes(exclude="number")
    kinds = {name: pd.CategoricalDtype(column.dropna().unique()) for name, column in text.items()}
    return train.astype(kinds), test.astype(kinds)


def as_they_are(train, test):
    return train, test


# name: (how to make it, how it takes a table, how to count the conditions in all its rules)
PEERS = {
    "HistGradientBoosting": (
        lambda: HistGradientBoostingClassifier(random_state=0),
        as_categories,
        _boosting_conditions,
    ),
    "logistic regression": (
        lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        as_numbers,
        None,
    ),
    "EBM": (ebm, as_they_are, None),
    "FIGS": (figs, as_numbers, lambda model, X: sum(map(_path_lengths, model.trees_))),
    "PyTSK": (PyTSK, as_numbers, lambda model, X: 4 * X.shape[1]),
    "highFIS": (highfis, as_numbers, lambda model, X: 3 * X.shape[1]),
    "ex-fuzzy": (ex_fuzzy, as_numbers, _ex_fuzzy_conditions),
}
