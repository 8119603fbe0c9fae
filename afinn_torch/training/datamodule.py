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

    def at(self, rows: Tensor | slice) -> "Rows":
        """Some of the rows."""
        return Rows(self.inputs[rows], self.targets[:, rows], self.weights[rows])


class TableData(LightningDataModule):
    """Batches for a fixed number of steps an epoch. Which rows come depends only on the seed, the epoch and the rank.

    A table no larger than a batch is served whole. A larger one is dealt into a shuffled deck, and a batch is a
    stretch of it. A row with much weight or `emphasis` is in the deck several times, with its weight shared out, so
    rare classes are seen often and the loss stays unbiased.
    """

    def __init__(self, rows: Rows, emphasis: Tensor, batch_size: int, steps_per_epoch: int, seed: int) -> None:
        super().__init__()
        self.rows, self.steps_per_epoch, self.seed = rows, steps_per_epoch, seed
        self.batch_size = min(batch_size, len(rows.weights))
        self.total_weight = float(rows.weights.sum())
        self.deck = rows
        if len(rows.weights) > batch_size:
            need = rows.weights * emphasis
            copies = (need / need.mean()).round().clamp_min(1).long()
            order = torch.repeat_interleave(copies)[torch.randperm(int(copies.sum()), generator=self.generator(0))]
            self.deck = rows._replace(weights=rows.weights / copies).at(order)
        self.deck = self.deck._replace(inputs=self.deck.inputs.T.contiguous().T)  # steps read whole features

    def generator(self, *purpose: int) -> torch.Generator:
        """A stream of random numbers of its own for each purpose."""
        return torch.Generator().manual_seed(int(np.random.SeedSequence([self.seed, *purpose]).generate_state(1)[0]))

    def sample(self, size: int, objective: Objective) -> Sample:
        """The rows that structure callbacks judge by."""
        inputs, targets, weights = self.rows if len(self.rows.weights) <= size else self.deck.at(slice(size))
        weights = weights * (self.total_weight / weights.sum())
        return Sample(inputs.T.contiguous().T, targets.contiguous(), weights, objective)

    def batches(self, trainer: Trainer) -> list[Rows]:
        """The current epoch's batches, with weights that add up to 1 on average."""
        deck = self.deck = Rows(*(part.to(trainer.strategy.root_device) for part in self.deck))
        size, length = self.batch_size, len(deck.weights)
        first = int(torch.randint(length, (), generator=self.generator(1, trainer.current_epoch, trainer.global_rank)))
        # A batch that would run off the end takes the first or the last stretch, whichever it overlaps more.
        starts = [(first + step * size) % length for step in range(self.steps_per_epoch)]
        starts = [0 if start > length - size / 2 else min(start, length - size) for start in starts]
        batches = [deck.at(slice(start, start + size)) for start in starts]
        return [batch._replace(weights=batch.weights * (length / size / self.total_weight)) for batch in batches]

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
