"""How the time of `explain` and of the run report grows with a table's rows. Prints a Markdown table."""

import tempfile
from pathlib import Path

from sklearn.datasets import load_breast_cancer

from afinn_torch import AFINNClassifier
from afinn_torch.reports import write_report
from timing import best_seconds, duration, heading, row

ROWS = (10_000, 1_000_000)


def main():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    rules = AFINNClassifier(random_state=0).fit(X, y).rules_
    heading("rows", "`explain`", "against `predict_proba`", "with a note on every row", "one case's page", "report")
    for rows in ROWS:
        table = X.sample(rows, replace=True, random_state=0)
        predict, explain = best_seconds(rules.predict_proba, table), best_seconds(rules.explain, table)
        noted = best_seconds(lambda slipped: rules.explain(slipped).notes, table / 1000)
        page = best_seconds(lambda explanations: explanations[-1].to_html(), rules.explain(table))
        with tempfile.TemporaryDirectory() as folder:
            report = best_seconds(write_report, Path(folder, "report.html"), rules, table, y[table.index], repeats=2)
        row(f"{rows:,}", duration(explain), f"{explain / predict:.1f}x", *map(duration, (noted, page, report)))


if __name__ == "__main__":
    main()
