"""What the page of a whole-number score says in place of a fuzzy one's legend and scale."""

import math

from afinn_torch.rules.links import threshold_points
from afinn_torch.rules.numerals import decimals, percent, plain, rate
from afinn_torch.rules.schema import Model, Observed

_SUREST = 0.01  # totals with a risk this near to none or all share one entry of the scale
_FIGURES = {
    "auc": "AUC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "r2": "R²",
    "mae": "mean absolute error",
    "calibration_slope": "calibration slope",
}


def total_text(total: float) -> str:
    """Whole points, with their sign."""
    return f"{round(total):+d}" if round(total) else "0"


def first_total(model: Model) -> int:
    """The lowest total whose answer is the positive class; one past the highest if there is none."""
    assert model.card is not None
    totals, exact = _totals(model), (threshold_points(model) - model.all_rules[-1].then[0]) / model.card.point
    return math.ceil(min(max(exact - 1e-9, totals[0]), totals[-1] + 1))


def card_answer(model: Model) -> str:
    """How a total becomes an answer."""
    assert model.card is not None
    base, point = model.all_rules[-1].then[0], model.card.point
    if model.threshold is None:
        return f"The prediction is {plain(base)} + {plain(point)} x the total."
    first = first_total(model)
    chosen = "" if model.sensitivity is None else f", chosen to find {percent(model.sensitivity)} of them"
    if first > _totals(model)[-1]:
        return f"No total reaches a risk of {percent(model.threshold)}, so the answer is never {model.positive}."
    return f"The answer is {model.positive} from a total of {first} up{chosen}."


def card_legend(model: Model) -> list[str]:
    """How to fill it in, and how well it does."""
    assert model.card is not None
    card = model.card
    notes = ['Each line is yes or no. A blank is no, unless the line says "blank".'] if model.rules else []
    if model.classes and model.rules:
        notes.append(f"The log-odds are {plain(model.all_rules[-1].then[0])} + {plain(card.point)} x the total.")
    if card.held_out:
        own = ", ".join(_figure(name, card.held_out[name]) for name in _FIGURES if name in card.held_out)
        notes.append(f"This card is a model of its own. With all its making repeated in {card.folds} folds, held out:")
        notes.append(f"{own}.")
        notes += [
            f"The fuzzy rules on the same folds: {_figure(name, card.fuzzy[name])}."
            for name in ("auc", "r2")
            if name in card.fuzzy
        ]
    return notes


def card_scale(model: Model) -> tuple[tuple[str, str], ...]:
    """Every total from the lowest to the highest, with its risk or its prediction."""
    assert model.card is not None
    base, point = model.all_rules[-1].then[0], model.card.point
    outputs = {total: base + point * total for total in _totals(model)}
    if not model.classes:  # a straight line knows no bounds, so it is not drawn past what was seen
        digits, (least, most) = decimals([base, point], 12), model.card.totals or (-math.inf, math.inf)
        return tuple((str(total), f"{own:z.{digits}f}") for total, own in outputs.items() if least <= total <= most)
    risks = {total: 0.5 + math.tanh(output / 2) / 2 for total, output in outputs.items()}
    low = [total for total, risk in risks.items() if risk < _SUREST][1:]
    high = [total for total, risk in risks.items() if risk > 1 - _SUREST][:-1]
    first, last = max(low, default=-math.inf), min(high, default=math.inf)
    return (
        *([(f"<={first}", f"<{percent(_SUREST)}")] if low else []),
        *((str(total), f"{rate(risk)}%") for total, risk in risks.items() if first < total < last),
        *([(f">={last}", f">{percent(1 - _SUREST)}")] if high else []),
    )


def _totals(model: Model) -> range:
    assert model.card is not None
    points = [round(rule.then[0] / model.card.point) for rule in model.rules]
    return range(sum(min(own, 0) for own in points), sum(max(own, 0) for own in points) + 1)


def _figure(name: str, figure: Observed) -> str:
    style = {"mae": ".3g", "auc": ".3f", "r2": ".3f"}.get(name, ".2f")
    return f"{_FIGURES[name]} {figure.value:{style}} ({figure.low:{style}} to {figure.high:{style}})"
