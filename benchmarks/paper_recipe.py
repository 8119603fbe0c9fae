"""The paper's recipe beside an RBF SVM on the same nine features, which are selected anew inside each of 5 folds.

    AFINN_DATA=... python benchmarks/paper_recipe.py [--table FILE]

The default recipe chooses among all the features.
Melanoma against nevus, on isic2017's train and validation splits. The table is extracted first if it does not exist.
"""

import argparse
import os
import statistics
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from afinn_features.parallel import Workers
from afinn_features.tables import ColumnRoles, load_cohort
from afinn_torch import cli
from afinn_torch.cli.workers import add_worker_arguments
from afinn_torch.data.layout import encode_table
from afinn_torch.evaluation.assessment import RULES
from afinn_torch.evaluation.baselines import baselines
from afinn_torch.evaluation.cross_validation import cross_validate, learn_rules
from afinn_torch.metrics import PAPER_SENSITIVITY
from afinn_torch.training import Config
from afinn_torch.training.preparation import prepare

PAPER = Config.load("paper")


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--table", type=Path, default=Path("runs/isic2017-paper.parquet"), help="the 282 features")
    add_worker_arguments(parser)
    return parser


def melanomas_and_nevi(table):
    """isic2017 without its test split, measured with the classical outlines."""
    if not table.exists():
        folder = Path(os.environ["AFINN_DATA"]) / "isic2017"
        options = ["--labels", folder / "labels.csv", "--features", "paper", "--out", table]
        if failure := cli.main(["extract", *map(str, [folder / "images", *options])]):
            sys.exit(failure)
    return load_cohort(table, ColumnRoles(classes=("nevus", "melanoma"), positive=("melanoma",))).training_part()


def on_columns(learner, columns, training, inputs):
    return learner(replace(training, inputs=training.inputs[columns]), inputs[columns])


def on_selected_features(learner, training, inputs):
    layout, cases = encode_table(training.inputs, training.target, classify=True, positive=training.positive)
    columns = list(prepare(layout, cases.canonical(), PAPER, ()).layout.names)
    return on_columns(learner, columns, training, inputs)


def markdown_row(*cells):
    return "| " + " | ".join(cells) + " |"


def figure_cells(figures, *names):
    return [format(figures[name], ".3f") for name in names]


def median_and_range(counts):
    return f"{statistics.median(counts):g} ({min(counts)} to {max(counts)})"


def main():
    args = argument_parser(__doc__).parse_args()
    learners = {
        RULES: partial(learn_rules, PAPER),
        "RBF SVM": partial(on_selected_features, baselines(PAPER, classify=True)["RBF SVM"]),
        "default recipe": partial(learn_rules, Config(class_weight="balanced")),  # weighted, as the paper's is
    }
    cohort = melanomas_and_nevi(args.table)
    workers = Workers(args.jobs, args.scheduler)
    report = cross_validate(cohort, learners, 5, at_sensitivity=PAPER_SENSITIVITY, workers=workers).report
    findings, shown = report.overall, ("sensitivity", "specificity", "specificity_at_paper_sensitivity", "auc")
    print(*(note for note in report.notes if note.startswith(("Left out", "Rows"))), "", sep="\n")
    print(markdown_row("model", "sensitivity", "specificity", "specificity at 81.5% sensitivity", "AUC", "rules"))
    print("|---" * 6 + "|")
    rule_count = median_and_range(report.stability.rule_counts)
    print(markdown_row("paper recipe", *figure_cells(findings.figures[RULES], *shown), rule_count))
    print(markdown_row("RBF SVM", *figure_cells(findings.figures["RBF SVM"], *shown), ""))
    print(markdown_row("paper recipe less SVM, paired", *figure_cells(findings.differences["RBF SVM"], *shown), ""))
    print(markdown_row("default recipe", *figure_cells(findings.figures["default recipe"], *shown), ""))
    print(f"\nA rule of the whole table's fit comes back in {report.review.recurrence:.0%} of the folds.")


if __name__ == "__main__":
    main()
