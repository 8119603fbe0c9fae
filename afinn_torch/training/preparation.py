"""From cases to the standardised, weighted rows that a network trains on."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_torch.data.cases import Cases, Label
from afinn_torch.data.encoding import Floats
from afinn_torch.data.summary import Scaling
from afinn_torch.network import AFINN
from afinn_torch.training.config import EVERY_OTHER_COLUMN, Config, unknown_setting
from afinn_torch.training.datamodule import Rows

MOST_SEARCHED_COLUMNS = 400
_SELECTION_ROWS = 3000
_CHUNK_CELLS = 1 << 18


@dataclass(frozen=True)
class Preparation:
    """Everything that is fitted to the training rows before the network is: scaling, selection and class weights."""

    columns: list[int]
    scaling: Scaling
    positive: Label | None
    class_weights: Floats
    target_shift: Floats
    target_scale: Floats

    def rows(self, cases: Cases) -> Rows:
        """`cases`, with all their columns, as the network reads them."""
        scaling = self.scaling.keep(self.columns)
        inputs = np.empty((len(cases), len(self.columns)), np.float32)
        step = _CHUNK_CELLS // len(self.columns) + 1
        for start in range(0, len(cases), step):
            inputs[start : start + step] = scaling.standardise(cases.cells[start : start + step].take(self.columns, 1))
        targets = (_target_matrix(cases, self.positive) - self.target_shift) / self.target_scale
        weights = cases.counts * self.class_weights[cases.targets] if cases.classes else cases.counts
        return Rows(
            *(torch.from_numpy(np.ascontiguousarray(part, np.float32)) for part in (inputs, targets.T, weights))
        )

    def in_own_units(self, network: AFINN) -> AFINN:
        """Turn a network trained on `rows` into one that reads clipped cells and gives the targets' own units."""
        scaling = self.scaling.keep(self.columns)
        network = network.cpu().double().requires_grad_(False)
        network.shift.copy_(torch.from_numpy(scaling.shift))
        network.scale.copy_(torch.from_numpy(scaling.scale))
        inside = torch.from_numpy((np.stack([scaling.low, scaling.high]) - scaling.shift) / scaling.scale)
        network.raw_centres.clamp_(inside[0] + 1e-9, inside[1] - 1e-9)  # float32 rounding may have crossed the edge
        network.consequents.mul_(torch.from_numpy(self.target_scale)).add_(torch.from_numpy(self.target_shift))
        return network


def prepare(cases: Cases, config: Config, positive: Label | None) -> Preparation:
    """Fit the preparation to canonical training cases."""
    if isinstance(config.membership, dict):
        for name in config.membership.keys() - {*cases.names, EVERY_OTHER_COLUMN}:
            raise InputError(f"membership: {unknown_setting(name, list(cases.names)).replace('setting', 'column', 1)}")
    scaling = Scaling.of(cases)
    shift, scale = np.zeros(1), np.ones(1)
    if not cases.classes:
        shift = np.average(cases.targets, axis=0, weights=cases.counts)
        scale = np.sqrt(np.average((cases.targets - shift) ** 2, axis=0, weights=cases.counts))
        scale[scale == 0] = 1
    columns = _select(cases.take(slice(_SELECTION_ROWS)), scaling, config, positive)
    return Preparation(columns, scaling, positive, _class_weights(cases, config), shift, scale)


def emphasis(cases: Cases) -> torch.Tensor:
    """How much more often than its weight says each row is drawn: rare classes come up more."""
    if not cases.classes:
        return torch.ones(len(cases))
    return torch.from_numpy(np.bincount(cases.targets, cases.counts)[cases.targets] ** -0.5).float()


def _target_matrix(cases: Cases, positive: Label | None) -> NDArray[np.float64]:
    if not cases.classes:
        return cases.targets
    codes = np.arange(len(cases.classes)) if positive is None else [cases.classes.index(positive)]
    return np.asarray(np.equal.outer(cases.targets, codes), np.float64)


def _class_weights(cases: Cases, config: Config) -> Floats:
    """Scaled so that the table keeps its total weight."""
    if config.class_weight is None or not cases.classes:
        return np.ones(len(cases.classes))
    totals = np.bincount(cases.targets, cases.counts, len(cases.classes))
    if config.class_weight == "balanced":
        weights = 1 / np.where(totals > 0, totals, np.inf)
    else:
        given = {str(label): weight for label, weight in config.class_weight.items()}
        weights = np.array([config.class_weight.get(label, given.get(str(label), np.nan)) for label in cases.classes])
        if np.isfinite(weights).sum() < len(given):
            raise InputError(
                f"class_weight names {list(config.class_weight)}, but the classes are {list(cases.classes)}"
            )
        weights = np.maximum(np.nan_to_num(weights, nan=1.0), 1e-12)
    return np.asarray(weights * totals.sum() / (weights @ totals))


def _select(cases: Cases, scaling: Scaling, config: Config, positive: Label | None) -> list[int]:
    columns = np.flatnonzero(scaling.high > scaling.low).tolist() or [0]
    limit = config.select or MOST_SEARCHED_COLUMNS
    if len(columns) <= limit:
        return list(columns)
    inputs = scaling.standardise(cases.cells)[:, columns]
    if config.select and len(np.unique(cases.targets)) > 1 and cases.classes:
        from afinn_torch.selection import SVMRFE  # scikit-learn is slow to import

        kept = SVMRFE(limit, kernel=config.select_kernel).fit(inputs, cases.targets).get_support(indices=True)
    else:
        # Keep the columns whose value or square goes best with some target; categories always stay.
        targets = _target_matrix(cases, positive)
        targets = (targets - targets.mean(0)) / (targets.std(0) + 1e-12)
        scores = np.add(*((targets.T @ part) ** 2 / (part.var(0) + 1e-12) for part in (inputs, inputs**2))).max(0)
        scores[np.isin(columns, list(cases.levels))] = np.inf
        kept = np.sort(np.argsort(-scores, kind="stable")[:limit])
    return [columns[i] for i in kept]
