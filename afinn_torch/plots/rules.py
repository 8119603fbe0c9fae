"""Pictures of the rules themselves."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_torch.data.encoding import Encoder, Floats, Table, as_frame
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput
from afinn_torch.pages import BLUE, GREY, LINE, RED
from afinn_torch.plots.scored import encode_target
from afinn_torch.plots.style import axis_label, class_colours, has_key, literal, tidy
from afinn_torch.rules import RuleBase
from afinn_torch.rules.explanation.chart import central_range, drawn_range
from afinn_torch.rules.schema import Model
from afinn_torch.rules.terms import membership
from afinn_torch.rules.wording import BLANK, Clause, Sentence

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 12
MAPPED_RULES, MAPPED_INPUTS = 30, 40
_RULES_WITH_POINTS = 20
_MOST_LEVELS = 7
_LONGEST_LEVEL = 48
_BINS, _POINTS = 28, 160

Groups = list[tuple[str, Floats]]  # values with their colour
Terms = list[tuple[Sentence, Clause]]


def inputs_by_use(model: Model) -> list[Input]:
    """First the inputs that move added rules' totals most, or whose averaged rules decide most cases."""
    use: dict[str, float] = defaultdict(float)
    for rule in model.rules:
        for condition in rule.conditions:
            use[condition.input] += (rule.decides or 0) + 1e-6
    if model.added:
        use |= {name: share + use[name] for name, share in (model.importances or {}).items() if use[name]}
    return sorted((spec for spec in model.inputs if use[spec.name]), key=lambda spec: -use[spec.name])


def plot_memberships(ax: "Axes", rules: RuleBase, name: str, X: Table, y: Any = None) -> None:
    """The conditions on one input, numbered by rule and coloured by its class, over the input's histogram.

    For a category, each level has a bar, and the numbers of the rules that accept it.
    Given `y` with two classes, each class has its own histogram. At most the first twelve conditions are drawn.
    """
    spec = next((spec for spec in rules.inputs if spec.name == name), None)
    if spec is None:
        raise InputError(f"the rules do not use {name!r}; they use {[spec.name for spec in rules.inputs]}")
    model, values = rules.model, Encoder([spec], rules.model.added).read(as_frame(X, rules.model.columns))[:, 0]
    groups: Groups = [(GREY, values)]
    if y is not None and model.positive is not None:
        truth = encode_target(model, y)
        groups = [(colour, values[truth == k]) for k, colour in enumerate(class_colours(model))]
    terms = [(s, clause) for s in rules.sentences for clause in s.clauses if clause.input.name == name][:MOST_CURVES]
    tidy(ax)
    if spec.levels:
        _draw_levels(ax, model, spec, groups, terms)
    elif isinstance(spec, NumberInput):
        _draw_curves(ax, model, spec, groups, terms)
    ax.set_title(axis_label(spec, 34), loc="left", fontweight="bold", y=1, fontsize="medium", wrap=False)


def _draw_curves(ax: "Axes", model: Model, spec: NumberInput, groups: Groups, terms: Terms) -> None:
    low, high = _shown_range(spec, [clause for _, clause in terms])
    low, high = low - (high - low) / 8, high + (high - low) / 8
    edges: NDArray[Any] = np.linspace(low, high, _BINS + 1)
    if spec.whole and high - low > 1:  # bins that hold unequal numbers of whole values would look like a comb
        step = np.ceil((high - low) / _BINS)
        edges = np.arange(np.floor(low) - 0.5, high + step, step)
    for colour, values in groups:
        counts, _ = np.histogram(values[np.isfinite(values)], edges)
        ax.stairs(0.8 * counts / (counts.max() or 1), edges, fill=True, color=colour, alpha=0.22, linewidth=0)
    x, free = np.linspace(low, high, _POINTS), np.ones(_POINTS, dtype=bool)
    for sentence, clause in terms:
        if clause.condition.is_blank is not None:
            continue
        is_span = clause.condition.centre is None
        degree, colour = membership(clause, x.round() if is_span and spec.whole else x), _colour(model, sentence)
        ax.plot(x, degree, color=colour, linewidth=1.4)
        nearest = np.abs(x - (x.mean() if clause.full is None else clause.full)) / (high - low)
        at = int(np.argmax(degree - 2 * ~free - (1e-3 if clause.full is None else 1) * nearest))
        free[max(at - 9, 0) : at + 10] = False  # so that no two numbers overlap
        ax.text(x[at], degree[at] + 0.03, str(sentence.number), color=colour, ha="center", fontsize="small")
    ax.set(xlim=(low, high), ylim=(0, 1.16), yticks=(0, 0.5, 1), yticklabels=("0", "0.5", "1"))
    ax.locator_params("x", nbins=4, integer=spec.whole)
    if model.added and spec.blanks:
        _draw_blanks(ax, model, groups, terms)


