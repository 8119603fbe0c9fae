"""The models that ours is set beside, each with its documented default settings."""

import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier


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


def _cart_conditions(model, X):
    return int((model.tree_.compute_node_depths() - 1)[model.tree_.children_left < 0].sum())


def _boosting_conditions(model, X):
    nodes = np.concatenate([tree.nodes for stage in model._predictors for tree in stage])
    return int(nodes["depth"][nodes["is_leaf"] == 1].sum())


def _ex_fuzzy_conditions(model, X):
    rules = model.internal_classifier().rule_base.get_rules()
    return int(sum((np.asarray(rule.antecedents) >= 0).sum() for rule in rules))


# name: (how to make it, how to count the conditions in all its rules)
PEERS = {
    "HistGradientBoosting": (lambda: HistGradientBoostingClassifier(random_state=0), _boosting_conditions),
    "PyTSK": (PyTSK, lambda model, X: 4 * X.shape[1]),
    "highFIS": (highfis, lambda model, X: 3 * X.shape[1]),
    "ex-fuzzy": (ex_fuzzy, _ex_fuzzy_conditions),
    "FIGS": (figs, lambda model, X: sum(map(_path_lengths, model.trees_))),
    "CART, 16 leaves": (lambda: DecisionTreeClassifier(max_leaf_nodes=16, random_state=0), _cart_conditions),
    "logistic regression": (lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)), None),
}
