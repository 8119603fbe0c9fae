"""Serves a whole table from the training device, a batch at a time."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor

from afinn_torch.data.cases import Cases


def seeded(*purpose: int) -> torch.Generator:
    """A stream of random numbers of its own for each purpose, so that a resumed run draws what the whole one would."""
    return torch.Generator().manual_seed(int(np.random.SeedSequence(purpose).generate_state(1)[0]))


class TableData(LightningDataModule):
    """Batches for a fixed number of steps an epoch. Which rows come depends only on the seed, the epoch and the rank.

    A table no larger than a batch is served whole, or under DDP a share of it to each rank. A larger one is dealt into
    a shuffled deck, and a batch is a stretch of it. A row with much weight or `emphasis` is in the deck several times,
    with its weight shared out, so rare classes are seen often and the loss stays unbiased.
    """

    def __init__(
        self, cases: Cases, emphasis: Tensor, batch_size: int, steps_per_epoch: int, seed: int, held_out: Cases | None
    ) -> None:
        super().__init__()
        self.cases, self.held_out, self.steps_per_epoch, self.seed = cases, held_out, steps_per_epoch, seed
        self.batch_size = min(batch_size, cases.size)
        self._order, self._weights = torch.arange(cases.size), cases.weights
        if cases.size > batch_size:
            need = cases.weights * emphasis
            copies = (need / need.mean()).round().clamp_min(1).long()
            self._order = torch.repeat_interleave(copies)[torch.randperm(int(copies.sum()), generator=seeded(seed, 0))]
            self._weights = cases.weights / copies
        self._deck: Cases | None = None

    def sample(self, size: int) -> Cases:
        """The cases that structure callbacks judge by. Their weights add up to those of the whole table."""
        if self.cases.size <= size:
            return self.cases
        rows = (
            self._order[:size]
            if len(self._order) > self.cases.size or self.batch_size < self.cases.size
            else slice(size)
        )
        sample = self.cases._replace(weights=self._weights).take(rows)
        return sample._replace(weights=sample.weights * (self.cases.weights.sum() / sample.weights.sum()))

    def batches(self) -> Iterator[Cases]:
        """The current epoch's."""
        trainer = self.trainer
        assert trainer is not None
        if self._deck is None:
            deck = Cases(self.cases.inputs, self.cases.targets, self._weights).take(self._order)
            self._deck = deck.like(next(trainer.lightning_module.parameters()))
        deck, size = self._deck, self.batch_size
        if size == self.cases.size:
            shared = trainer.world_size <= size
            whole = deck.take(slice(trainer.global_rank, None, trainer.world_size)) if shared else deck
            yield from [whole] * self.steps_per_epoch
            return
        first = int(
            torch.randint(deck.size, (), generator=seeded(self.seed, 1, trainer.current_epoch, trainer.global_rank))
        )
        for step in range(self.steps_per_epoch):
            # A batch that would run off the end takes the first or the last stretch, whichever it overlaps more.
            start = (first + step * size) % deck.size
            start = 0 if start > deck.size - size / 2 else min(start, deck.size - size)
            yield deck.take(slice(start, start + size))

    def train_dataloader(self) -> "_Batches":
        return _Batches(self.batches, self.steps_per_epoch)

    def val_dataloader(self) -> "_Batches":
        batches = [] if self.held_out is None else [self.held_out]
        return _Batches(lambda: iter(batches), len(batches))

    def transfer_batch_to_device(self, batch: Cases, device: torch.device, dataloader_idx: int) -> Cases:
        assert self.trainer is not None
        return (
            batch.like(next(self.trainer.lightning_module.parameters()))
            if batch is self.held_out or batch.inputs.device != device
            else batch
        )


class _Batches:
    """It has a length, so Lightning does not read ahead into the next epoch."""

    def __init__(self, batches: Callable[[], Iterator[Cases]], length: int) -> None:
        self._batches, self._length = batches, length

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Cases]:
        return self._batches()
