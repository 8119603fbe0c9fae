"""The rules as a DataFrame, a row for each."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from afinn_torch.rules.page import output_names
from afinn_torch.rules.schema import Model, StoredRule
from afinn_torch.rules.wording import Clause, Sentence, output_labels


def rule_frame(model: Model, sentences: Sequence[Sentence]) -> pd.DataFrame:
    """Each rule's words, consequent and record, then its conditions input by input, in the inputs' own units."""
    record = _added_record if model.added else _averaged_record
    rows = [{"rule": s.name, "if": s.premise, "then": s.conclusion, **record(model, s.rule)} for s in sentences]
    terms = [
        {f"{clause.input.name} [{part}]": value for clause in s.clauses for part, value in _parts(clause).items()}
        for s in sentences
    ]
    order = {spec.name: i for i, spec in enumerate(model.inputs)}
    headings = dict.fromkeys(heading for own in terms for heading in own)
    columns = sorted(headings, key=lambda heading: (order[heading.rpartition(" [")[0]], _rank(heading)))
    return pd.concat([pd.DataFrame(rows), pd.DataFrame(terms, columns=columns)], axis=1)


def _added_record(model: Model, rule: StoredRule) -> dict[str, object]:
    """With several outputs, `points` and `observed` are those of the one that the rule moves most."""
    seen = [dict(own) for own in rule.observed or ()] or [dict.fromkeys(("value", "low", "high"), math.nan)] * len(
        rule.then
    )
    k = int(np.abs(rule.then).argmax())
    row: dict[str, object] = {"output": output_labels(model)[k]} if model.n_outputs > 1 else {}
    row |= {
        "points": rule.then[k],
        "cases": math.nan if rule.cases is None else rule.cases,
        "observed": seen[k]["value"],
    }
    row |= {"observed low": seen[k]["low"], "observed high": seen[k]["high"], "given": rule.given is not None}
    if model.card:
        row["points"] = round(rule.then[0] / model.card.point) if rule.conditions else 0
        row["log-odds" if model.classes else "value"] = rule.then[0]
    if model.n_outputs > 1:
        row |= dict(zip(output_names(model), rule.then, strict=True))
        row |= {f"observed: {label}": own["value"] for label, own in zip(output_labels(model), seen, strict=True)}
    return row


def _averaged_record(model: Model, rule: StoredRule) -> dict[str, object]:
    shares = {"decides": rule.decides, **({"right": rule.right} if model.classes else {})}
    row: dict[str, object] = dict(zip(output_names(model), rule.then, strict=True))
    return row | {name: math.nan if share is None else share for name, share in shares.items()}


def _parts(clause: Clause) -> dict[str, object]:
    term = clause.condition
    if term.levels is not None or term.is_blank is not None:
        return {"levels": clause.words}
    parts = {"centre": term.centre, "width": term.width, **(term.shape or {}), "blank": term.blank}
    parts |= {"starts": clause.start, "full": clause.full, "from": clause.low, "to": clause.high}
    return {name: value for name, value in parts.items() if value is not None and math.isfinite(value)}


def _rank(heading: str) -> int:
    """A term's parameters come before its range."""
    return 2 if heading.endswith("[to]") else 1 if heading.endswith("[from]") else 0


def centre_grid(model: Model, sentences: Sequence[Sentence]) -> str:
    """The paper's layout: each term's centre under its input, and the consequent last."""
    rows = [
        {
            clause.input.name: clause.asks
            if model.added or clause.condition.centre is None
            else f"{clause.condition.centre:.4g}"
            for clause in sentence.clauses
        }
        for sentence in sentences
    ]
    centres = pd.DataFrame(rows, columns=[spec.name for spec in model.inputs]).fillna("-")
    consequents = pd.DataFrame(model.consequents, columns=output_names(model))
    grid = pd.concat([centres, consequents], axis=1).rename_axis(columns="rule")
    grid.index = pd.Index([sentence.name for sentence in sentences])
    return grid.to_string(float_format=lambda value: f"{value:.4g}" if abs(value) > 10 else f"{value:.2f}")
