"""The rules as a table, a row for each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from afinn_torch.rules.schema import Model
from afinn_torch.rules.wording import Sentence

_SCORED_CLASSES = 4  # with more, a printed rule shows only the score of its own class


def output_names(model: Model) -> list[str]:
    """A heading for each raw output."""
    if not model.classes:
        return [f"value: {name}" for name in model.targets]
    return [f"score: {name}" for name in ([model.positive] if model.n_outputs == 1 else model.classes)]


def percent(share: float) -> str:
    """To a tenth of a percent, and never rounded to none or all."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def one_line(text: str) -> str:
    """Users' text with a space for each line break or other control character."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def how_to_read(model: Model) -> str:
    """One line on what the scores mean and how they become an answer."""
    blend = "averaged by how strongly each rule fires"
    if not model.classes:
        return f"The prediction is the rules' values, {blend}."
    if model.threshold is None:
        return f"Each class's scores are {blend}; the class with the highest average is the answer."
    meaning = "log-odds" if model.link == "logistic" else "probabilities"
    answer = f"the answer is {model.positive} from a probability of {percent(model.threshold)} up"
    return f"Scores are {meaning} of {model.positive}, {blend}; {answer}."


@dataclass(frozen=True)
class PrintedRule:
    """A row of a PrintedTable."""

    number: str  # empty for "otherwise"
    conditions: tuple[str, ...]
    conclusion: str
    figures: tuple[str, ...]


@dataclass(frozen=True)
class PrintedTable:
    """The rules as a page or a paper shows them. The headings are for number, conditions, conclusion, then figures."""

    headings: tuple[str, ...]
    rows: tuple[PrintedRule, ...]
    legend: str

    @classmethod
    def of(cls, model: Model, sentences: Sequence[Sentence]) -> Self:
        """A column that no rule has a figure for is left out."""
        rules, style = [sentence.rule for sentence in sentences], ".2f" if model.link == "identity" else "+z.2f"
        legend = [how_to_read(model), "A range is where a condition holds at least half."]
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
                legend.append(f"{name.capitalize()}: {meaning}.")
        rows = (
            PrintedRule(str(s.number or ""), tuple(map(str, s.clauses)), s.conclusion, tuple(figures))
            for s, *figures in zip(sentences, *columns.values(), strict=True)
        )
        return cls(("", "if", "then", *columns), tuple(rows), " ".join(legend))


def rule_frame(model: Model, sentences: Sequence[Sentence]) -> pd.DataFrame:
    """Each rule's words, consequent and record, then its terms input by input, in the inputs' own units."""
    rows = []
    for sentence in sentences:
        row: dict[str, object] = {
            "rule": str(sentence.number or "otherwise"),
            "if": sentence.premise,
            "then": sentence.conclusion,
            **dict(zip(output_names(model), sentence.rule.then, strict=True)),
            "decides": sentence.rule.decides,
            "right": sentence.rule.right,
        }
        for clause in sentence.clauses:
            term = clause.condition
            parts: dict[str, object] = {"levels": clause.words}
            if term.levels is None:
                bounds = {name: end for name, end in (("from", clause.low), ("to", clause.high)) if math.isfinite(end)}
                parts = {"centre": term.centre, "width": term.width, **(term.shape or {}), **bounds}
            row |= {f"{term.input} [{part}]": value for part, value in parts.items()}
        rows.append(row)
    frame = pd.DataFrame(rows).astype({"decides": float, "right": float})
    order = {spec.name: i for i, spec in enumerate(model.inputs)}
    fixed = 5 + model.n_outputs
    terms = sorted(frame.columns[fixed:], key=lambda heading: (order[heading.rpartition(" [")[0]], _rank(heading)))
    frame = frame[[*frame.columns[:fixed], *terms]]
    return frame if model.classes else frame.drop(columns="right")


def _rank(heading: str) -> int:
    """A term's parameters come before its range."""
    return 2 if heading.endswith("[to]") else 1 if heading.endswith("[from]") else 0


def centre_grid(model: Model, sentences: Sequence[Sentence]) -> str:
    """The paper's layout: each term's centre under its input, and the consequent last."""
    rows = [
        {
            clause.input.name: clause.words if clause.condition.centre is None else f"{clause.condition.centre:.4g}"
            for clause in sentence.clauses
        }
        for sentence in sentences
    ]
    centres = pd.DataFrame(rows, columns=[spec.name for spec in model.inputs]).fillna("-")
    consequents = pd.DataFrame(model.consequents, columns=output_names(model))
    grid = pd.concat([centres, consequents], axis=1).rename_axis(columns="rule")
    grid.index = pd.Index([sentence.number or "otherwise" for sentence in sentences])
    return grid.to_string(float_format=lambda value: f"{value:.4g}" if abs(value) > 10 else f"{value:.2f}")
