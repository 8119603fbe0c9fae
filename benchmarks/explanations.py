"""How the CPU time of `explain` and of the run report grows with a table's rows. Prints a Markdown table."""

import tempfile
import time
import timeit
from pathlib import Path

from sklearn.datasets import load_breast_cancer

from afinn_torch import AFINNClassifier
from afinn_torch.reports import write_report
from timing import duration, heading, row

ROWS = (10_000, 1_000_000)


def cpu_seconds(work, *arguments, repeats=3):
    return min(timeit.repeat(lambda: work(*arguments), timer=time.process_time, number=1, repeat=repeats))


def main():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    rules = AFINNClassifier(random_state=0).fit(X, y).rules_
    heading("rows", "`explain`", "against `predict_proba`", "with a note on every row", "one case's page", "report")
    for rows in ROWS:
        table = X.sample(rows, replace=True, random_state=0)
        predict, explain = cpu_seconds(rules.predict_proba, table), cpu_seconds(rules.explain, table)
        noted = cpu_seconds(lambda slipped: rules.explain(slipped).notes, table / 1000)
        page = cpu_seconds(lambda explanations: explanations[-1].to_html(), rules.explain(table))
        with tempfile.TemporaryDirectory() as folder:
            report = cpu_seconds(write_report, Path(folder, "report.html"), rules, table, y[table.index], repeats=1)
        row(f"{rows:,}", duration(explain), f"{explain / predict:.1f}x", *map(duration, (noted, page, report)))


if __name__ == "__main__":
    main()
