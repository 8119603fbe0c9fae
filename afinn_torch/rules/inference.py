"""Running a stored model on a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Encoder, Floats
from afinn_torch.data.layout import Layout
from afinn_torch.membership.base import LOG_HALF
from afinn_torch.network import AFINN
from afinn_torch.rules.cautions import Cautions
from afinn_torch.rules.conversion import build_network
from afinn_torch.rules.links import probabilities
from afinn_torch.rules.schema import Model

_LOG_WEAK_FIRING = np.log(
    0.05
)  # among averaged rules alone, a case that none fires for this much is one that none fits
_CACHED_CELLS = 1 << 19


@dataclass(frozen=True)
class Inference:
    """Everything that the rules compute for a table. Input columns follow `inputs`, rule columns `all_rules`."""

    cells: Floats  # (rows, inputs) as given: NaN where blank, level codes for categories
    seen: Floats  # (rows, inputs) as the rules see them: for averaged rules, filled and clipped
    fitness: Floats  # (rows, rules) what each rule's consequent is multiplied by
    outputs: Floats  # (rows, outputs) before the link
    no_rule_fits: NDArray[np.bool_]  # (rows,) never so for added rules, whose base is an answer too
    cautions: Cautions


class Engine:
    """A model's encoder and its network, in float64, over the inputs that the rules use."""

    def __init__(self, model: Model) -> None:
        self.model, self.encoder = model, Encoder(model.inputs, model.added)
        self.network = build_network(model, [spec.name for spec in model.inputs], torch.float64, AFINN)
        self.network.requires_grad_(False)
        width = len(model.inputs) + len(model.all_rules) + len(self.network.wiring.places) * model.added
        self.chunk_rows = max(256, _CACHED_CELLS // width)

    def tensor(self, cells: Floats) -> torch.Tensor:
        """Cells as the network reads them. A model without rules reads no column, but a network has at least one."""
        return torch.from_numpy(self.encoder.ready(cells) if self.model.inputs else np.zeros((len(cells), 1)))

    def outputs(self, frame: pd.DataFrame) -> tuple[Floats, Cautions]:
        """(rows, outputs) before the link, and what weakens them."""
        outputs, extremes, step = np.empty((len(frame), self.model.n_outputs)), [], self.chunk_rows
        for index, cells in enumerate(self.encoder.chunks(frame, step)):
            extremes.append(_extremes(cells))
            outputs[index * step : (index + 1) * step] = self.network(self.tensor(cells)).numpy()
        return outputs, self._cautions(frame, extremes)

    def infer(self, frame: pd.DataFrame) -> Inference:
        """The outputs together with what lies behind them."""
        model, network, step = self.model, self.network, self.chunk_rows
        extremes = []
        wholes: list[NDArray[Any]] = []  # filled in place, as joining the chunks would double the memory
        for index, cells in enumerate(self.encoder.chunks(frame, step)):
            seen = self.tensor(cells)
            extremes.append(_extremes(cells))
            log_firing = network.log_firing(seen)
            firing, unfit = network.firing_from(log_firing), np.zeros(len(cells), bool)
            if not model.added:
                unfit = log_firing[: network.n_rules].amax(0).numpy() < (
                    LOG_HALF if model.otherwise else _LOG_WEAK_FIRING
                )
            fitness, outputs = firing[-len(model.all_rules) :].T.numpy(), network.outputs_from(firing).numpy()
            parts = cells, seen.numpy()[:, : len(model.inputs)], fitness, outputs, unfit
            wholes = wholes or [np.empty_like(part, shape=(len(frame), *part.shape[1:])) for part in parts]
            for whole, part in zip(wholes, parts, strict=True):
                whole[index * step : (index + 1) * step] = part
        cells, seen_cells, fitness, outputs, unfit = wholes
        return Inference(cells, seen_cells, fitness, outputs, unfit, self._cautions(frame, extremes))

    def chunks_of(self, layout: Layout, cases: Cases) -> Iterator[tuple[Cases, torch.Tensor]]:
        """Stretches of cases that have the model's level codes, each with its inputs as the network reads them."""
        columns = [layout.names.index(spec.name) for spec in self.model.inputs]
        for start in range(0, cases.size, self.chunk_rows):
            part = cases.take(slice(start, start + self.chunk_rows))
            yield part, self.tensor(part.inputs.numpy().T[columns].T)

    def scores(self, layout: Layout, cases: Cases) -> Floats:
        """Probabilities, or predicted values, for such cases."""
        outputs = torch.cat([self.network(inputs) for _, inputs in self.chunks_of(layout, cases)]).numpy()
        return probabilities(self.model, outputs) if self.model.classes else outputs

    def _cautions(self, frame: pd.DataFrame, extremes: list[Floats]) -> Cautions:
        return Cautions(self.model, frame, _extremes(np.concatenate(extremes)))


def _extremes(cells: Floats) -> Floats:
    """(2, columns): the least and the most, which are NaN if any cell is."""
    return np.array([cells.min(0), cells.max(0)]) if len(cells) else np.zeros((2, cells.shape[1]))
