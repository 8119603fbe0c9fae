"""The page of rules: its heading, table, legend and scale, for every format that prints it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from rich.cells import cell_len

from afinn_torch.rules.card import card_answer, card_legend, card_scale
from afinn_torch.rules.links import threshold_points
from afinn_torch.rules.numerals import counted_cases, observed_text, percent, rate
from afinn_torch.rules.schema import Model
from afinn_torch.rules.wording import Sentence, class_name, output_labels

NOTHING_FOUND = "No rule was found: nothing in these columns tells the cases apart by more than chance would."
CARD_ADDING = "the points of each line that holds"
_SCORED_CLASSES = 4  # with more, a printed averaged rule shows only the score of its own class
_ALIGNED_WIDTH = 76  # records line up after sentences up to this long
_FARTHEST_POINTS = 5
_SCALE_ACROSS = 12
_SCALE_ENTRIES = 14  # in a line


def output_names(model: Model) -> list[str]:
    """A heading for each raw output."""
    kind = "points" if model.added else "score" if model.classes else "value"
    return [f"{kind}: {label}" for label in output_labels(model)]


def one_line(text: str) -> str:
    """Users' text with a space for each line break or other control character."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def title(model: Model) -> str:
    """What added rules predict, and from which cases."""
    return "Score card. " * bool(model.card) + _subject(model)


def _subject(model: Model) -> str:
    assert model.base is not None
    base, target = model.base, ", ".join(model.targets)
    source = "" if base.cases is None else f", {'refitted to' if model.refit else 'from'} {counted_cases(base.cases)}"
    if model.positive is not None:
        share = f" ({rate(base.observed[0].value)}% are)" if base.observed else ""
        return f"Risk that {target} is {model.positive}{source}{share}."
    if model.classes:
        seen = zip(model.classes, base.observed or (), strict=False)
        shares = ", ".join(f"{class_name(label)} {rate(own.value)}%" for label, own in seen)
        return f"Points for each {target}{source}{f' ({shares})' if shares else ''}."
    means = ", ".join(observed_text(model, base, k).partition(" (")[0] for k in range(len(base.observed or ())))
    return f"Predicted {target}{source}{f' ({means})' if means else ''}."


def how_to_read(model: Model) -> str:
    """One line on how the rules become an answer."""
    if model.card:
        return card_answer(model)
    if model.added:
        if not model.classes:
            return "The total is the prediction."
        if model.threshold is None:
            return "The class with the most points is the answer; one point more is 2.7 times as likely."
        chosen = "" if model.sensitivity is None else f", which finds {percent(model.sensitivity)} of them"
        points = f"{threshold_points(model):+z.2f}".replace("+0.00", "0")
        cut = f"{points} points (a risk of {percent(model.threshold)})"
        return f"The answer is {model.positive} from {cut} up{chosen}."
    blend = "averaged by how strongly each rule fires"
    if not model.classes:
        return f"The prediction is the rules' values, {blend}."
    if model.threshold is None:
        return f"Each class's scores are {blend}; the class with the highest average is the answer."
    meaning = "log-odds" if model.link == "logistic" else "probabilities"
    answer = f"the answer is {model.positive} from a probability of {percent(model.threshold)} up"
    return f"Scores are {meaning} of {model.positive}, {blend}; {answer}."


def legend(model: Model, sentences: Sequence[Sentence]) -> list[str]:
    """What a reader of added rules has to be told, given what is on this page."""
    clauses = [clause for sentence in sentences for clause in sentence.clauses]
    notes = [] if model.rules else [NOTHING_FOUND]
    if any(clause.start is not None for clause in clauses):
        notes.append('"From A to B" counts 0 at A, grows in proportion to 1 at B, and stays 1 beyond B.')
    if any(clause.start is None and clause.condition.centre is not None for clause in clauses):
        notes.append('"Around A to B" counts 1 midway, a half at A and at B, and fades to 0 as far again.')
    if any(len(sentence.clauses) > 1 for sentence in sentences) and any(
        c.condition.centre is not None for c in clauses
    ):
        notes.append("AND multiplies what its conditions count.")
    if any(rule.cases is not None for rule in model.rules):
        seen = (
            "mean"
            if not model.classes
            else "share in each class"
            if model.positive is None
            else f"share of {class_name(model.positive)}"
        )
        holds = "holds" if model.card else "counts at least half"
        notes.append(f"Beside each rule: the cases where it {holds}, and their {seen} (95% interval).")
    return [*notes, *(card_legend(model) if model.card else ()), how_to_read(model)]


def risk_scale(model: Model) -> tuple[tuple[str, str], ...]:
    """Totals that two classes' added rules can reach, each with its risk; or a card's, with its risk or value."""
    if model.card and model.rules:
        return card_scale(model)
    if not (model.added and model.rules and model.positive is not None):
        return ()
    *points, base = model.consequents[:, 0]
    low, high = base + np.minimum(points, 0).sum(), base + np.maximum(points, 0).sum()
    first = math.floor(min(max(low, min(-_FARTHEST_POINTS, high - 2 * _FARTHEST_POINTS)), high))
    last = math.ceil(max(min(high, max(_FARTHEST_POINTS, low + 2 * _FARTHEST_POINTS)), low))
    totals = np.arange(max(first, last - 2 * _FARTHEST_POINTS), last + 0.1, 1 if last - first > 4 else 0.5)
    return tuple(
        (f"{total:+g}" if total else "0", f"{rate(0.5 + math.tanh(total / 2) / 2)}%") for total in totals.tolist()
    )


