"""An explanation's sentences and sums, shared by the terminal and the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from rich.cells import cell_len

from afinn_torch.rules.explanation.case import Explanation, Ground
from afinn_torch.rules.numerals import percent
from afinn_torch.rules.page import output_names

_LISTED_CLASSES = 5


def headline(explanation: Explanation) -> str:
    """The answer."""
    if explanation.model.classes:
        return str(explanation.answer)
    values = zip(explanation.model.targets, explanation.outputs, strict=True)
    return ", ".join(f"{name} = {value:.5g}" for name, value in values)


def likelihood(explanation: Explanation) -> str:
    """The probabilities behind the answer; empty for regression."""
    model, chances = explanation.model, explanation.probabilities
    if model.positive is not None and model.threshold is not None:
        chance, threshold = percent(chances[model.positive]), percent(model.threshold)
        above, below = ("at or above", "just below") if chance == threshold else ("above", "below")
        side = above if explanation.answer == model.positive else below
        return f"The probability of {model.positive} is {chance}, {side} the threshold of {threshold}."
    listed = [f"{label} {percent(chance)}" for label, chance in list(chances.items())[:_LISTED_CLASSES]]
    return f"Probabilities: {', '.join(listed)}{', ...' if len(chances) > _LISTED_CLASSES else '.'}" if listed else ""


def closest_heading(explanation: Explanation) -> str:
    """Introduces `explanation.closest`."""
    return "The closest rule for another answer" if explanation.model.classes else "The closest rule"


def unlisted(ground: Ground) -> str:
    """Accounts for the conditions that are not shown; empty if all are."""
    count = len(ground.checks) - len(ground.important)
    return "" if not count else "1 more condition holds." if count == 1 else f"{count} more conditions hold."


@dataclass(frozen=True)
class Sum:
    """The contributions as a table of text whose last row is their total, and what that total means."""

    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    meaning: str

    @classmethod
    def of(cls, explanation: Explanation) -> "Sum":
        """With several classes, the columns are those of the answer and the runner-up."""
        model, deciding = explanation.model, explanation.deciding
        shown = list(range(model.n_outputs))
        if len(model.classes) > 2:
            shown = [model.classes.index(label) for label in explanation.compared]
        sizes = np.abs(model.consequents).max(0)
        digits = [3 if model.classes else max(0, 4 - math.floor(math.log10(size or 1))) for size in sizes]

        def row(name: str, fitness: float, adds: Sequence[float], then: Sequence[float] = ()) -> tuple[str, ...]:
            pairs = ((f"{then[k]:z.{digits[k]}f}" if then else "", f"{adds[k]:+z.{digits[k]}f}") for k in shown)
            return name, percent(fitness), *chain(*pairs)

        rows = [row(rule.name, rule.fitness, rule.contribution, rule.sentence.rule.then) for rule in deciding]
        if others := len(explanation.sentences) - len(deciding):
            left = max(0.0, 1 - sum(rule.fitness for rule in deciding))
            rows.append(row(f"{others} other{'s' * (others > 1)}", left, explanation.remainder.tolist()))
        rows.append(row("Total", 1, explanation.outputs.tolist()))
        meaning = {
            "logistic": f"The total is the log-odds of {model.positive}.",
            "softmax": "The softmax of all classes' totals gives the probabilities.",
            "identity": f"The total is the {'probability' if model.classes else 'prediction'}.",
        }[model.link]
        headings = ("", "fitness", *chain(*((output_names(model)[k], "adds") for k in shown)))
        return cls(
            headings,
            tuple(rows),
            f"A rule adds its fitness times its {'score' if model.classes else 'value'}. {meaning}",
        )


def as_text(explanation: Explanation) -> str:
    """For a terminal."""
    lines = [f"Case {explanation.case}: {headline(explanation)}", *filter(None, [likelihood(explanation)])]
    lines += [f"! {caution}" for caution in explanation.cautions]
    for ground in explanation.deciding:
        lines += ["", *_ground_lines(ground)]
    if explanation.closest:
        lines += ["", f"{closest_heading(explanation)}:", *_ground_lines(explanation.closest)]
    total = Sum.of(explanation)
    sums = _aligned([total.headings, *total.rows], right_from=1)
    return "\n".join([*lines, "", "How it adds up:", *sums, total.meaning])


def _ground_lines(ground: Ground) -> list[str]:
    lines = [f"{ground.name}: {ground.sentence.conclusion} (fitness {percent(ground.fitness)})"]
    if ground.checks:
        rows = [
            ("holds" if c.holds else "FAILS", c.clause.input.label, c.asks, c.found, f"{c.membership:.2f}")
            for c in ground.important
        ]
        lines += _aligned([("", "", "the rule asks", "this case", "match"), *rows], right_from=4)
    return lines + [f"  {note}" for note in [unlisted(ground)] if note]


def _aligned(rows: Sequence[Sequence[str]], right_from: int) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            gap + cell if k >= right_from else cell + gap for k, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        lines.append(f"  {'  '.join(cells)}".rstrip())
    return lines
