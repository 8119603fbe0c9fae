"""What the callbacks share: finding the layer and its cases, and when to edit."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor

from afinn_torch.callbacks.aftermath import Snapshot, follow_edit, share_edit
from afinn_torch.callbacks.recording import Recorder
from afinn_torch.data.cases import Cases
from afinn_torch.network import AFINN
from afinn_torch.objectives import Loss, Objective


class RuleCallback(Callback):
    """Watches one rule layer, and knows a sample of its training cases.

    Args:
        network: the layer; by default the only AFINN in the LightningModule.
        targets: picks the layer's targets out of a batch; by default `batch[1]`.
        objective: by default cross-entropy for class numbers and for 0/1 targets, and squared error for others.

    A module with the attributes `rule_sample` and `rule_loss` supplies both. In any other, cases are recorded as they
    reach the layer, so there are none until one batch has run.
    """

    def __init__(
        self,
        *,
        network: AFINN | None = None,
        targets: Callable[[Any], Tensor] | None = None,
        objective: Objective | None = None,
    ) -> None:
        self._given_network, self._targets, self._objective = network, targets or itemgetter(1), objective
        self._recorder: Recorder | None = None
        self._loss: Loss | None = None

    def loss_on(self, sample: Cases) -> Loss:
        """The loss that rules are judged by."""
        return self._loss or Loss.of(sample, self._objective)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._loss = getattr(pl_module, "rule_loss", None)
        if not hasattr(pl_module, "rule_sample"):
            self._recorder = Recorder(self._network(pl_module), self._targets)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if self._recorder:
            self._recorder.record(batch, first_of_epoch=batch_idx == 0)

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if self._recorder:
            self._recorder.close()
        self._recorder = self._loss = None

    def _network(self, pl_module: LightningModule) -> AFINN:
        if self._given_network is not None:
            return self._given_network
        found = [module for module in pl_module.modules() if isinstance(module, AFINN)]
        if len(found) != 1:
            raise ValueError(f"the module holds {len(found)} AFINN layers; give {type(self).__name__} one as network=")
        return found[0]

    def _sample(self, trainer: Trainer, pl_module: LightningModule) -> Cases | None:
        return self._recorder.sample(trainer.world_size) if self._recorder else getattr(pl_module, "rule_sample", None)


class StructureCallback(RuleCallback):
    """Edits a rule layer at the start of the epochs in which `times` fall, given as shares of the whole run.

    A subclass writes `edit`. It runs on the first rank alone, and its result is broadcast. The other arguments are
    `network`, `targets` and `objective`, as for any RuleCallback.
    """

    def __init__(self, times: Sequence[float], **where: Any) -> None:
        super().__init__(**where)
        self.times = sorted(times)
        self.times_done = 0

    def edit(self, network: AFINN, sample: Cases, step: int) -> None:
        """Change the network. `step` is the position in `times`; several times that fall in one epoch give one call."""
        raise NotImplementedError

    def finish(self, network: AFINN, sample: Cases) -> None:
        """Make good whatever must hold of the final network, however early training ends."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit":
            self.times_done = 0  # a checkpoint is restored after this

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # At an epoch's end, a checkpoint would pair the edited weights with the old score.
        due = bisect(self.times, (trainer.current_epoch + 1) / total_epochs(trainer) - 1e-9)
        if due > self.times_done and self._apply(
            trainer, pl_module, lambda network, sample: self.edit(network, sample, due - 1)
        ):
            self.times_done = due

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if type(self).finish is not StructureCallback.finish:
            self._apply(trainer, pl_module, self.finish, last=True)

    def state_dict(self) -> dict[str, Any]:
        return {"times_done": self.times_done}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.times_done = state_dict["times_done"]

    def _apply(
        self, trainer: Trainer, pl_module: LightningModule, edit: Callable[[AFINN, Cases], None], last: bool = False
    ) -> bool:
        if (sample := self._sample(trainer, pl_module)) is None:
            return False
        network = self._network(pl_module)
        before = Snapshot.of(network)
        if trainer.is_global_zero:
            with torch.no_grad():
                edit(network, sample)
        share_edit(trainer, network)
        follow_edit(trainer, pl_module, network, before, type(self).__name__, last=last)
        return True


def total_epochs(trainer: Trainer) -> int:
    """How many the run will have, unless it is stopped early."""
    steps = math.ceil(min(trainer.num_training_batches, 1e12) / trainer.accumulate_grad_batches)
    by_steps = math.ceil(trainer.max_steps / max(steps, 1))
    limits = [epochs for epochs in (trainer.max_epochs, by_steps) if epochs is not None and epochs > 0]
    if not limits:
        raise ValueError("rules are edited at shares of the whole run, so the Trainer needs max_epochs or max_steps")
    return min(limits)