def _draw_blanks(ax: "Axes", model: Model, groups: Groups, terms: Terms) -> None:
    """To the right of the curves: the share of blank cells, and what a blank counts in each condition."""
    low, high = ax.get_xlim()
    at, step = high + (high - low) / 7, (high - low) / 10
    ticks = [tick for tick in ax.get_xticks() if low <= tick <= high - step / 2]
    for colour, values in groups:
        ax.bar(at, np.isnan(values).sum() / max(len(values), 1), step, color=colour, alpha=0.22)
    heights = [(sentence, float(membership(clause, [np.nan])[0])) for sentence, clause in terms]
    for row, (sentence, height) in enumerate(heights):
        ax.plot(
            at + step * ((row + 0.5) / len(terms) - 0.5),
            height,
            "o",
            color=_colour(model, sentence),
            markersize=3.5,
            clip_on=False,
        )
    ax.set_xticks([*ticks, at], [*(f"{tick:.6g}" for tick in ticks), BLANK])
    ax.set_xlim(low, at + step)


def _draw_levels(ax: "Axes", model: Model, spec: Input, groups: Groups, terms: Terms) -> None:
    """A line for each level, with its name on its bar, where a long one has room."""
    levels = spec.levels or ()
    shares = np.array([np.bincount(v[v >= 0].astype(int), minlength=len(levels)) / max(len(v), 1) for _, v in groups])
    named = np.array([any(level in (clause.condition.levels or ()) for _, clause in terms) for level in levels])
    shown = np.sort(np.argsort(-shares.sum(0) - 2 * named, kind="stable")[:_MOST_LEVELS])
    for (colour, _), share in zip(groups, shares, strict=True):
        ax.barh(range(len(shown)), 0.7 * share[shown] / (shares.max() or 1), 0.85, color=colour, alpha=0.22)
    for row, code in enumerate(shown):
        name = literal(levels[code] or BLANK, _LONGEST_LEVEL - 3 * len(terms))
        ax.text(0.015, row, name, va="center", fontsize="small")
    for column, (sentence, clause) in enumerate(terms):
        for row in np.flatnonzero(membership(clause, shown) >= 0.5).tolist():
            x, colour = 1 - 0.06 * (len(terms) - column - 1), _colour(model, sentence)
            ax.text(x, row, str(sentence.number), color=colour, ha="right", va="center", fontsize="small")
    hidden = len(levels) - len(shown)
    ax.set(xlim=(0, 1), ylim=(len(shown) - 0.5, -0.5), xticks=(), yticks=(), xlabel=f"and {hidden} more" * bool(hidden))
    ax.spines["bottom"].set_visible(False)


def _shown_range(spec: NumberInput, clauses: list[Clause]) -> tuple[float, float]:
    """The central range, stretched to any added rule's cut in a thin tail."""
    cuts = [end for c in clauses if c.added for end in (c.low, c.high) if spec.usual.low <= end <= spec.usual.high]
    ends = [*central_range(spec), *cuts]
    return min(ends), max(ends)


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
            if clause.condition.is_blank:
                ax.text(
                    column, row, BLANK, color=_colour(rules.model, sentence), ha="center", va="center", size="x-small"
                )
            for start, end in _stretches(clause):
                bars.append((row, left + 0.84 * start, left + 0.84 * end))
                colours.append(_colour(rules.model, sentence))
    ax.hlines(range(len(inputs)), -0.5, len(sentences) - 0.5, LINE, linewidth=0.5)
    for stretches, paint in ((tracks, [LINE]), (bars, colours)):
        rows, starts, ends = np.reshape(stretches, (-1, 3)).T
        ax.hlines(rows, starts, ends, paint, linewidth=8)
    with_points = rules.model.added and rules.model.n_outputs == 1 and len(sentences) <= _RULES_WITH_POINTS
    ax.set_xticks(range(len(sentences)), [f"{s.number}" + f"\n{s.conclusion}" * with_points for s in sentences])
    ax.set_yticks(range(len(inputs)), [literal(spec.label, 36) for spec in inputs])
    ax.set(
        xlim=(-0.5, max(len(sentences), 1) - 0.5),
        ylim=(len(inputs) - 0.4, -0.6),
        xlabel="rule" + ", and its points" * with_points,
    )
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
    if clause.condition.is_blank:
        return []
    start, end = np.interp(drawn_range(clause), central_range(spec), [0, 1])
    return [(min(start, 0.94), max(end, min(start, 0.94) + 0.06))]


def _colour(model: Model, sentence: Sentence) -> str:
    if model.added and not model.classes and model.n_outputs == 1:
        return RED if sentence.rule.then[0] >= 0 else BLUE
    return class_colours(model)[model.classes.index(sentence.answer)] if has_key(model) else BLUE
