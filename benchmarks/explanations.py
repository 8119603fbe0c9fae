"""How the time of `explain` and of the run report grows with a table's rows. Prints a Markdown table."""

import tempfile
from pathlib import Path

from sklearn.datasets import load_breast_cancer

from afinn_torch import AFINNClassifier
from afinn_torch.reports import write_report
from timing import best_seconds

ROWS = (10_000, 100_000, 1_000_000)


def main():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    rules = AFINNClassifier(random_state=0).fit(X, y).rules_
    print(
        "| rows | `explain` | a row | against `predict_proba` | one case's page | report |\n|--:|--:|--:|--:|--:|--:|"
    )
    for rows in ROWS:
        table = X.sample(rows, replace=True, random_state=0)
        predict, explain = best_seconds(rules.predict_proba, table), best_seconds(rules.explain, table)
        page = best_seconds(lambda explanations: explanations[-1].to_html(), rules.explain(table))
        with tempfile.TemporaryDirectory() as folder:
            report = best_seconds(write_report, Path(folder, "report.html"), rules, table, y[table.index], repeats=2)
        cells = (
            f"{explain * 1e3:.0f} ms | {explain / rows * 1e9:.0f} ns | {explain / predict:.1f}x | {page * 1e3:.1f} ms"
        )
        print(f"| {rows:,} | {cells} | {report:.1f} s |")


if __name__ == "__main__":
    main()
