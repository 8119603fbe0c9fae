"""One training run from start to files: the weights, and a folder of curves."""

import logging
from pathlib import Path

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

from afinn_features.files import write_text
from afinn_features.segmentation.learned.dataset import Dataset
from afinn_features.segmentation.learned.recipe import SegmenterRecipe
from afinn_features.segmentation.learned.training import fit
from afinn_features.segmentation.learned.weights import write_weights


def train_segmenter(dataset: Dataset, recipe: SegmenterRecipe, start: Path | None, out: Path, accelerator: str) -> Path:
    """Train, printing a line an epoch, and write the weights to `out`. Returns the new folder of curves beside it."""
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)  # its banners and tips
    board = TensorBoardLogger(out.absolute().parent, f"{out.stem}-logs", default_hp_metric=False)
    logs = Path(board.log_dir)
    table = CSVLogger(logs.parent, name="", version=board.version)
    network = fit(
        dataset.training,
        dataset.held_out,
        recipe,
        start,
        accelerator=accelerator,
        logger=[table, board],
        callbacks=[_EpochLine()],
    )
    write_weights(out, network, recipe)
    write_text(logs / "held-out.txt", "".join(f"{name}\n" for name in dataset.held_out_ids))
    return logs


class _EpochLine(Callback):
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        figures = "  ".join(f"{name} {value:.3f}" for name, value in sorted(trainer.callback_metrics.items()))
        print(f"epoch {trainer.current_epoch + 1}/{trainer.max_epochs}  {figures}", flush=True)
