"""The LightningModule that tunes centres, widths and consequents between the callbacks' edits."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from afinn_features.errors import InputError
from afinn_torch.callbacks import Sample
from afinn_torch.callbacks.base import progress
from afinn_torch.callbacks.evidence import Standing
from afinn_torch.network import AFINN
from afinn_torch.training.datamodule import Rows, TableData

NARROWEST_REACH = 0.12  # in SDs
SETTLING_FROM = 0.75  # the share of the run after which the learning rate falls


@dataclass(frozen=True)
class Tuning:
    """The penalties are on the loss summed over all rows, so their pull fades as a table grows."""

    learning_rate: float
    consequent_rate: float
    consequent_penalty: float  # times half the sum of squared consequents
    narrowness_penalty: float  # times half the sum of 1 / reach² over the terms
    jitter: float  # the SD of the input noise for 200 rows that the rules do not explain at all
    bounded_terms: bool  # every term must fail somewhere in the training range, so that it prints as a range
    probabilities: bool  # the consequents are probabilities, not logits


class RuleLearner(LightningModule):
    """Trains `network` on standardised rows whose columns lie between `low` and `high`."""

    low: Tensor
    high: Tensor
    reach: Tensor
    is_number: Tensor

    def __init__(self, network: AFINN, data: TableData, sample: Sample, tuning: Tuning) -> None:
        super().__init__()
        self.network, self.data, self.rule_sample, self.tuning = network, data, sample, tuning
        self.objective = sample.objective
        self.history: list[dict[str, float]] = []
        # Where each family's membership falls to 0.5, in widths; a shoulder counts as a Gaussian of like steepness.
        ranges = [family.starting_half_range for family in network.families]
        reach = [(high - low) / 2 if math.isfinite(high - low) else 2.5 for low, high in ranges]
        is_number = [i not in network.levels for i in range(network.n_features)]
        self.register_buffer("low", data.rows.inputs.amin(0), persistent=False)
        self.register_buffer("high", data.rows.inputs.amax(0), persistent=False)
        self.register_buffer("reach", torch.tensor(reach), persistent=False)
        self.register_buffer("is_number", torch.tensor(is_number), persistent=False)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        network = self.network
        groups = [
            {"params": [network.raw_centres, network.raw_widths, *network.raw_shapes]},
            {"params": [network.consequents], "weight_decay": self.tuning.consequent_penalty / self.data.total_weight},
        ]
        # A short memory for the second moment keeps a newly filled slot from overshooting.
        return torch.optim.Adam(groups, betas=(0.9, 0.95), fused=True)

    def on_fit_start(self) -> None:
        self.rule_sample = self.rule_sample.to(self.device)

    @torch.no_grad()
    def on_train_epoch_start(self) -> None:
        pace = min(1.0, (1 - progress(self.trainer)) / (1 - SETTLING_FROM))
        terms, consequents = self.trainer.optimizers[0].param_groups
        terms["lr"], consequents["lr"] = pace * self.tuning.learning_rate, pace * self.tuning.consequent_rate

        standing = Standing(self.network, self.rule_sample)
        self.objective = standing.objective
        # Jitter smooths the rules most where data are few and noisy.
        level = self.tuning.jitter * math.sqrt(standing.unexplained() * 200 / self.data.total_weight)
        generator = self.data.generator(2, self.current_epoch, self.global_rank)
        rows = min(self.data.batch_size, len(self.data.emphasis)) + self.data.steps_per_epoch
        self._noise = torch.randn(rows, len(self.low), generator=generator).to(self.device) * (level * self.is_number)
        penalty = self.tuning.narrowness_penalty / self.data.total_weight
        self._widening = self.network.condition_mask * (penalty / self.reach.square())

    def training_step(self, batch: Rows, batch_idx: int) -> Tensor:
        outputs = self.network(batch.inputs + self._noise[batch_idx : batch_idx + len(batch.inputs)])
        return self.objective.losses(outputs.T, batch.targets) @ batch.weights

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        widths = self.network.raw_widths
        assert widths.grad is not None
        widths.grad.addcmul_((-2 * widths.detach()).exp_(), self._widening, value=-1)

    @torch.no_grad()
    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        network = self.network
        centres = network.raw_centres.clamp_(self.low, self.high)
        network.raw_widths.clamp_min_((NARROWEST_REACH / self.reach).log_())
        if self.tuning.bounded_terms:
            farthest = torch.maximum(centres - self.low, self.high - centres).clamp_min_(2 * NARROWEST_REACH)
            network.raw_widths.clamp_max_(farthest.mul_(0.95).div_(self.reach).log_())
        if self.tuning.probabilities:
            shares = network.consequents.clamp_(0, 1)
            if network.n_outputs > 1:
                shares.add_(1e-9).div_(shares.sum(1, keepdim=True))

    def on_train_epoch_end(self) -> None:
        for name, parameter in self.network.named_parameters():
            if not parameter.isfinite().all():
                families = ", ".join(family.name for family in self.network.distinct_families)
                raise InputError(
                    f"the loss turned NaN in epoch {self.current_epoch + 1}, and so did {name}: either the learning "
                    f"rate ({self.tuning.learning_rate}) is too high, or a membership family ({families}) gives a NaN "
                    "value or gradient"
                )

    def get_extra_state(self) -> list[dict[str, float]]:
        return self.history

    def set_extra_state(self, state: list[dict[str, float]]) -> None:
        self.history = state
