"""Serves a whole table from the training device, a batch at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from lightning.pytorch import LightningDataModule, Trainer
from torch import Tensor

from afinn_torch.callbacks import Sample
from afinn_torch.objectives import Objective


class Rows(NamedTuple):
    """Standardised inputs (rows, features), targets (outputs, rows) and weights (rows,)."""

    inputs: Tensor
    targets: Tensor
    weights: Tensor


class TableData(LightningDataModule):
    """Batches for a fixed number of steps an epoch. Which rows come depends only on the seed, the epoch and the rank.

    A table no larger than a batch is served whole. From a larger one, rows are drawn in proportion to `emphasis`
    times their weight and weighted back, so that rare classes are seen often and the loss stays unbiased.
    """

    def __init__(self, rows: Rows, emphasis: Tensor, batch_size: int, steps_per_epoch: int, seed: int) -> None:
        super().__init__()
        self.rows, self.emphasis = rows, emphasis
        self.batch_size, self.steps_per_epoch, self.seed = batch_size, steps_per_epoch, seed
        self.total_weight = float(rows.weights.sum())
        self._cumulative = (rows.weights.double() * emphasis).cumsum(0)

    def generator(self, *purpose: int) -> torch.Generator:
        """A stream of random numbers of its own for each purpose."""
        return torch.Generator().manual_seed(int(np.random.SeedSequence([self.seed, *purpose]).generate_state(1)[0]))

    def _draw(self, batches: int, size: int, generator: torch.Generator) -> Tensor:
        """(batches, size) row numbers; each batch takes one row from each of `size` equal stretches of the table."""
        marks = (torch.arange(size) + torch.rand(batches, size, generator=generator, dtype=torch.float64)) / size
        return torch.searchsorted(self._cumulative, marks * self._cumulative[-1]).clamp_max(len(self._cumulative) - 1)

    def sample(self, size: int, objective: Objective) -> Sample:
        """The rows that structure callbacks judge by."""
        if len(self.emphasis) <= size:
            return Sample(*self.rows, objective)
        drawn, times = self._draw(1, size, self.generator(0)).unique(return_counts=True)
        weights = times / self.emphasis[drawn]
        weights *= self.total_weight / weights.sum()
        return Sample(self.rows.inputs[drawn], self.rows.targets[:, drawn], weights, objective)

    def batches(self, trainer: Trainer) -> list[Rows]:
        """The current epoch's batches, with weights that add up to 1."""
        device = trainer.strategy.root_device
        inputs, targets, weights = self.rows = Rows(*(part.to(device) for part in self.rows))
        if len(inputs) <= self.batch_size:
            return [Rows(inputs, targets, weights / self.total_weight)] * self.steps_per_epoch
        generator = self.generator(1, trainer.current_epoch, trainer.global_rank)
        drawn = self._draw(self.steps_per_epoch, self.batch_size, generator)
        shares = torch.nn.functional.normalize(1 / self.emphasis[drawn], p=1, dim=1).to(device)
        index = drawn.flatten().to(device)
        parts = inputs.index_select(0, index).split(self.batch_size), targets[:, index].split(self.batch_size, 1)
        return list(map(Rows, *parts, shares))

    def train_dataloader(self) -> "_Epoch":
        return _Epoch(self)

    def transfer_batch_to_device(self, batch: list[Rows], device: torch.device, dataloader_idx: int) -> list[Rows]:
        return batch


class _Epoch:
    """One item: the epoch's batches. It has a length, so Lightning does not read ahead into the next epoch."""

    def __init__(self, data: TableData) -> None:
        self.data = data

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[list[Rows]]:
        assert self.data.trainer is not None
        yield self.data.batches(self.data.trainer)
