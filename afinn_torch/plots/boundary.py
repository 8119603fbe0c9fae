"""The answer over a plane of two inputs: from the rules, and from a linear model for comparison."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_torch.data.encoding import Encoder, Floats, Table, as_frame
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput
from afinn_torch.pages import INK
from afinn_torch.plots.rules import inputs_by_use
from afinn_torch.plots.scored import encode_target, sample_rows
from afinn_torch.plots.style import axis_label, class_colours, tidy
from afinn_torch.rules import RuleBase
from afinn_torch.rules.explanation.chart import central_range
from afinn_torch.rules.links import decide, probabilities

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDE = 64
_FITTED_ROWS, _DOTS = 2000, 600
_MARKERS = "o^sDvP*"


@dataclass(frozen=True)
class Plane:
    """A grid over two numeric inputs, and a sample of cases.

    On the grid, every other number takes the value that a straight-line fit on the two expects, and every category
    its commonest level, so that the plane runs through the data.
    """

    rules: RuleBase
    pair: tuple[int, int]  # positions in the rules' inputs
    grid: Floats  # (points, inputs)
    cases: Floats  # (rows, inputs), NaN where blank
    placed: NDArray[np.bool_]  # (rows,) neither of the pair is missing
    truth: NDArray[Any]
    weight: Floats

    @classmethod
    def of(cls, rules: RuleBase, X: Table, y: Any, names: tuple[str, str] | None = None) -> Self:
        """By default over the two most used numeric inputs."""
        numeric = plane_inputs(rules)
        chosen = list(names or numeric[:2])
        if len(set(chosen) & set(numeric)) != 2:
            raise InputError(f"a plane needs two of the numeric inputs that the rules use: {numeric}")
        first, second = ([spec.name for spec in rules.inputs].index(name) for name in chosen)
        truth = encode_target(rules.model, y)
        rows, weight = sample_rows(truth, _FITTED_ROWS)
        cells = Encoder(rules.inputs, rules.model.added).read(as_frame(X, rules.model.columns).iloc[rows])
        seen = _filled(rules, cells)
        ends = [central_range(spec) for i in (first, second) if isinstance(spec := rules.inputs[i], NumberInput)]
        sides = [np.linspace(low - (high - low) / 10, high + (high - low) / 10, _SIDE) for low, high in ends]
        points = np.column_stack([side.ravel() for side in np.meshgrid(*sides)])
        centre, spread = seen.mean(0), np.ptp(points, axis=0)
        slopes = np.linalg.lstsq((seen - centre)[:, [first, second]] / spread, seen - centre, rcond=None)[0]
        grid = centre + (points - centre[[first, second]]) / spread @ slopes
        grid[:, [first, second]] = points
        for i, spec in enumerate(rules.inputs):
            if isinstance(spec, CategoryInput):
                grid[:, i] = np.bincount(seen[:, i].astype(int).clip(0)).argmax()
        placed = ~np.isnan(cells[:, first] + cells[:, second])
        return cls(rules, (first, second), grid, cells, placed, truth[rows], weight)

    @property
    def varies(self) -> bool:
        """Whether the rules give more than one answer over the plane."""
        scores = self.scores(self.grid)
        return bool(np.ptp(decide(self.rules.model, scores) if self.rules.classes else scores[:, 0]))

    def scores(self, cells: Floats) -> Floats:
        """The rules' probabilities, or predictions, for rows of the grid or the cases."""
        model = self.rules.model
        columns = {spec.name: _as_given(spec, cells[:, i], model.added) for i, spec in enumerate(model.inputs)}
        outputs = self.rules.infer(pd.DataFrame(columns)).outputs
        return probabilities(self.rules.model, outputs) if self.rules.classes else outputs


def _filled(rules: RuleBase, cells: Floats) -> Floats:
    """Cells as a straight-line fit needs them: no blank, and no value far outside the middle of its column."""
    filled = Encoder(rules.inputs, added=False).ready(cells)
    for i, spec in enumerate(rules.inputs):
        if isinstance(spec, NumberInput):
            low, high = central_range(spec)
            filled[:, i] = filled[:, i].clip(2 * low - high, 2 * high - low)
    return filled


def _as_given(spec: Input, column: Floats, added: bool) -> NDArray[Any]:
    if spec.levels:
        codes = np.nan_to_num(column, nan=-1).round().astype(int).clip(-1, len(spec.levels) - 1)
        return np.asarray(np.array([*spec.levels, None], dtype=object)[codes])
    return column.round() if added and isinstance(spec, NumberInput) and spec.whole else column  # as "is 1" needs


