"""An evaluation's report as plain text."""

from collections.abc import Mapping, Sequence

import numpy as np

from afinn_features.tables.names import counted, listed, tallied
from afinn_torch.evaluation.assessment import RULES, Figures, Findings, Stability
from afinn_torch.evaluation.intervals import Estimate
from afinn_torch.evaluation.report import Report
from afinn_torch.metrics import PAPER_SENSITIVITY

_TITLES = {
    "auc": "AUC",
    "specificity_at_paper_sensitivity": f"specificity at {PAPER_SENSITIVITY:.1%} sensitivity",
    "ppv": "positive predictive value",
    "npv": "negative predictive value",
    "balanced_accuracy": "balanced accuracy",
    "average_precision": "average precision",
    "brier": "Brier score",
    "r2": "R²",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
}
_LEADING_FIGURES = 3  # shown for baselines and subgroups; metrics.json has them all


def summarise(report: Report) -> str:
    """The figures that a reader wants first."""
    overall = report.overall
    counts = tallied(overall.class_counts.items())
    lines = [
        f"{report.protocol}.",
        f"{counted(overall.rows, 'row')} in {counted(overall.groups, 'group')}{f': {counts}' if counts else ''}."
        + (f" Positive: {report.positive}." if report.positive else "")
        + " In brackets: 95% intervals from resampling groups.",
        "",
        *_aligned([[_title(name), _shown(name, figure)] for name, figure in overall.figures[RULES].items()]),
    ]
    if report.left_out:
        lines += ["", "Left out of these figures:"]
        lines += _aligned([[out.label or "-", counted(out.rows, "row"), out.reason] for out in report.left_out[:30]])
        if report.sensitivity_with_misses is not None:
            lines.append(f"  Sensitivity if unmeasured positives count as misses: {report.sensitivity_with_misses:.3f}")
    if overall.differences:
        lines += ["", "On the same folds:", *_comparison(overall.figures)]
        lines += ["", "The rules minus each baseline, paired:", *_comparison(overall.differences)]
    for column, levels in report.by.items():
        lines += ["", f"By {column}:", *_comparison({_named(*item): item[1].figures[RULES] for item in levels.items()})]
    return "\n".join([*lines, "", *_stability_lines(report.stability)])


def _title(name: str) -> str:
    figure, joint, target = name.partition(" of ")
    return f"{_TITLES.get(figure, figure)}{joint}{target}"


def _shown(name: str, estimate: Estimate) -> str:
    return format(estimate, ".4g" if name.startswith(("rmse", "mae")) else ".3f")


def _named(level: str, findings: Findings) -> str:
    return f"{level} ({counted(findings.rows, 'row')})"


def _comparison(figures: Mapping[str, Figures]) -> list[str]:
    names = list(next(iter(figures.values())))[:_LEADING_FIGURES]
    rows = [[title, *(_shown(name, own[name]) for name in names)] for title, own in figures.items()]
    return _aligned([["", *map(_title, names)], *rows])


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["".join(f"  {cell:{width}} " for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def _stability_lines(stability: Stability) -> list[str]:
    def spread(values: Sequence[float], spec: str) -> str:
        span = f" ({min(values):{spec}} to {max(values):{spec}})" if min(values) < max(values) else ""
        return f"{np.median(values):{spec}}{span}"

    size = f"Rules: {spread(stability.rule_counts, 'g')}; conditions: {spread(stability.condition_counts, 'g')}"
    size += f"; threshold: {spread(stability.thresholds, '.3f')}" if stability.thresholds else ""
    if len(stability.rule_counts) == 1:
        return [f"{size}."]
    shares = (f"{name} {share:.0%}" for name, share in stability.input_shares.items())
    return [
        f"{size}. These are the median and range over folds.",
        f"Stability: two folds' inputs overlap by {stability.mean_jaccard:.2f} on average (Jaccard).",
        f"Share of folds that use each input: {listed(shares, 15)}",
    ]
