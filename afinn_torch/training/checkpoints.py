"""One checkpoint that is always whole."""

from pathlib import Path

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from afinn_torch.callbacks.base import total_epochs


class LatestCheckpoint(Checkpoint):
    """Replaces `path` after each epoch, and once more after the last pruning."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # A run resumed with no epoch left would skip the last pruning.
        if not trainer.should_stop and trainer.current_epoch + 1 < total_epochs(trainer):
            self._save(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        partial = self.path.with_suffix(".partial")  # every rank takes part, so they must agree on the name
        trainer.save_checkpoint(partial)
        if trainer.is_global_zero:
            partial.replace(self.path)
