"""The page of `afinn evaluate`: one file that needs no network."""

from afinn_features.files import StrPath, write_text
from afinn_torch.evaluation import summary
from afinn_torch.evaluation.assessment import RULES
from afinn_torch.evaluation.report import Evaluation
from afinn_torch.pages import environment
from afinn_torch.plots.performance import FEW_CLASSES
from afinn_torch.plots.review import plot_decision_curve
from afinn_torch.plots.scored import Scored, sample_rows
from afinn_torch.reports.performance import performance_plots, tiles
from afinn_torch.reports.svg import Frame

_PLOTTED_ROWS = 200_000
_WIDE = Frame(9.9, 3.6, left=0.7, right=3.4)


def write_evaluation(path: StrPath, evaluation: Evaluation) -> None:
    """The figures, their plots, and the review of each rule."""
    report, cohort, model = evaluation.report, evaluation.scored, evaluation.model
    assert model is not None
    assert report.review is not None
    rows, weight = sample_rows(cohort.truth, _PLOTTED_ROWS)
    # The scores have a column for each of the cohort's classes, though a training split may lack one.
    scoring = model.model_copy(update={"classes": cohort.classes, "positive": cohort.positive})
    scored = Scored(scoring, cohort.truth[rows], evaluation.answers.values[rows], weight)
    one_threshold = set(report.stability.thresholds) <= {scoring.threshold} and scoring.positive == model.positive
    curve = report.decision_curve
    page = environment(__package__).get_template("evaluation.html")
    text = page.render(
        model=model,
        report=report,
        summary=summary,
        figures=tiles(report.overall.figures[RULES]),
        performance=performance_plots(scored, curve, with_answers=one_threshold),
        compared=_WIDE.draw(plot_decision_curve, curve) if curve and len(curve.models) > 1 else None,
        few_classes=len(cohort.classes) <= FEW_CLASSES,
        review=report.review,
        review_table=summary.review_table(report.review, bool(cohort.classes)),
    )
    write_text(path, text)