def scale_names(model: Model) -> tuple[str, str]:
    """The headings of `risk_scale`."""
    return "points", "risk" if model.classes else "value"


def as_text(model: Model, sentences: Sequence[Sentence]) -> str:
    """The page for a terminal. That of added rules reads back in as given rules."""
    if not model.added:
        return "\n".join(f"{f'{s.number}.' if s.number else '':>3} {s}" for s in sentences)
    *rules, base = sentences
    width = max((cell_len(s.claim) for s in rules if cell_len(s.claim) <= _ALIGNED_WIDTH), default=0)
    adding = CARD_ADDING if model.card else "what each rule counts times its points"
    lines = [title(model), f"{base.claim}{f', and add {adding}:' if rules else '.'}", ""]
    for s in rules:
        remarks = f"{' ' * (width - cell_len(s.claim))}  [{'; '.join(s.remarks)}]" if s.remarks else ""
        lines.append(f"{s.number:>2}. {s.claim}{remarks}")
    lines += [""] * bool(rules) + legend(model, sentences)
    scale, names = risk_scale(model), scale_names(model)
    cell = max([7, *(len(text) + 1 for pair in scale for text in pair)])
    for start in range(0, len(scale), _SCALE_ENTRIES):
        row = scale[start : start + _SCALE_ENTRIES]
        lines += ["", *(f"{name:6}" + "".join(f"{pair[k]:>{cell}}" for pair in row) for k, name in enumerate(names))]
    return "\n".join(map(one_line, lines))


@dataclass(frozen=True)
class PrintedRule:
    """A row of a PrintedTable."""

    number: str  # empty for the base or "otherwise"
    conditions: tuple[str, ...]
    conclusion: str
    figures: tuple[str, ...]


@dataclass(frozen=True)
class PrintedTable:
    """The rules as a page or a paper shows them. The headings are for number, conditions, conclusion, then figures."""

    headings: tuple[str, ...]
    rows: tuple[PrintedRule, ...]
    legend: str
    unconditional: str = "otherwise"  # stands for the conditions of the row that has none
    title: str = ""
    scale: tuple[tuple[str, str], ...] = ()  # total points, and their risk
    scale_names: tuple[str, str] = ("points", "risk")

    @classmethod
    def of(cls, model: Model, sentences: Sequence[Sentence]) -> Self:
        """The base comes first. A column that no rule has a figure for is left out."""
        if not model.added:
            columns, notes = _averaged_columns(model)
            return cls(("", "if", "then", *columns), _rows(sentences, columns), " ".join(notes))
        sentences = [sentences[-1], *sentences[:-1]]
        rules = [sentence.rule for sentence in sentences]
        columns = {
            "cases": ["" if rule.cases is None else f"{rule.cases:,.0f}" for rule in rules],
            "observed": [sentence.observed for sentence in sentences],
            "note": ["; ".join(sentence.notes) for sentence in sentences],
        }
        columns = {name: cells for name, cells in columns.items() if any(cells)}
        return cls(
            ("", "if", "points", *columns),
            _rows(sentences, columns),
            " ".join(legend(model, sentences)),
            "start at",
            title(model),
            risk_scale(model),
            scale_names(model),
        )

    @property
    def scale_lines(self) -> list[list[tuple[str, ...]]]:
        """The scale in pieces that fit across a page, each a line of points over a line of what they mean."""
        pieces = (self.scale[at : at + _SCALE_ACROSS] for at in range(0, len(self.scale), _SCALE_ACROSS))
        return [list(zip(self.scale_names, *piece, strict=True)) for piece in pieces]


def _rows(sentences: Sequence[Sentence], columns: dict[str, list[str]]) -> tuple[PrintedRule, ...]:
    return tuple(
        PrintedRule(str(s.number or ""), tuple(map(str, s.clauses)), s.conclusion, tuple(figures))
        for s, *figures in zip(sentences, *columns.values(), strict=True)
    )


def _averaged_columns(model: Model) -> tuple[dict[str, list[str]], list[str]]:
    rules, style = model.all_rules, ".2f" if model.link == "identity" else "+z.2f"
    notes = [how_to_read(model), "A range is where a condition holds at least half."]
    columns: dict[str, list[str]] = {}
    if model.n_outputs > _SCORED_CLASSES and model.classes:
        columns["its score"] = [f"{max(rule.then):{style}}" for rule in rules]
    elif model.classes:
        names = ["score"] if model.n_outputs == 1 else output_names(model)
        columns = {name: [f"{rule.then[k]:{style}}" for rule in rules] for k, name in enumerate(names)}
    for name, shares, meaning in (
        ("decides", [rule.decides for rule in rules], "the share of training cases in which the rule fires most"),
        ("right", [rule.right for rule in rules], "the share of those that have its class"),
    ):
        if any(share is not None for share in shares):
            columns[name] = ["" if share is None else percent(share) for share in shares]
            notes.append(f"{name.capitalize()}: {meaning}.")
    return columns, notes
