"""The LightningModule that tunes terms and consequents between the callbacks' edits."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from afinn_features.errors import InputError
from afinn_torch.constants import LOOP, PAPER
from afinn_torch.data.cases import Cases
from afinn_torch.fitting.newton import confine
from afinn_torch.network import AFINN
from afinn_torch.objectives import Loss, SquaredError
from afinn_torch.training.datamodule import seeded

MakeOptimizer = Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]


@dataclass(frozen=True)
class Tuning:
    """How the steps are taken."""

    optimizer: MakeOptimizer
    seed: int = 0  # for batches and noise. Added rules keep 0, so that the same rows give the same page
    jitter: float = 0.0  # the SD of the noise on inputs where the rules explain nothing
    probabilities: bool = False  # the consequents are probabilities, not logits


class RuleLearner(LightningModule):
    """Trains `network` to lower `rule_loss`. Structure callbacks judge edits by that loss, on `rule_sample`."""

    def __init__(self, network: AFINN, rule_loss: Loss, rule_sample: Cases, tuning: Tuning) -> None:
        super().__init__()
        self.network, self.rule_loss, self.rule_sample, self.tuning = network, rule_loss, rule_sample, tuning
        self.history: list[dict[str, float]] = []

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.network(inputs)
        return outputs

    def training_step(self, batch: Cases, batch_idx: int) -> Tensor:
        loss = self.rule_loss(self.network, self(self._jittered(batch.inputs, batch_idx)), batch)
        self.log("train/loss", loss, on_step=False, on_epoch=True, batch_size=batch.size, sync_dist=True)
        return loss

    def validation_step(self, batch: Cases, batch_idx: int) -> Tensor:
        outputs: Tensor = self(batch.inputs)
        self.log("val/loss", self.rule_loss.of_cases(outputs, batch), batch_size=batch.size, sync_dist=True)
        return outputs

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer, steps = self.tuning.optimizer(self.network.parameters()), self.trainer.estimated_stepping_batches

        def pace(step: int) -> float:
            return min(1.0, max(0.0, 1 - step / max(steps, 1)) / (1 - LOOP.settling_from))

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, pace)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_fit_start(self) -> None:
        self.rule_sample = self.rule_sample.like(self.network.consequents)
        self.rule_loss.ranges = self.rule_loss.ranges.to(self.network.consequents)

    @torch.no_grad()
    def on_train_epoch_start(self) -> None:
        if isinstance(self.rule_loss.objective, SquaredError):
            self.rule_loss.measure(self(self.rule_sample.inputs), self.rule_sample)

    @torch.no_grad()
    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        with torch.enable_grad():
            super().optimizer_step(*args, **kwargs)
        network = self.network
        if network.added:
            confine(network)
            return
        network.raw_centres.clamp_(*self.rule_loss.ranges)
        network.raw_widths.clamp_min_((PAPER.narrowest / network.reaches).log())
        if self.tuning.probabilities:
            network.hold_to_probabilities()

    def on_train_epoch_end(self) -> None:
        for name, parameter in self.network.named_parameters():
            if not parameter.detach().sum().isfinite():
                families = ", ".join(family.name for family in self.network.distinct_families)
                raise InputError(
                    f"the loss turned NaN in epoch {self.current_epoch + 1}, and so did {name}: either the learning "
                    f"rate is too high, or the loss or a membership family ({families}) gives a NaN value or gradient"
                )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]

    def _jittered(self, inputs: Tensor, batch_idx: int) -> Tensor:
        if not self.tuning.jitter:
            return inputs
        noise = torch.randn(
            inputs.shape, generator=seeded(self.tuning.seed, 2, self.current_epoch, batch_idx, self.global_rank)
        )
        noise[:, list(self.network.levels)] = 0
        return inputs + noise.to(inputs) * (self.tuning.jitter * math.sqrt(self.rule_loss.unexplained))
