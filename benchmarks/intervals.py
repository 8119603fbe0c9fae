"""How often the 95% intervals of `afinn evaluate` hold the truth, on generated tables whose answer is known.

    python benchmarks/intervals.py [--tables 40]

Each table has 400 rows: three columns that matter and five of noise. The truth for a learned page is its figure on
40,000 further rows. "New cohort" scores the page, frozen, on 400 others.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

from afinn_features.tables import ColumnRoles, make_cohort
from afinn_torch.evaluation.assessment import model_estimates
from afinn_torch.evaluation.review import Refitted, review_rules
from afinn_torch.rules.performance import model_figures
from afinn_torch.rules.rulebase import OutsideTrainingWarning
from afinn_torch.training import Config
from afinn_torch.training.fit import fit_cases
from afinn_torch.training.learning import complete, encode

ROWS, POPULATION = 400, 40_000


def drawn(random, rows, classify):
    table = pd.DataFrame(random.normal(size=(rows, 8))).add_prefix("x")
    table["x2"] = (table["x2"] > 0.5).astype(int)
    signal = 2 * expit(3 * table["x0"]) - 0.7 * table["x1"] + table["x2"] - 1.5
    table["y"] = (random.random(rows) < expit(signal)).astype(int) if classify else signal + random.normal(size=rows)
    return make_cohort(table, ColumnRoles(target=("y",)))


def scores(rules, cohort):
    return rules.predict_proba(cohort.inputs) if rules.classes else rules.decision_function(cohort.inputs)


def trials(random, population, classify):
    """For one table: each interval's kind, and whether it holds the truth."""
    training, new = drawn(random, ROWS, classify), drawn(random, ROWS, classify)
    layout, cases = encode(training.inputs, training.target, Config(), classify=classify)
    learned = complete(fit_cases(layout, cases.canonical(), Config()), layout, cases, Config(), with_folds=True)
    rules, refits = learned.rules, [Refitted(fold.model, fold.scored) for fold in learned.folds]
    truth = review_rules(rules.model, population, seen=False).rules
    reviews = {
        "cross-validated": review_rules(rules.model, training, refits, seen=True),
        "new cohort": review_rules(rules.model, new, seen=False),
    }
    for rows, review in reviews.items():
        for own, true in zip(review.rules, truth, strict=True):
            for kind in ("observed", "points"):
                for label, estimate in getattr(own, kind).items():
                    holds = estimate.low <= getattr(true, kind)[label].value <= estimate.high
                    yield rows, kind, holds

    (true,) = model_figures(rules.model, population.truth, scores(rules, population)).values()
    for rows, cohort, own in (("cross-validated", training, learned.held_out), ("new cohort", new, scores(rules, new))):
        estimates = model_estimates(rules.model, cohort.truth, own, np.ones(ROWS), cohort.groups)
        for name in ("calibration_slope", "calibration_intercept"):
            yield rows, name, estimates[name].low <= true[name] <= estimates[name].high


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tables", type=int, default=40, help="half with two classes, half for regression")
    count, random, found = parser.parse_args().tables // 2, np.random.default_rng(0), []
    warnings.simplefilter("ignore", OutsideTrainingWarning)
    for classify in (True, False):
        population = drawn(random, POPULATION, classify)
        found += [trial for _ in range(count) for trial in trials(random, population, classify)]
    table = pd.DataFrame(found, columns=["rows", "interval", "holds"])
    print(table.groupby(["rows", "interval"])["holds"].agg(coverage="mean", intervals="size").round(2).to_string())


if __name__ == "__main__":
    main()
