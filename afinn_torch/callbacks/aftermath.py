"""What has to follow an edit: the other ranks, the optimiser, weight averages, "best" checkpoints and the logs."""

import math
import warnings
from typing import NamedTuple, Self

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import Tensor, distributed
from torch.optim.swa_utils import AveragedModel

from afinn_torch.network import AFINN


class Snapshot(NamedTuple):
    """A network's structure before an edit."""

    rules: Tensor
    conditions: Tensor
    placement: Tensor

    @classmethod
    def of(cls, network: AFINN) -> Self:
        """Copies."""
        return cls(network.rule_mask.clone(), network.condition_mask.clone(), network.placement.clone())


def share_edit(trainer: Trainer, network: AFINN) -> None:
    """Give every rank the first one's network."""
    if trainer.world_size > 1:
        for tensor in network.state_dict().values():
            distributed.broadcast(tensor, src=0)
        network.refresh()


def follow_edit(
    trainer: Trainer, pl_module: LightningModule, network: AFINN, before: Snapshot, editor: str, *, last: bool
) -> None:
    """Bring the rest of the run into step with a changed structure. After the `last` edit, nothing more is trained."""
    conditions = (before.conditions ^ network.condition_mask) | (before.placement != network.placement).any(2)
    rules = (before.rules ^ network.rule_mask) | conditions.any(1)
    for logger in trainer.loggers:
        changes = {
            "rules": (network.rule_mask, before.rules),
            "conditions": (network.condition_mask, before.conditions),
        }
        events = {f"edits/{editor}/{name}": float(now.sum() - then.sum()) for name, (now, then) in changes.items()}
        logger.log_metrics(events, step=trainer.global_step)
    if not rules.any():
        return
    _forget_moments(trainer, network, rules, conditions)
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        if isinstance(callback, ModelCheckpoint):
            _outdate(callback, trainer, last)
        for average in vars(callback).values():
            if isinstance(average, AveragedModel):  # a mean over different rules in one slot would be no rule at all
                average.module.load_state_dict(pl_module.state_dict())
                average.get_buffer("n_averaged").zero_()


def _forget_moments(trainer: Trainer, network: AFINN, rules: Tensor, conditions: Tensor) -> None:
    """A slot that changed must not inherit the momentum of what was there before."""
    changed: list[tuple[Tensor, Tensor]] = [(network.consequents, rules.nonzero()[:, 0])]
    changed += [(values, conditions) for values in network.condition_parameters]
    for optimizer in trainer.optimizers:
        for parameter, where in changed:
            for moment in optimizer.state.get(parameter, {}).values():
                if isinstance(moment, Tensor) and moment.shape == parameter.shape:
                    moment[where] = 0


def _outdate(checkpoint: ModelCheckpoint, trainer: Trainer, last: bool) -> None:
    """Give the checkpoints so far the worst score, so that the next ones replace them."""
    if last and checkpoint.best_model_path:
        warnings.warn(
            f"training ended before the rules' structure was final, so {checkpoint.best_model_path} now holds the "
            "rules as they were finished afterwards",
            stacklevel=1,
        )
        trainer.save_checkpoint(checkpoint.best_model_path, checkpoint.save_weights_only)
    elif checkpoint.monitor is not None and checkpoint.best_k_models:
        worst = torch.tensor(math.inf if checkpoint.mode == "min" else -math.inf)
        checkpoint.best_k_models = dict.fromkeys(checkpoint.best_k_models, worst)
        checkpoint.best_model_score = checkpoint.kth_value = worst
