"""What all structure callbacks share: when to edit, and keeping the optimiser and the other ranks in step."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor, distributed

from afinn_torch.callbacks.evidence import Sample
from afinn_torch.callbacks.recording import Recorder
from afinn_torch.network import AFINN
from afinn_torch.objectives import Objective


class StructureCallback(Callback):
    """Edits a rule layer at the start of the epochs that fall at `times`, given as shares of the whole run.

    A subclass writes `edit`. It runs on the first rank alone, and its result is broadcast.

    Args:
        network: the layer to edit; by default the only AFINN in the LightningModule.
        targets: picks the layer's targets out of a batch; by default `batch[1]`.
        objective: by default cross-entropy for whole-number or 0/1 targets, and squared error for others.

    A module with a `rule_sample` attribute supplies the rows to judge by. In any other, they are recorded as they
    reach the layer, so the first edit waits until one epoch has run.
    """

    def __init__(
        self,
        times: Sequence[float],
        *,
        network: AFINN | None = None,
        targets: Callable[[Any], Tensor] | None = None,
        objective: Objective | None = None,
    ) -> None:
        self.times = sorted(times)
        self._given_network, self._targets, self._objective = network, targets or itemgetter(1), objective
        self._recorder: Recorder | None = None
        self._times_done = 0

    def edit(self, network: AFINN, sample: Sample, step: int) -> None:
        """Change the network. `step` is the position in `times`; several times that fall in one epoch give one call."""
        raise NotImplementedError

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit":
            self._times_done = 0  # a checkpoint is restored after this

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not hasattr(pl_module, "rule_sample"):
            self._recorder = Recorder(self._network(pl_module), self._targets, self._objective)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if self._recorder:
            self._recorder.record(batch, first_of_epoch=batch_idx == 0)

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # At an epoch's end, a checkpoint would pair the edited weights with the old score.
        due = bisect(self.times, progress(trainer) + 1e-9)
        if due > self._times_done and self._apply(trainer, pl_module, due - 1):
            self._times_done = due

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if self._recorder:
            self._recorder.close()
            self._recorder = None

    def state_dict(self) -> dict[str, Any]:
        return {"times_done": self._times_done}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._times_done = state_dict["times_done"]

    def _network(self, pl_module: LightningModule) -> AFINN:
        if self._given_network is not None:
            return self._given_network
        found = [module for module in pl_module.modules() if isinstance(module, AFINN)]
        if len(found) != 1:
            raise ValueError(f"the module holds {len(found)} AFINN layers; give {type(self).__name__} one as network=")
        return found[0]

    def _apply(self, trainer: Trainer, pl_module: LightningModule, step: int) -> bool:
        sample = self._recorder.sample(trainer.world_size) if self._recorder else pl_module.rule_sample
        if not isinstance(sample, Sample):
            return False
        network = self._network(pl_module)
        rules, conditions = network.rule_mask.clone(), network.condition_mask.clone()
        if trainer.is_global_zero:
            with torch.no_grad():
                self.edit(network, sample, step)
        if trainer.world_size > 1:
            for tensor in network.state_dict().values():
                distributed.broadcast(tensor, src=0)
            network.refresh()
        _forget_moments(trainer, network, rules ^ network.rule_mask, conditions ^ network.condition_mask)
        for logger in trainer.loggers:
            changes = {"rules": (network.rule_mask, rules), "conditions": (network.condition_mask, conditions)}
            events = {
                f"edits/{type(self).__name__}/{name}": float(now.sum() - before.sum())
                for name, (now, before) in changes.items()
            }
            logger.log_metrics(events, step=trainer.current_epoch)
        return True


def progress(trainer: Trainer) -> float:
    """The share of the run that lies before the current epoch."""
    by_steps = math.ceil(trainer.max_steps / trainer.num_training_batches)
    limits = [epochs for epochs in (trainer.max_epochs, by_steps) if epochs is not None and epochs > 0]
    if not limits:
        raise ValueError("rules are edited at shares of the whole run, so the Trainer needs max_epochs or max_steps")
    return trainer.current_epoch / min(limits)


def _forget_moments(trainer: Trainer, network: AFINN, rules: Tensor, conditions: Tensor) -> None:
    """A slot that was switched on or off must not inherit the momentum of what was there before."""
    changed: list[tuple[Tensor, Tensor]] = [(network.consequents, rules.nonzero()[:, 0])]
    changed += [(values, conditions) for values in (network.raw_centres, network.raw_widths, *network.raw_shapes)]
    for optimizer in trainer.optimizers:
        for parameter, where in changed:
            for moment in optimizer.state.get(parameter, {}).values():
                if isinstance(moment, Tensor) and moment.shape == parameter.shape:
                    moment[where] = 0
