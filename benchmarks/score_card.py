"""The whole-number score card beside the fuzzy page that it was drawn from, on the public tables.

    AFINN_DATA=... python benchmarks/score_card.py [--seed 0]

Three folds of each two-class mixed table and each regression table. Page and card are both learned inside the fold.
"""

import argparse
import os
import warnings
from pathlib import Path

import pandas as pd
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold

from afinn_torch import RuleBase
from afinn_torch.rules.rulebase import OutsideTrainingWarning
from afinn_torch.scorecard.drawing import draw_card
from afinn_torch.training import Config, fit_rules
from afinn_torch.training.learning import encode


def figures(rules, X, y):
    if not rules.classes:
        return {"R²": r2_score(y, rules.predict(X)), "conditions": rules.n_conditions}
    risk = rules.predict_proba(X)[:, 1]
    return {"AUC": roc_auc_score(y, risk), "log loss": log_loss(y, risk), "conditions": rules.n_conditions}


def compare(kind, seed):
    classify, rows = kind == "mixed", []
    for path in sorted(Path(os.environ["AFINN_DATA"], "tables", kind).glob("*.csv")):
        X = pd.read_csv(path)
        y = X.pop("target")
        if classify and y.nunique() > 2:
            continue
        for train, test in (StratifiedKFold if classify else KFold)(3, shuffle=True, random_state=seed).split(X, y):
            page = fit_rules(X.iloc[train], y.iloc[train], classify=classify)
            layout, cases = encode(X.iloc[train], y.iloc[train], Config(), classify=classify)
            card = RuleBase(draw_card(page.model, layout, cases.canonical()))
            for name, rules in {"page": page, "card": card}.items():
                rows.append({"table": path.stem, "model": name, **figures(rules, X.iloc[test], y.iloc[test])})
    table = pd.DataFrame(rows).groupby(["table", "model"]).mean().unstack()
    table.loc["mean"] = table.mean()
    return table


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    seed = parser.parse_args().seed
    warnings.simplefilter("ignore", OutsideTrainingWarning)
    for kind in ("mixed", "regression"):
        print(compare(kind, seed).round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
