"""Accuracy, readability and fit time on the public tables, beside the peers, on one thread.

AFINN_DATA=... python benchmarks/tables.py [peers] [families] [regression] [large] [--chart FILE]
"""

import argparse
import contextlib
import io
import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from threadpoolctl import threadpool_limits

from afinn_torch import AFINNClassifier, AFINNRegressor
from peers import PEERS

OURS = "afinn-torch"
FAMILIES = ("gaussian", "two_sided_gaussian", "bell", "triangular", "trapezoidal", "sigmoid")


def read_tables(kind):
    for path in sorted(Path(os.environ["AFINN_DATA"], "tables", kind).glob("*.csv")):
        frame = pd.read_csv(path)
        yield path.stem, frame.drop(columns="target").to_numpy(float), frame["target"].to_numpy()


def read_by_hand(rules, X):
    """Add up the consequents of the rules whose printed ranges hold, or take "otherwise"."""
    *sentences, otherwise = rules.sentences
    holds = np.ones((len(X), len(sentences)), bool)
    for j, sentence in enumerate(sentences):
        for clause in sentence.clauses:
            column = X[:, rules.model.columns.index(clause.input.name)]
            holds[:, j] &= (clause.low <= column) & (column <= clause.high)
    sums = holds @ np.reshape([sentence.rule.then for sentence in sentences], (-1, rules.model.n_outputs))
    return rules.answers(np.where(holds.any(1)[:, None], sums, otherwise.rule.then))


def timed_fit(make, X, y):
    model, start = make(), time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(X, y)
    return model, time.perf_counter() - start


def cross_validate(models):
    """A row for each model, table and fold. The models take turns, so a slow minute slows them all."""
    rows = []
    for number, (table, X, labels) in enumerate(read_tables("classification")):
        y = np.unique(labels, return_inverse=True)[1]
        for fold, (train, test) in enumerate(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y)):
            for name, (make, count) in models.items():
                if number == fold == 0:
                    timed_fit(make, X[::10], y[::10])  # imports are not part of a fit
                model, seconds = timed_fit(make, X[train], y[train])
                answers = np.ravel(model.predict(X[test])).astype(int)
                row = {"model": name, "table": table, "accuracy": balanced_accuracy_score(y[test], answers)}
                row |= {"log loss": log_loss(y[test], model.predict_proba(X[test])), "fit, s": seconds}
                row["conditions"] = count(model, X) if count else np.nan
                if isinstance(model, AFINNClassifier):
                    row["read by hand"] = (read_by_hand(model.rules_, X[test]) == answers).mean()
                rows.append(row)
    return pd.DataFrame(rows)


def ours(family="gaussian"):
    return lambda: AFINNClassifier(family), lambda model, X: model.rules_.n_conditions


def show(frame):
    cells = frame.map(lambda v: "" if np.isnan(v) else f"{v:,.0f}" if v >= 20 and v % 1 == 0 else f"{v:.3f}")
    lines = [[frame.index.name or "", *frame.columns], ["---"] * (frame.shape[1] + 1), *cells.itertuples()]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n", flush=True)


def means(results):
    table = results.drop(columns="table").groupby("model", sort=False).mean()
    return table.assign(conditions=table["conditions"].round())


def compare_peers(chart):
    results = cross_validate({OURS: ours(), **PEERS})
    table = means(results)
    show(table.assign(**{"time / ours": table["fit, s"] / table.loc[OURS, "fit, s"]}))
    by_table = results.pivot_table(index="table", columns="model", values="accuracy")
    show(by_table[[OURS, "HistGradientBoosting", "PyTSK", "highFIS"]])
    if chart:
        draw(table.dropna(subset="conditions"), table.loc["logistic regression", "accuracy"], chart)


def draw(table, linear, path):
    figure = Figure(figsize=(7.2, 3.8), dpi=120, layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="conditions in all rules", ylabel="mean balanced accuracy")
    axes.axhline(linear, color="0.7", linestyle=":", linewidth=1)
    axes.annotate("logistic regression", (1, linear), (-4, 3), ("axes fraction", "data"), "offset points", ha="right")
    for name, row in table.iterrows():
        colour, side = "#D55E00" if name == OURS else "#0072B2", -1 if name in ("HistGradientBoosting", "FIGS") else 1
        note = " (+ a linear model a rule)" if name in ("PyTSK", "highFIS") else ""
        point = row["conditions"], row["accuracy"]
        axes.scatter(*point, color=colour, s=70 if name == OURS else 36, zorder=3)
        align = {"ha": "left" if side > 0 else "right", "va": "center"}
        axes.annotate(name + note, point, (8 * side, 0), textcoords="offset points", color=colour, **align)
    axes.set_xlim(left=15)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("Twelve public tables, default settings", loc="left")
    figure.savefig(path)


def compare_regression():
    models = {OURS: AFINNRegressor(), "HistGradientBoosting": HistGradientBoostingRegressor(), "ridge": RidgeCV()}
    folds = KFold(3, shuffle=True, random_state=0)
    scores = {
        table: {name: cross_val_score(model, X, y, cv=folds).mean() for name, model in models.items()}
        for table, X, y in read_tables("regression")
    }
    frame = pd.DataFrame(scores).rename_axis("R²")
    show(frame.assign(mean=frame.mean(axis=1)))


def compare_large():
    X, y = make_classification(60_000, 20, n_informative=10, random_state=0)
    rows = {}
    for name, (make, _) in {OURS: ours(), **{n: PEERS[n] for n in ("PyTSK", "HistGradientBoosting")}}.items():
        timed_fit(make, X[:200], y[:200])
        model, seconds = timed_fit(make, X[:50_000], y[:50_000])
        rows[name] = {"accuracy": balanced_accuracy_score(y[50_000:], model.predict(X[50_000:])), "fit, s": seconds}
    show(pd.DataFrame(rows).T.rename_axis("50,000 x 20"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["peers", "families", "regression", "large"])
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    parts = {
        "peers": lambda: compare_peers(args.chart),
        "families": lambda: show(means(cross_validate({family: ours(family) for family in FAMILIES}))),
        "regression": compare_regression,
        "large": compare_large,
    }
    with threadpool_limits(1):
        for part in args.parts:
            parts[part]()


if __name__ == "__main__":
    main()
