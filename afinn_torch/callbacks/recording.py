"""Gathers a sample of Cases inside someone else's LightningModule, by watching what reaches the rule layer."""

from collections import deque
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributed
from torch.nn import functional

from afinn_torch.data.cases import Cases
from afinn_torch.network import AFINN

RECORDED_ROWS = 2000


class Recorder:
    """Keeps the layer's latest training inputs beside the targets of their batches."""

    def __init__(self, network: AFINN, targets: Callable[[Any], Tensor]) -> None:
        self._network, self._targets_of = network, targets
        self._latest: Tensor | None = None
        self._batches: deque[tuple[Tensor, Tensor]] = deque()
        self._held = self._seen = 0
        self._hook = network.register_forward_pre_hook(self._watch)

    def _watch(self, network: torch.nn.Module, arguments: tuple[Tensor, ...]) -> None:
        if network.training:
            self._latest = arguments[0].detach()

    def record(self, batch: Any, first_of_epoch: bool) -> None:
        """Call after each training batch."""
        if self._latest is None:
            return
        inputs = self._latest.reshape(-1, self._network.n_features)
        if first_of_epoch:
            self._seen = 0
        self._batches.append((inputs, self._targets_of(batch).detach().reshape(len(inputs), -1)))
        self._latest = None
        self._seen += len(inputs)
        self._held += len(inputs)
        while self._held - len(self._batches[0][0]) >= RECORDED_ROWS:
            self._held -= len(self._batches.popleft()[0])

    def sample(self, world_size: int) -> Cases | None:
        """The latest rows of every rank, or None before the first batch."""
        if not self._batches:
            return None
        keep = min(self._seen, RECORDED_ROWS)
        parts = [(*(torch.cat(column)[-keep:].cpu() for column in zip(*self._batches, strict=True)), self._seen)]
        if world_size > 1:
            parts *= world_size
            distributed.all_gather_object(parts, parts[0])
        all_inputs, all_targets, seen = zip(*parts, strict=True)
        inputs, targets = torch.cat(all_inputs), torch.cat(all_targets)
        if targets.shape[1] == 1 and self._network.n_outputs > 1:
            targets = functional.one_hot(targets[:, 0].long(), self._network.n_outputs)
        weights = torch.full((len(inputs),), sum(seen) / len(inputs))
        return Cases(inputs, targets, weights).like(self._network.consequents)

    def close(self) -> None:
        """Stop watching."""
        self._hook.remove()
