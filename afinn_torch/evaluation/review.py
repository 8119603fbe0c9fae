"""Each rule of a page under scrutiny: on rows that it did not learn from, in its points, and in refits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.tables import Cohort
from afinn_torch.data.splits import Rows
from afinn_torch.evaluation.intervals import Estimate
from afinn_torch.evaluation.likeness import Cover
from afinn_torch.evaluation.points import point_intervals
from afinn_torch.metrics import Floats
from afinn_torch.rules.records import observed
from afinn_torch.rules.schema import Model
from afinn_torch.rules.wording import output_labels, word_rules

MOST_ROWS = 50_000  # of a longer table, a random sample is reviewed
_MOST_CELLS = 10_000_000  # rows x points


class Refitted(NamedTuple):
    """Rules learned anew, and the positions of the cohort's rows that they did not see."""

    model: Model
    held_out: Rows


@dataclass(frozen=True)
class RuleReview:
    """One rule. `observed` and `points` are by class or target, for those that it gives points to."""

    number: int
    rule: str
    cases: int | None  # held-out ones
    observed: dict[str, Estimate]
    points: dict[str, Estimate]
    comes_back: int | None  # in so many of the refits


@dataclass(frozen=True)
class Review:
    """Every rule of a page. `method` says in words what each figure is of."""

    rules: list[RuleReview]
    refits: int
    recurrence: float  # the mean share of refits in which a rule comes back; NaN without rules or refits
    method: list[str]


def review_rules(model: Model, cohort: Cohort, refits: Sequence[Refitted] = (), *, seen: bool) -> Review:
    """Review a page on a cohort.

    If the page has `seen` these rows, its own rules have no held-out ones, so each refit's like rule stands in.
    """
    most = min(MOST_ROWS, _MOST_CELLS // max(int(np.count_nonzero(model.consequents)), 1))
    rows, n_rows = np.sort(np.random.default_rng(0).permutation(len(cohort))[:most]), len(cohort)
    cohort = cohort.take(rows)
    cover = Cover.of(model, cohort.inputs, cohort.classes)
    held_out, returns = cover.holds & (not seen), np.zeros(len(model.rules), dtype=int)
    for refit in refits:
        other, unseen = Cover.of(refit.model, cohort.inputs, cohort.classes), np.isin(rows, refit.held_out)
        for rule, like in enumerate(cover.likes_in(other)):
            if like:
                returns[rule] += 1
                held_out[:, rule] |= seen & unseen & (other.holds[:, like.rule] != like.opposite)

    targets, labels = _targets(model, cohort), output_labels(model)
    has_points = model.added and model.rules and np.ptp(targets, axis=0).any()
    points = point_intervals(model, cover.firing, targets, cohort.groups, seen=seen) if has_points else []
    reviews = []
    for j, sentence in enumerate(word_rules(model)[: len(model.rules)]):
        own, then = held_out[:, j], np.array(sentence.rule.then)
        shown = np.flatnonzero((then == then.max()) if model.classes and not model.added else then).tolist() or [0]
        rates = {labels[k]: _mean_of(model, targets[own, k], cohort.groups[own]) for k in shown if own.any()}
        supported = {labels[k]: estimate for k, estimate in points[j].items()} if points else {}
        cases = None if seen and not refits else int(own.sum())
        reviews.append(RuleReview(j + 1, sentence.claim, cases, rates, supported, int(returns[j]) if refits else None))
    method = _method(model, seen, len(refits))
    method += [f"These figures are of {len(rows):,} rows drawn at random."] * (len(rows) < n_rows)
    return Review(reviews, len(refits), float(returns.mean() / len(refits)) if refits and reviews else np.nan, method)


def _targets(model: Model, cohort: Cohort) -> Floats:
    """(rows, outputs)."""
    if not model.classes:
        return cohort.truth.astype(float)
    scored = model.classes if model.positive is None else (model.positive,)
    return np.asarray(np.equal.outer(cohort.truth, [cohort.classes.index(label) for label in scored]), dtype=float)


def _mean_of(model: Model, values: Floats, groups: NDArray[np.int64]) -> Estimate:
    """Rows that are alike within their groups count as fewer, by Kish's design effect."""
    mean, variance = float(values.mean()), float(values.var())
    sums = pd.Series(values - mean).groupby(groups).sum().to_numpy()
    count = float(len(sums))
    if variance and len(sums) > 1:
        count = len(values) / max(float(sums @ sums) / (len(values) * variance), 1)
    if len(sums) < 2 and not model.classes:
        return Estimate(mean, np.nan, np.nan)
    return Estimate(*(float(value) for _, value in observed(count, mean, None if model.classes else variance)))


def _method(model: Model, seen: bool, n_refits: int) -> list[str]:
    figure = "rate" if model.classes else "mean"
    covers = "counts at least half" if model.added else "fires most"
    lines = []
    if not seen:
        lines.append(f"Held out: the scored cases where the rule {covers}, and their {figure}.")
    elif n_refits:
        lines.append(
            f"Held out: these rules saw every row, so each refit's like rule stands in, with the {figure} among the "
            "cases that it covers and did not learn from. Which rules are listed was still chosen with all rows."
        )
    if model.added:
        rows = "the scored rows, which did not choose them"
        if seen:
            rows = "the rows that chose them; a learned rule's interval reaches further towards 0 to allow for that"
        lines.append(f"Refitted points: without shrinkage, for the conditions as they stand, on {rows}.")
    if n_refits:
        lines.append(
            f"Comes back: of {n_refits} fits that each leave out a fold, those with a rule that picks out nearly the "
            "same cases and leans the same way. They reuse the page's own rows, so a new cohort would agree less."
        )
    return lines
