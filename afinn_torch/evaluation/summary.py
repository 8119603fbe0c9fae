"""An evaluation's report in words and tables, for the terminal and for its page."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from afinn_features.tables.names import counted, listed, tallied
from afinn_torch.evaluation.assessment import RULES, Figures, Findings, Stability
from afinn_torch.evaluation.decisions import DecisionCurve
from afinn_torch.evaluation.intervals import Estimate
from afinn_torch.evaluation.report import Report
from afinn_torch.evaluation.review import Review
from afinn_torch.rules.numerals import percent, rate
from afinn_torch.rules.page import one_line

_TITLES = {
    "auc": "AUC",
    "ppv": "positive predictive value",
    "npv": "negative predictive value",
    "balanced_accuracy": "balanced accuracy",
    "average_precision": "average precision",
    "brier": "Brier score",
    "r2": "R²",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
}
_LEADING_FIGURES = 3  # shown for baselines and subgroups; metrics.json has them all
_SHOWN_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7)
_SHOWN_RULES = 30
_LINE = 118

Table = list[list[str]]  # its first row holds the headings


def summarise(report: Report) -> str:
    """The figures that a reader wants first."""
    overall = report.overall
    lines = [
        f"{report.protocol}.",
        f"{about_rows(report)} In brackets: 95% intervals from resampling groups.",
        "",
        *_aligned(figure_rows(report)),
    ]
    if report.decision_curve:
        lines += ["", "Net benefit of acting from a risk of:", *_aligned(benefit_table(report.decision_curve))]
    if report.left_out:
        lines += ["", "Left out of these figures:"]
        lines += _aligned([[out.label or "-", counted(out.rows, "row"), out.reason] for out in report.left_out[:30]])
        if report.sensitivity_with_misses is not None:
            lines.append(f"  Sensitivity if unmeasured positives count as misses: {report.sensitivity_with_misses:.3f}")
    for title, table in comparisons(report).items():
        lines += ["", f"{title}:", *_aligned(table)]
    if report.review and report.review.rules:
        lines += ["", f"{reviewed_page(report)}:", *_review_lines(report.review, bool(overall.class_counts))]
    return "\n".join([*lines, "", *stability_lines(report.stability)])


def about_rows(report: Report) -> str:
    """Which rows were scored."""
    overall = report.overall
    counts = tallied(overall.class_counts.items())
    return f"{counted(overall.rows, 'row')} in {counted(overall.groups, 'group')}{f': {counts}' if counts else ''}." + (
        f" Positive: {report.positive}." if report.positive else ""
    )


def reviewed_page(report: Report) -> str:
    """Which rules the review is of."""
    return "The rules from all these rows" if len(report.stability.rule_counts) > 1 else "The rules that were scored"


def figure_rows(report: Report) -> list[list[str]]:
    """The name and value of each of the rules' figures."""
    figures = report.overall.figures[RULES]
    return [[figure_title(name, report.at_sensitivity), shown(name, figure)] for name, figure in figures.items()]


def comparisons(report: Report) -> dict[str, Table]:
    """The leading figures of the baselines and of each subgroup."""
    overall, tables = report.overall, {}
    if overall.differences:
        tables["On the same folds"] = _comparison(overall.figures)
        tables["The rules minus each baseline, paired"] = _comparison(overall.differences)
    for column, levels in report.by.items():
        tables[f"By {column}"] = _comparison({_named(*item): item[1].figures[RULES] for item in levels.items()})
    return tables


def benefit_table(curve: DecisionCurve) -> Table:
    """The decision curve at a few thresholds."""
    places = [curve.thresholds.index(threshold) for threshold in _SHOWN_THRESHOLDS]
    rows = {name: [estimate.value for estimate in own] for name, own in curve.models.items()}
    rows["acting on everyone"] = curve.everyone
    return [
        ["", *map(percent, _SHOWN_THRESHOLDS)],
        *([name, *(f"{own[place]:z.3f}" for place in places)] for name, own in rows.items()),
    ]


def review_table(review: Review, classify: bool) -> Table:
    """A row for each rule. A column that no rule has a figure for is left out."""
    several = len({label for rule in review.rules for label in (*rule.observed, *rule.points)}) > 1

    def each(estimates: Mapping[str, Estimate], text: Callable[[Estimate], str]) -> str:
        return "\n".join(f"{one_line(label)}: " * several + text(estimate) for label, estimate in estimates.items())

    def as_rate(share: Estimate) -> str:
        return f"{rate(share.value)}% ({rate(share.low)} to {rate(share.high)})"

    rules = review.rules
    columns = {
        "": [str(rule.number) for rule in rules],
        "rule": [rule.rule for rule in rules],
        "held-out cases": ["" if rule.cases is None else f"{rule.cases:,}" for rule in rules],
        f"their {'rate' if classify else 'mean'}": [each(r.observed, as_rate if classify else _brief) for r in rules],
        "refitted points": [each(rule.points, lambda own: _brief(own, "+")) for rule in rules],
        "comes back": ["" if rule.comes_back is None else f"{rule.comes_back} of {review.refits}" for rule in rules],
    }
    return [list(row) for row in zip(*([name, *cells] for name, cells in columns.items() if any(cells)), strict=True)]


def figure_title(name: str, at_sensitivity: float | None = None) -> str:
    """A figure's name in words."""
    figure, joint, target = name.partition(" of ")
    if at_sensitivity and figure.startswith("specificity_at"):
        return f"specificity at {percent(at_sensitivity)} sensitivity"
    return f"{_TITLES.get(figure, figure)}{joint}{target}"


def shown(name: str, estimate: Estimate) -> str:
    """A figure and its interval, with the digits that suit it."""
    if name.startswith("calibration"):
        return _brief(estimate)
    return format(estimate, ".4g" if name.startswith(("rmse", "mae")) else ".3f")


def _brief(estimate: Estimate, sign: str = "") -> str:
    """With the decimals that the interval's width warrants."""
    width = estimate.high - estimate.low
    if not width > 1e-9 * abs(estimate.value):
        return format(estimate, f"{sign}z.4g")
    return format(estimate, f"{sign}z.{max(1 - math.floor(math.log10(width)), 0)}f")


def _named(level: str, findings: Findings) -> str:
    return f"{level} ({counted(findings.rows, 'row')})"


def _comparison(figures: Mapping[str, Figures]) -> Table:
    names = list(next(iter(figures.values())))[:_LEADING_FIGURES]
    rows = [[title, *(shown(name, own[name]) for name in names)] for title, own in figures.items()]
    return [["", *map(figure_title, names)], *rows]


def _review_lines(review: Review, classify: bool) -> list[str]:
    (_, _, *headings), *rows = review_table(review, classify)
    lines = []
    for number, rule, *cells in rows[:_SHOWN_RULES]:
        said = (f"{heading} {cell}".replace("\n", ", ") for heading, cell in zip(headings, cells, strict=True) if cell)
        lines += [one_line(f"{number:>3}. {rule}"), one_line(f"       {'; '.join(said)}")]
    lines += [f"  and {len(rows) - _SHOWN_RULES} more"] * (len(rows) > _SHOWN_RULES)
    return [*lines, "", *(textwrap.fill(line, _LINE, subsequent_indent="  ") for line in review.method)]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["".join(f"  {cell:{width}} " for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def stability_lines(stability: Stability) -> list[str]:
    """The sizes of the folds' rules, and the inputs that they read."""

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
        f"Share of folds that use each input: {listed(shares, 15) or 'none'}",
    ]
