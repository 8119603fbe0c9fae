"""report.html: one file that needs no network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from numpy.typing import ArrayLike, NDArray
from rich.cells import cell_len

from afinn_features.errors import InputError
from afinn_features.files import StrPath, write_text
from afinn_torch import plots
from afinn_torch.data.encoding import Table, as_frame
from afinn_torch.data.splits import group_codes
from afinn_torch.evaluation.assessment import RULES
from afinn_torch.evaluation.decisions import decision_curve
from afinn_torch.evaluation.review import Review
from afinn_torch.evaluation.summary import review_table
from afinn_torch.pages import environment
from afinn_torch.plots.boundary import plane_inputs
from afinn_torch.plots.history import History
from afinn_torch.plots.performance import FEW_CLASSES
from afinn_torch.plots.rules import MOST_CURVES, inputs_by_use, mapped
from afinn_torch.plots.scored import Scored, encode_target, sample_rows, score_matrix
from afinn_torch.plots.style import class_colours, has_key
from afinn_torch.reports.performance import estimates, performance_plots, tiles
from afinn_torch.reports.svg import Frame
from afinn_torch.rules import RuleBase
from afinn_torch.rules.links import probabilities
from afinn_torch.rules.numerals import percent
from afinn_torch.rules.page import PrintedTable

PICTURED_INPUTS = 24
_SCORED_ROWS, _SCORED_CELLS, _FIRINGS = 30_000, 150_000, 10_000_000  # past these, figures come from a sample
_HISTOGRAM_ROWS = 10_000

_LOW, _SMALL = Frame(3.3, 2.4), Frame(3.3, 1.75, left=0.38, bottom=0.3)
_PLANE = Frame(4.9, 3.9, left=0.75, right=0.4)


def write_report(
    path: StrPath,
    rules: RuleBase,
    X: Table,
    y: Any,
    *,
    history: History = (),
    held_out: ArrayLike | None = None,
    notes: Sequence[str] = (),
    groups: ArrayLike | None = None,
    review: Review | None = None,
) -> None:
    """Write the report of rules that were learned from `X` and `y`.

    Args:
        history: a mapping for each epoch, with "epoch" and figures such as "train/loss" and "size/rules".
        held_out: each row's cross-validated probabilities (rows, classes) or predictions (rows, targets). Without it,
            performance is measured on the training rows, and labelled so.
        notes: lines about the data.
        groups: rows that share one, such as a patient's, count together in the intervals.
        review: how each rule holds up, from `evaluation.review.review_rules`.
    """
    model, frame = rules.model, as_frame(X, rules.model.columns)
    truth = encode_target(model, y)
    if len(truth) != len(frame) or not len(truth):
        raise InputError(f"the table has {len(frame)} rows and {len(truth)} targets")
    frame = frame[[spec.name for spec in rules.inputs]] if rules.inputs else frame
    scored, scored_rows = _scored(rules, frame, truth, held_out)
    shared, curve = group_codes(groups, len(truth))[scored_rows], None
    if model.positive is not None:
        k = model.classes.index(model.positive)
        curve = decision_curve(scored.truth == k, {RULES: scored.scores[:, k]}, shared, scored.weight)
    rows, _ = sample_rows(truth if model.positive is not None else truth.reshape(len(truth), -1), _HISTOGRAM_ROWS)
    sample, used = (frame.iloc[rows], pd.DataFrame(y).iloc[rows]), inputs_by_use(model)
    columns, lines = mapped(rules)
    longest = min(max((cell_len(spec.label) for spec in lines), default=0), 36)
    map_frame = Frame(9.9, 0.75 + 0.21 * len(lines), left=0.3 + 0.075 * longest, bottom=0.1, top=0.65)
    planes = [plots.Plane.of(rules, frame, y)] if len(plane_inputs(rules)) > 1 else []
    planes = [plane for plane in planes if plane.varies or not model.added]

    page = environment(__package__).get_template("report.html")
    text = page.render(
        rules=rules,
        table=PrintedTable.of(model, rules.sentences),
        percent=percent,
        model=model,
        n_rows=len(truth),
        n_scored=len(scored.truth),
        n_used=len(used),
        held_out=held_out is not None,
        notes=notes,
        key=list(zip(model.classes, class_colours(model), strict=True)) if has_key(model) else [],
        figures=tiles(estimates(scored, shared)),
        performance=performance_plots(scored, curve),
        review=review,
        review_table=review and review_table(review, bool(model.classes)),
        rule_map=map_frame.draw(plots.plot_rule_map, rules) if lines else None,
        mapped=(len(columns), len(lines)),
        memberships=[_SMALL.draw(plots.plot_memberships, rules, s.name, *sample) for s in used[:PICTURED_INPUTS]],
        few_classes=len(model.classes) <= FEW_CLASSES,
        most_curves=MOST_CURVES,
        boundaries=[_PLANE.draw(plot, p) for p in planes for plot in (plots.plot_boundary, plots.plot_linear_boundary)],
        training=_training(history, bool(model.classes)),
    )
    write_text(path, text)


def _scored(
    rules: RuleBase, frame: pd.DataFrame, truth: NDArray[Any], held_out: ArrayLike | None
) -> tuple[Scored, NDArray[np.intp]]:
    """A sample of the rows, and their positions."""
    model = rules.model
    most = min(_SCORED_ROWS, _SCORED_CELLS // model.n_outputs)
    if held_out is None:
        rows, weight = sample_rows(truth, min(most, _FIRINGS // (len(model.all_rules) + len(model.inputs))))
        outputs = rules.infer(frame.iloc[rows]).outputs
        return Scored(model, truth[rows], probabilities(model, outputs) if model.classes else outputs, weight), rows
    rows, weight = sample_rows(truth, most)
    scores = score_matrix(model, held_out, len(truth))[rows]
    if not np.isfinite(scores).all():
        raise InputError("held_out must have a finite score for every row")
    return Scored(model, truth[rows], scores, weight), rows


def _training(history: History, classify: bool) -> list[Markup]:
    if not history:
        return []
    merit = (
        (("train/auc", "train/sensitivity", "train/specificity"), "Figures of merit")
        if classify
        else (("train/r2",), "R²")
    )
    return [
        _LOW.draw(plots.plot_history, history),
        _LOW.draw(plots.plot_history, history, *merit),
        _LOW.draw(plots.plot_size, history),
    ]
