"""Pictures of the rules themselves."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_torch.data.encoding import Encoder, Floats, Table, as_frame
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput
from afinn_torch.plots.scored import encode_target
from afinn_torch.plots.style import BLUE, GREY, LINE, axis_label, class_colours, has_key, literal, tidy
from afinn_torch.rules import RuleBase
from afinn_torch.rules.schema import Model
from afinn_torch.rules.terms import membership
from afinn_torch.rules.wording import Clause, Sentence

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 12
MAPPED_RULES, MAPPED_INPUTS = 30, 40
_MOST_LEVELS = 8
_BINS = 28


def inputs_by_use(model: Model) -> list[Input]:
    """First the inputs whose rules decide most cases."""
    use: dict[str, float] = defaultdict(float)
    for rule in model.rules:
        for condition in rule.conditions:
            use[condition.input] += (rule.decides or 0) + 1e-6
    return sorted((spec for spec in model.inputs if use[spec.name]), key=lambda spec: -use[spec.name])


def central_range(spec: NumberInput) -> tuple[float, float]:
    """Where most training values lie."""
    if spec.clip and spec.clip.low < spec.clip.high:
        return spec.clip.low, spec.clip.high
    return spec.mean - 2.5 * spec.sd, spec.mean + 2.5 * spec.sd


def plot_memberships(ax: "Axes", rules: RuleBase, name: str, X: Table, y: Any = None) -> None:
    """The conditions on one input, numbered by rule and coloured by its class, over the input's histogram.

    Given `y` with two classes, each class has its own histogram. At most the first twelve conditions are drawn.
    """
    spec = next((spec for spec in rules.inputs if spec.name == name), None)
    if spec is None:
        raise InputError(f"the rules do not use {name!r}; they use {[spec.name for spec in rules.inputs]}")
    model, values = rules.model, Encoder([spec]).read(as_frame(X, rules.model.columns))[:, 0]
    groups: list[tuple[str, Floats]] = [(GREY, values)]
    if y is not None and model.positive is not None:
        truth = encode_target(model, y)
        groups = [(colour, values[truth == k]) for k, colour in enumerate(class_colours(model))]
    terms = [(s, clause) for s in rules.sentences for clause in s.clauses if clause.input.name == name][:MOST_CURVES]
    if isinstance(spec, CategoryInput):
        _draw_levels(ax, model, spec, groups, terms)
    else:
        _draw_curves(ax, model, spec, groups, terms)
    ax.set(ylim=(0, 1.16), yticks=(0, 0.5, 1), yticklabels=("0", "0.5", "1"))
    tidy(ax)
    ax.set_title(axis_label(spec), loc="left", fontweight="bold", y=1, fontsize="medium", wrap=False)


def _draw_curves(
    ax: "Axes", model: Model, spec: NumberInput, groups: list[tuple[str, Floats]], terms: list[tuple[Sentence, Clause]]
) -> None:
    low, high = central_range(spec)
    low, high = low - (high - low) / 8, high + (high - low) / 8
    edges: NDArray[Any] = np.linspace(low, high, _BINS + 1)
    if spec.whole and high - low > 1:  # bins that hold unequal numbers of whole values would look like a comb
        step = np.ceil((high - low) / _BINS)
        edges = np.arange(np.floor(low) - 0.5, high + step, step)
    for colour, values in groups:
        counts, _ = np.histogram(values[np.isfinite(values)], edges)
        ax.stairs(0.8 * counts / (counts.max() or 1), edges, fill=True, color=colour, alpha=0.22, linewidth=0)
    x, free = np.linspace(low, high, 160), np.ones(160, dtype=bool)
    for sentence, clause in terms:
        degree, colour = membership(clause, x), _colour(model, sentence)
        ax.plot(x, degree, color=colour, linewidth=1.4)
        at = int(np.argmax(degree - 2 * ~free - 1e-3 * np.abs(np.linspace(-1, 1, len(x)))))
        free[max(at - 8, 0) : at + 9] = False  # so that no two numbers overlap
        ax.text(x[at], degree[at] + 0.03, str(sentence.number), color=colour, ha="center", fontsize="small")
    ax.set_xlim(low, high)
    ax.locator_params("x", nbins=4, integer=spec.whole)


def _draw_levels(
    ax: "Axes",
    model: Model,
    spec: CategoryInput,
    groups: list[tuple[str, Floats]],
    terms: list[tuple[Sentence, Clause]],
) -> None:
    size = len(spec.levels)
    shares = np.array([np.bincount(v[v >= 0].astype(int), minlength=size) / max(len(v), 1) for _, v in groups])
    shown = np.sort(np.argsort(-shares.sum(0), kind="stable")[:_MOST_LEVELS])
    for (colour, _), share in zip(groups, shares, strict=True):
        ax.bar(range(len(shown)), 0.8 * share[shown] / (shares.max() or 1), color=colour, alpha=0.22)
    for row, (sentence, clause) in enumerate(terms):
        for x in np.flatnonzero(membership(clause, shown)).tolist():
            height = 1.03 - row / max(len(terms), 8)
            ax.text(x, height, str(sentence.number), color=_colour(model, sentence), ha="center", fontsize="small")
    names = [literal(spec.levels[code] or "missing", max(6, 36 // len(shown))) for code in shown]
    ax.set_xticks(range(len(shown)), names, fontsize="medium" if len(shown) < 6 else "x-small")


def plot_rule_map(ax: "Axes", rules: RuleBase) -> None:
    """A column for each rule and a row for each input. A bar is the part of the input's range that the rule asks for.

    At most the first 30 rules and their 40 most used inputs are drawn.
    """
    sentences, inputs = mapped(rules)
    row_of = {spec.name: row for row, spec in enumerate(inputs)}
    tracks, bars, colours = [], [], []
    for column, sentence in enumerate(sentences):
        for clause in (clause for clause in sentence.clauses if clause.input.name in row_of):
            row, left = row_of[clause.input.name], column - 0.42
            tracks.append((row, left, left + 0.84))
            for start, end in _stretches(clause):
                bars.append((row, left + 0.84 * start, left + 0.84 * end))
                colours.append(_colour(rules.model, sentence))
    ax.hlines(range(len(inputs)), -0.5, len(sentences) - 0.5, LINE, linewidth=0.5)
    for stretches, paint in ((tracks, [LINE]), (bars, colours)):
        rows, starts, ends = np.reshape(stretches, (-1, 3)).T
        ax.hlines(rows, starts, ends, paint, linewidth=8)
    ax.set_xticks(range(len(sentences)), [str(sentence.number) for sentence in sentences])
    ax.set_yticks(range(len(inputs)), [literal(spec.label, 36) for spec in inputs])
    ax.set(xlim=(-0.5, max(len(sentences), 1) - 0.5), ylim=(len(inputs) - 0.4, -0.6), xlabel="rule")
    ax.xaxis.set_label_position("top")
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)


def mapped(rules: RuleBase) -> tuple[tuple[Sentence, ...], list[Input]]:
    """The columns and rows of `plot_rule_map`."""
    sentences = rules.sentences[: min(len(rules), MAPPED_RULES)]
    used = {clause.input.name for sentence in sentences for clause in sentence.clauses}
    return sentences, [spec for spec in inputs_by_use(rules.model) if spec.name in used][:MAPPED_INPUTS]


def _stretches(clause: Clause) -> list[tuple[float, float]]:
    """Where a condition holds, as parts of the interval from 0 to 1."""
    spec = clause.input
    if isinstance(spec, CategoryInput):
        size = len(spec.levels)
        return [((k + 0.05) / size, (k + 0.95) / size) for k in np.flatnonzero(membership(clause, np.arange(size)))]
    start, end = np.interp([clause.low, clause.high], central_range(spec), [0, 1])
    return [(min(start, 0.94), max(end, min(start, 0.94) + 0.06))]


def _colour(model: Model, sentence: Sentence) -> str:
    return class_colours(model)[model.classes.index(sentence.answer)] if has_key(model) else BLUE
