"""An explanation's sentences and sums, shared by the terminal and the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from rich.cells import cell_len

from afinn_torch.rules.explanation.account import Account, Ground
from afinn_torch.rules.explanation.waterfall import Waterfall
from afinn_torch.rules.numerals import percent
from afinn_torch.rules.page import one_line, output_names
from afinn_torch.rules.wording import class_name

_LISTED_CLASSES = 5
_BAR_WIDTH = 30


def headline(explanation: Account) -> str:
    """The answer."""
    if explanation.model.classes:
        return str(explanation.answer)
    if explanation.model.added:
        falls = zip(explanation.model.targets, Waterfall.all_of(explanation), strict=True)
        return ", ".join(f"{name} = {fall.level(fall.total)}" for name, fall in falls)
    values = zip(explanation.model.targets, explanation.outputs, strict=True)
    return ", ".join(f"{name} = {value:.5g}" for name, value in values)


def likelihood(explanation: Account) -> str:
    """The probabilities behind the answer; empty for regression."""
    model, chances = explanation.model, explanation.probabilities
    if model.positive is not None and model.threshold is not None:
        chance, threshold = percent(chances[model.positive]), percent(model.threshold)
        above, below = ("at or above", "just below") if chance == threshold else ("above", "below")
        side = above if explanation.answer == model.positive else below
        return f"The probability of {class_name(model.positive)} is {chance}, {side} the threshold of {threshold}."
    listed = [f"{class_name(label)} {percent(chance)}" for label, chance in list(chances.items())[:_LISTED_CLASSES]]
    return f"Probabilities: {', '.join(listed)}{', ...' if len(chances) > _LISTED_CLASSES else '.'}" if listed else ""


def closest_heading(explanation: Account) -> str:
    """Introduces `explanation.closest`."""
    return "The closest rule for another answer" if explanation.model.classes else "The closest rule"


def unlisted(ground: Ground) -> str:
    """Accounts for the conditions that are not shown; empty if all are."""
    count = len(ground.checks) - len(ground.important)
    return "" if not count else "1 more condition holds." if count == 1 else f"{count} more conditions hold."


@dataclass(frozen=True)
class Sum:
    """Averaged rules' contributions as a table of text whose last row is their total, and what that total means."""

    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    meaning: str

    @classmethod
    def of(cls, explanation: Account) -> "Sum":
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


def as_text(explanation: Account) -> str:
    """For a terminal."""
    lines = [f"Case {explanation.case}: {headline(explanation)}", *filter(None, [likelihood(explanation)])]
    lines += [f"! {caution}" for caution in explanation.cautions]
    lines += _added_lines(explanation) if explanation.model.added else _averaged_lines(explanation)
    return "\n".join(map(one_line, lines))


def _added_lines(explanation: Account) -> list[str]:
    lines = []
    for fall in Waterfall.all_of(explanation):
        rows = [("", "counts x points", "adds", "total"), ("Base", "", "", fall.level(fall.base))]
        rows += [(step.name, step.working, fall.change(step), fall.level(step.end)) for step in fall.steps]
        rows.append(("Total", "", "", fall.level(fall.total)))
        bars = ["", _bar(fall, fall.base), *(_bar(fall, step.start, step.end) for step in fall.steps)]
        bars.append(f"{_bar(fall, fall.total)}  {fall.outcome}")
        if fall.threshold is not None:
            rows.append(("Threshold", "", "", fall.level(fall.threshold)))
            bars.append(f"{_bar(fall)}  {fall.threshold_meaning}")
        lines += ["", f"{fall.title}:"]
        lines += [f"{row}  {bar}".rstrip() for row, bar in zip(_aligned(rows, right_from=1), bars, strict=True)]
    grounds = [*explanation.deciding[:-1], *filter(None, [explanation.closest])]
    table = [("", "the rule asks", "this case", "", "counts")]
    for ground in grounds:
        for check in ground.checks:
            opening = ground.name if check is ground.checks[0] else "and".rjust(len(ground.name))
            table.append((opening, str(check.clause), check.found, check.verdict, f"{check.membership:.2f}"))
    checks = _aligned(table, right_from=4)
    if closest := explanation.closest:
        at = len(checks) - len(closest.checks)
        checks.insert(at, f"{closest_heading(explanation)} ({closest.sentence.conclusion} where it holds):")
    return [*lines, "", *checks] if grounds else lines


def _bar(fall: Waterfall, start: float | None = None, end: float | None = None) -> str:
    """Pluses or minuses from `start` to `end`, or a mark at `start` alone, over the threshold's line."""

    def cell(value: float) -> int:
        return round(fall.place(value) / 100 * (_BAR_WIDTH - 1))

    cells = [" "] * _BAR_WIDTH
    if fall.threshold is not None:
        cells[cell(fall.threshold)] = "|"
    if start is not None:
        first, last = sorted((cell(start), cell(start if end is None else end)))
        cells[first : last + 1] = ("o" if end is None else "+" if end >= start else "-") * (last + 1 - first)
    return "".join(cells)


def _averaged_lines(explanation: Account) -> list[str]:
    lines = []
    for ground in explanation.deciding:
        lines += ["", *_ground_lines(ground)]
    if explanation.closest:
        lines += ["", f"{closest_heading(explanation)}:", *_ground_lines(explanation.closest)]
    total = Sum.of(explanation)
    sums = _aligned([total.headings, *total.rows], right_from=1)
    return [*lines, "", "How it adds up:", *sums, total.meaning]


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