def plane_inputs(rules: RuleBase) -> list[str]:
    """The inputs that can span a Plane, the most used first."""
    return [spec.name for spec in inputs_by_use(rules.model) if not spec.levels]


def plot_boundary(ax: "Axes", plane: Plane) -> None:
    """The rules' answer over the plane; for regression, their prediction of the first target."""
    _draw(ax, plane, plane.scores(plane.grid), plane.rules.threshold, "The rules")


def plot_linear_boundary(ax: "Axes", plane: Plane) -> None:
    """The same for logistic regression (or linear regression) on all the inputs that the rules use.

    With two classes, its threshold is the one at which it calls as many cases positive as the rules do.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, Ridge

    model, (cases, grid) = plane.rules.model, _standardised(plane)
    if not model.classes:
        predicted = Ridge().fit(cases, plane.truth[:, 0]).predict(grid)
        return _draw(ax, plane, predicted[:, None], None, "Linear regression")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # near enough for a picture
        fitted = LogisticRegression(max_iter=40).fit(cases, plane.truth, plane.weight / plane.weight.mean())
    scores, threshold = np.zeros((len(grid), len(model.classes))), None
    scores[:, fitted.classes_] = fitted.predict_proba(grid)
    if model.positive is not None:
        k = model.classes.index(model.positive)
        negative = np.mean(decide(model, plane.scores(plane.cases)) != k)
        threshold = float(np.quantile(fitted.predict_proba(cases)[:, k], negative))
    _draw(ax, plane, scores, threshold, "Logistic regression")


def _standardised(plane: Plane) -> list[Floats]:
    """The cases and the grid, with a column for each number and each level. Wild values are reined in."""
    cells, columns = np.vstack([_filled(plane.rules, plane.cases), plane.grid]), []
    for spec, column in zip(plane.rules.inputs, cells.T, strict=True):
        if isinstance(spec, CategoryInput):
            columns.append(column[:, None] == np.arange(len(spec.levels)))
        else:
            low, high = central_range(spec)
            columns.append((4 * (column[:, None] - (low + high) / 2) / (high - low)).clip(-8, 8))
    return np.split(np.hstack(columns), [len(plane.cases)])


def _draw(ax: "Axes", plane: Plane, scores: Floats, threshold: float | None, title: str) -> None:
    model = plane.rules.model
    x, y = (plane.grid[:, i].reshape(_SIDE, _SIDE) for i in plane.pair)
    rows, _ = sample_rows(plane.truth, _DOTS)
    rows = rows[plane.placed[rows]]
    dots, truth = plane.cases[rows][:, plane.pair], plane.truth[rows]
    if model.classes:
        if threshold is not None:  # with these added, the larger score is the answer
            scores = scores + [0.5 - threshold if c == model.positive else threshold - 0.5 for c in model.classes]
        for k, colour in enumerate(class_colours(model)):
            lead = (scores[:, k] - np.delete(scores, k, axis=1).max(1)).reshape(x.shape)
            if lead.max() > 0:
                ax.contourf(x, y, lead, [0, np.inf], colors=[colour], alpha=0.14)
            if lead.max() > 0 > lead.min():
                ax.contour(x, y, lead, [0], colors=[INK], linewidths=0.9)
            marker = _MARKERS[(k + k // len(_MARKERS)) % len(_MARKERS)]
            ax.plot(*dots[truth == k].T, marker, color=colour, markersize=3.6, markeredgewidth=0, alpha=0.7)
    else:
        low, high = np.quantile(plane.truth[:, 0], [0.02, 0.98])
        levels = np.linspace(low, high if high > low else low + 1, 13)
        shades = ax.contourf(x, y, scores[:, 0].reshape(x.shape), levels, cmap="cividis", extend="both")
        ax.scatter(dots[:, 0], dots[:, 1], 12, shades.to_rgba(truth[:, 0]), edgecolors="white", linewidths=0.4)
        ax.figure.colorbar(shades, ax=ax, fraction=0.05, pad=0.02, ticks=levels[::6], format="%.3g")
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    ax.set(xlabel=axis_label(model.inputs[plane.pair[0]]), ylabel=axis_label(model.inputs[plane.pair[1]]))
    ax.locator_params(nbins=5)
    tidy(ax, title)
