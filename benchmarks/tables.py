"""Accuracy, truth, steadiness and fit time on the public tables, beside the peers, in CPU time on one thread.

AFINN_DATA=... python benchmarks/tables.py [accuracy] [regression] [steadiness] [families] [large]
    [--peers NAME ...] [--results FILE]

With --results, each model's folds are kept in that CSV file, and a peer that is already there is not run again.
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
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from threadpoolctl import threadpool_limits

from afinn_torch import AFINNClassifier, AFINNRegressor
from afinn_torch.metrics import binary_figures
from afinn_torch.rules.records import opposes
from peers import PEERS, as_they_are

OURS = "afinn-torch"
KINDS = ("mixed", "classification")
FAMILIES = ("gaussian", "two_sided_gaussian", "bell", "triangular", "trapezoidal", "sigmoid")
# Every third table of each folder. No constant of the learner was chosen by its accuracy on these.
UNTUNED = ("glass", "magic", "spambase", "yeast", "contraception", "german_credit", "page_blocks", "diabetes")


def read_tables(kind):
    for path in sorted(Path(os.environ["AFINN_DATA"], "tables", kind).glob("*.csv")):
        frame = pd.read_csv(path)
        yield path.stem, frame.drop(columns="target"), frame["target"].to_numpy()


def read_by_hand(rules, X):
    """Work the page with straight lines between each term's printed ends."""
    *sentences, base = rules.sentences
    totals = np.tile(base.rule.then, (len(X), 1))
    for sentence in sentences:
        counts = np.ones(len(X))
        for clause in sentence.clauses:
            column, condition = X[clause.input.name], clause.condition
            if condition.levels:
                own = (column.isin(condition.levels) | (column.isna() & (None in condition.levels))) != bool(
                    condition.negated
                )
            elif condition.is_blank is not None:
                own = column.isna() == condition.is_blank
            elif clause.start is not None:
                own = ((column - clause.start) / (clause.full - clause.start)).clip(0, 1)
            elif condition.centre is not None:
                own = (1 - (column - (clause.low + clause.high) / 2).abs() / (clause.high - clause.low)).clip(0, 1)
            else:
                own = column.between(clause.low, clause.high)
            counts *= np.asarray(own) if condition.blank is None else np.where(column.isna(), condition.blank, own)
        totals += counts[:, None] * sentence.rule.then
    return rules.answers(totals)


def timed_fit(make, X, y):
    model, start = make(), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(X, y)
    return model, time.process_time() - start


def cross_validate(name, make, prepare, count, kind):
    """A row for each table and fold."""
    rows = []
    for table, X, labels in read_tables(kind):
        y, folds = np.unique(labels, return_inverse=True)[1], []
        risks, called = np.zeros(len(y)), np.zeros(len(y))
        for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
            known, asked = prepare(X.iloc[train], X.iloc[test])
            if not rows and not folds:
                timed_fit(make, known[::20], y[train][::20])  # imports are not part of a fit
            model, seconds = timed_fit(make, known, y[train])
            chances = model.predict_proba(asked)
            areas = [roc_auc_score(y[test] == k, chances[:, k]) for k in np.unique(y[test])]
            row = {
                "model": name,
                "kind": kind,
                "table": table,
                "AUC": np.mean(areas),
                "log loss": log_loss(y[test], chances),
            }
            row |= {"conditions": count(model, known) if count else np.nan, "fit, s": seconds}
            if isinstance(model, AFINNClassifier):
                stored, risks[test] = model.rules_.model, chances[:, 1]
                row |= {"rules": len(stored.rules), "opposed": sum(opposes(rule, stored.base) for rule in stored.rules)}
                row["by hand"] = (read_by_hand(model.rules_, asked) == model.predict(asked)).mean()
            folds.append(row)
        slope = binary_figures(y == 1, risks, called)["calibration_slope"] if risks.any() and y.max() == 1 else np.nan
        rows += [row | {"slope": float(slope)} for row in folds]
    return pd.DataFrame(rows)


def ours(family="gaussian"):
    return lambda: AFINNClassifier(family), as_they_are, lambda model, X: model.rules_.n_conditions


def show(frame):
    cells = frame.map(
        lambda v: "" if np.isnan(v) else f"{v:,.0f}" if v >= 100 else f"{v:.1f}" if v >= 4 else f"{v:.4f}"
    )
    lines = [[frame.index.name or "", *frame.columns], ["---"] * (frame.shape[1] + 1), *cells.itertuples()]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n", flush=True)


