"""Training the network with Lightning. Nothing that only outlines photos imports this module."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from lightning.fabric.utilities.warnings import PossibleUserWarning
from lightning.pytorch import LightningModule, Trainer, seed_everything
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from afinn_features import losses
from afinn_features.errors import InputError, import_extra
from afinn_features.losses.mix import MaskLoss
from afinn_features.segmentation.learned.augmentation import Example, augmented_batch, plain_batch
from afinn_features.segmentation.learned.network import STRIDE, LesionNetwork, has_fast_bfloat16
from afinn_features.segmentation.learned.recipe import SegmenterRecipe
from afinn_features.segmentation.learned.weights import read_weights

BACKBONE = "timm/resnet18.a1_in1k"
WARMUP_SHARE = 1 / 3

Batch = tuple[Tensor, Tensor]

_HAUSDORFF: dict[str, MaskLoss] = {
    "distance": losses.distance_transform_loss,
    "one-sided": losses.one_sided_loss,
    "erosion": losses.erosion_loss,
    "circular": losses.circular_kernel_loss,
}


def pretrained_network() -> LesionNetwork:
    """A network whose encoder holds ImageNet weights, downloaded once from Hugging Face."""
    hub = import_extra("huggingface_hub", "segmenter")
    try:
        weights = load_file(hub.hf_hub_download(BACKBONE, "model.safetensors"))
    except OSError as error:
        raise InputError(f"could not download {BACKBONE}; --start learned works offline. {error}") from error
    network = LesionNetwork()
    network.encoder.load_state_dict({name: weights[name] for name in network.encoder.state_dict()})
    return network


def fit(
    examples: Sequence[Example],
    held_out: Sequence[Example],
    recipe: SegmenterRecipe,
    start: Path | None = None,
    **trainer: Any,
) -> LesionNetwork:
    """Train from the weights file `start`, or else the pretrained backbone. `trainer` goes to Lightning's Trainer."""
    if trainer.get("accelerator") == "gpu" and not (torch.cuda.is_available() or torch.backends.mps.is_available()):
        raise InputError("torch finds no GPU on this computer; train on the CPU")
    seed_everything(recipe.seed, verbose=False)
    network = read_weights(start).network.train() if start else pretrained_network()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)  # advice on loader workers; the photos are in memory
        warnings.filterwarnings("ignore", ".*LeafSpec")  # Lightning's own use of a deprecated torch class
        Trainer(
            max_epochs=recipe.epochs,
            devices=1,
            limit_val_batches=None if held_out else 0,
            num_sanity_val_steps=0,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=False,
            **trainer,
        ).fit(SegmenterTask(network, examples, held_out, recipe))
    return network.cpu().eval()


class SegmenterTask(LightningModule):
    """Fits `network` to `examples`, and logs its Jaccard index on `held_out` after each epoch."""

    def __init__(
        self, network: LesionNetwork, examples: Sequence[Example], held_out: Sequence[Example], recipe: SegmenterRecipe
    ) -> None:
        super().__init__()
        self.network = network
        self.examples = examples
        self.held_out = held_out
        self.recipe = recipe
        self.save_hyperparameters(asdict(recipe))
        self.epoch_steps = max(1, len(examples) // recipe.batch_size)
        self.warmup_epochs = recipe.epochs if recipe.loss == "cross-entropy" else int(WARMUP_SHARE * recipe.epochs)
        self.mix = losses.AdaptiveMixLoss(
            _HAUSDORFF.get(recipe.loss, _nothing), self.warmup_epochs * self.epoch_steps, self.epoch_steps
        )

    def forward(self, photos: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_fast_bfloat16(self.device)):
            logits: Tensor = self.network(photos)
        return logits.float()

    def training_step(self, batch: Batch) -> Tensor:
        photos, masks = batch
        logits = self(photos)
        # A view of plain skin has no overlap or boundary to measure, and would swamp both terms of the mix.
        has_lesion = masks.amax((1, 2, 3)) > 0.5
        loss: Tensor = functional.softplus(logits[~has_lesion]).sum() / logits.numel()
        if has_lesion.any():
            loss = loss + self.mix(logits[has_lesion], masks[has_lesion])
        self.log("train/loss", loss, on_step=False, on_epoch=True, batch_size=len(photos))
        self.log("train/jaccard", _jaccard(logits, masks), on_step=False, on_epoch=True, batch_size=len(photos))
        return loss

    def validation_step(self, batch: Batch) -> None:
        photos, masks = batch
        self.log("held_out/jaccard", _jaccard(self(photos), masks), batch_size=len(photos))

    def configure_optimizers(self) -> OptimizerLRScheduler:
        encoder = list(self.network.encoder.parameters())
        decoder = [weights for name, weights in self.network.named_parameters() if not name.startswith("encoder.")]
        groups: list[dict[str, Any]] = [{"params": encoder}, {"params": decoder, "lr": 3 * self.recipe.learning_rate}]
        optimizer = torch.optim.AdamW(groups, self.recipe.learning_rate, weight_decay=0.05, fused=True)
        steps = self.recipe.epochs * self.epoch_steps
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / math.ceil(0.05 * steps), 1, (1 - step / steps) / 0.7)
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        torch.nn.utils.clip_grad_norm_(self.parameters(), 1.0)

    def train_dataloader(self) -> DataLoader[Any]:
        return DataLoader(
            self.examples,  # type: ignore[arg-type]
            min(self.recipe.batch_size, len(self.examples)),
            shuffle=True,
            drop_last=True,
            collate_fn=lambda examples: augmented_batch(examples, self._side()),
        )

    def val_dataloader(self) -> DataLoader[Any]:
        return DataLoader(
            self.held_out,  # type: ignore[arg-type]
            self.recipe.batch_size,
            collate_fn=lambda examples: plain_batch(examples, self.recipe.size),
        )

    def _side(self) -> int:
        """Views grow from 5/8 of the full size: the early epochs learn as much from them, in under half the time."""
        share = 5 / 8 + 3 / 8 * min(1, (self.current_epoch + 1) / (0.9 * self.recipe.epochs))
        return max(2, round(share * self.recipe.size / STRIDE)) * STRIDE


def _nothing(probabilities: Tensor, target: Tensor) -> Tensor:
    return probabilities.new_zeros(())


def _jaccard(logits: Tensor, masks: Tensor) -> Tensor:
    predicted, true = logits > 0, masks > 0.5
    return (((predicted & true).sum((1, 2, 3)) + 1e-6) / ((predicted | true).sum((1, 2, 3)) + 1e-6)).mean()
