"""From a table's cases to the scaled, weighted ones that a network trains on."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import torch

from afinn_features.errors import InputError
from afinn_torch.constants import SEARCH
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Floats
from afinn_torch.data.layout import Layout
from afinn_torch.data.summary import extremes, moments
from afinn_torch.training.config import Config
from afinn_torch.training.scaling import Scaling

_SELECTION_ROWS = 3000


@dataclass(frozen=True)
class Preparation:
    """Everything that is fitted to the training rows before the network is: selection, scaling and class weights."""

    layout: Layout  # of the chosen columns
    columns: list[int]
    scaling: Scaling
    class_weights: Floats
    target_shift: Floats
    target_scale: Floats

    def apply(self, cases: Cases) -> Cases:
        """`cases`, with all their columns, as the network reads them."""
        inputs, targets, weights = (
            self.scaling.apply(cases.keep(self.columns).inputs.numpy()),
            cases.targets,
            cases.weights,
        )
        if self.layout.classes:
            weights = weights * torch.from_numpy(self.class_weights[self.layout.truth(cases)])
        else:
            targets = (targets - torch.from_numpy(self.target_shift)) / torch.from_numpy(self.target_scale)
        return Cases(inputs, targets.float(), weights.float(), cases.groups)


def prepare(layout: Layout, cases: Cases, config: Config, needed: Collection[int]) -> Preparation:
    """Fit the preparation to canonical training cases. The `needed` columns are kept whatever they hold."""
    shift, scale = np.zeros(1), np.ones(1)
    if not layout.classes:
        shift, scale = moments(cases.targets.numpy(), cases.weights.numpy())
        scale[scale == 0] = 1
    columns = sorted({*_select(layout, cases, config), *needed}) or [0]
    chosen = layout.keep(columns)
    scaling = (Scaling.standard if config.recipe == "paper" else Scaling.round_numbers)(chosen, cases.keep(columns))
    return Preparation(chosen, columns, scaling, _class_weights(layout, cases, config), shift, scale)


def emphasis(layout: Layout, cases: Cases) -> torch.Tensor:
    """How much more often than its weight says each row is drawn: rare classes come up more."""
    if not layout.classes:
        return torch.ones(cases.size)
    truth = layout.truth(cases)
    return torch.from_numpy(np.bincount(truth, cases.weights.numpy())[truth] ** -0.5).float()


def design_effect(cases: Cases) -> float:
    """How many rows are worth one independent case, where rows of a group are alike in inputs and targets (Moulton)."""
    if cases.groups is None:
        return 1.0
    _, groups, sizes = cases.groups.unique(return_inverse=True, return_counts=True)
    if (pairs := float((sizes * (sizes - 1)).sum())) == 0:
        return 1.0

    def likeness(values: torch.Tensor) -> float:
        centred = (values - values.nanmean(0)).nan_to_num()
        sums = centred.new_zeros(len(sizes), centred.shape[1]).index_add(0, groups, centred)
        squares = centred.square().sum(0)
        within = (sums.square().sum(0) - squares) / pairs / (squares / len(centred))
        return float(within.nanmean().nan_to_num().clamp(0, 1))

    return 1 + pairs / cases.size * likeness(cases.inputs) * likeness(cases.targets)


def _class_weights(layout: Layout, cases: Cases, config: Config) -> Floats:
    """Scaled so that the table keeps its total weight."""
    if config.class_weight is None or not layout.classes:
        return np.ones(len(layout.classes))
    totals = np.bincount(layout.truth(cases), cases.weights.numpy(), len(layout.classes))
    if config.class_weight == "balanced":
        weights = 1 / np.where(totals > 0, totals, np.inf)
    else:
        given = {str(label): weight for label, weight in config.class_weight.items()}
        weights = np.array([config.class_weight.get(label, given.get(str(label), np.nan)) for label in layout.classes])
        if np.isfinite(weights).sum() < len(given):
            raise InputError(
                f"class_weight names {list(config.class_weight)}, but the classes are {list(layout.classes)}"
            )
        weights = np.maximum(np.nan_to_num(weights, nan=1.0), 1e-12)
    return np.asarray(weights * totals.sum() / (weights @ totals))


def _select(layout: Layout, cases: Cases, config: Config) -> list[int]:
    cells = cases.inputs.numpy()
    (least, most), blank = extremes(cells), np.isnan(cells)
    varies = (most > least) | (blank.any(0) & ~blank.all(0) & (config.recipe != "paper"))
    columns, limit = np.flatnonzero(varies).tolist(), config.select or SEARCH.columns
    if len(columns) <= limit:
        return list(columns)
    layout, cases = layout.keep(columns), cases.take(slice(_SELECTION_ROWS)).keep(columns)
    inputs, truth = Scaling.standard(layout, cases).apply(cases.inputs.numpy()).double().numpy(), layout.truth(cases)
    if config.select and layout.classes and len(np.unique(truth)) > 1:
        from afinn_torch.selection import SVMRFE  # scikit-learn is slow to import

        kept = SVMRFE(limit, kernel=config.select_kernel).fit(inputs, truth).get_support(indices=True)
    else:
        # Keep the columns whose value, square or blanks go best with some target; categories always stay.
        targets = cases.targets.double().numpy()
        targets = (targets - targets.mean(0)) / (targets.std(0) + 1e-12)
        forms = inputs, inputs**2, cases.inputs.isnan().double().numpy()
        scores = np.sum([(targets.T @ form) ** 2 / (form.var(0) + 1e-12) for form in forms], 0).max(0)
        scores[list(layout.levels)] = np.inf
        kept = np.sort(np.argsort(-scores, kind="stable")[:limit])
    return [columns[i] for i in kept]