def accuracy(args):
    results = pd.read_csv(args.results) if args.results and args.results.exists() else pd.DataFrame({"model": []})
    results = results[results["model"] != OURS]
    for name, model in {OURS: ours(), **{name: PEERS[name] for name in args.peers}}.items():
        if name not in set(results["model"]):
            results = pd.concat([results, *(cross_validate(name, *model, kind) for kind in KINDS)])
            if args.results:
                results.to_csv(args.results, index=False)
    for kind, own in results.groupby("kind"):
        table = own.groupby("model")[["AUC", "log loss", "conditions", "fit, s"]].mean().rename_axis(kind)
        table["untuned AUC"] = own[own["table"].isin(UNTUNED)].groupby("model")["AUC"].mean()
        times = own.pivot_table(index="table", columns="model", values="fit, s")
        table["time / ours"] = times.sum() / times[OURS].sum()
        table["on the median table"] = times.div(times[OURS], axis=0).median()
        show(table.sort_values("AUC", ascending=False))
        by_table = own[own["model"] == OURS].groupby("table").mean(numeric_only=True)
        peers = own[own["model"].isin(["HistGradientBoosting", "EBM"])].pivot_table(
            index="table", columns="model", values="AUC"
        )
        show(pd.concat([by_table, by_table.mean().to_frame("mean").T]).join(peers))


def regression(args):
    models = {OURS: AFINNRegressor(), "HistGradientBoosting": HistGradientBoostingRegressor(), "ridge": RidgeCV()}
    folds = KFold(3, shuffle=True, random_state=0)
    scores = {
        table: {name: cross_val_score(model, X, y, cv=folds).mean() for name, model in models.items()}
        for table, X, y in read_tables("regression")
    }
    frame = pd.DataFrame(scores).rename_axis("R²")
    show(frame.assign(mean=frame.mean(axis=1)))


def steadiness(args):
    """The SD of a risk over five refits on 80% parts, its change with the seed, and rules from shuffled labels."""
    random, rows = np.random.default_rng(0), {}
    for table, X, y in read_tables("mixed"):
        if table in ("heart_hungary", "german_credit", "horse_colic", "adult"):
            parts = [random.permutation(len(y))[: round(0.8 * len(y))] for _ in range(50)]
            risks = [AFINNClassifier().fit(X.iloc[part], y[part]).predict_proba(X)[:, 1] for part in parts]
            spreads = np.reshape(risks, (10, 5, -1)).std(1).mean(1)  # one draw of five parts varies by a tenth
            seeds = [AFINNClassifier(random_state=seed).fit(X, y).predict_proba(X)[:, 1] for seed in (0, 1)]
            empty = [len(AFINNClassifier().fit(X, random.permutation(y)).rules_) == 0 for _ in range(20)]
            rows[table] = {"SD of a risk": spreads.mean(), "in the worst draw": spreads.max()}
            rows[table]["another seed"] = np.abs(np.subtract(*seeds)).mean()
            rows[table]["shuffled: no rule"] = np.mean(empty)
    show(pd.DataFrame(rows).T)


def families(args):
    results = pd.concat([cross_validate(family, *ours(family), "mixed") for family in FAMILIES])
    show(results.groupby("model", sort=False)[["AUC", "log loss", "conditions", "by hand", "fit, s"]].mean())


def large(args):
    for size, classes in ((50_000, 2), (10_000, 10)):
        X, y = make_classification(size + 10_000, 20, n_informative=10, n_classes=classes, random_state=0)
        rows = {}
        for name, (make, *_) in {OURS: ours(), **{n: PEERS[n] for n in ("PyTSK", "HistGradientBoosting")}}.items():
            timed_fit(make, X[:200], y[:200])
            model, seconds = timed_fit(make, X[:size], y[:size])
            chances = model.predict_proba(X[size:])
            rows[name] = {
                "AUC": np.mean([roc_auc_score(y[size:] == k, chances[:, k]) for k in range(classes)]),
                "fit, s": seconds,
            }
        show(pd.DataFrame(rows).T.rename_axis(f"{size:,} x 20, {classes} classes"))


def main():
    parts = {part.__name__: part for part in (accuracy, regression, steadiness, families, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--peers", nargs="*", default=list(PEERS))
    parser.add_argument("--results", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for part in args.parts:
            parts[part](args)


if __name__ == "__main__":
    main()
