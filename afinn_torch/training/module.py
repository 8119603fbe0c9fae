"""The LightningModule that tunes centres, widths and consequents between the callbacks' edits."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch import LightningModule
from torch import Tensor
from torch.optim.adam import adam

from afinn_features.errors import InputError
from afinn_torch.callbacks import Sample
from afinn_torch.callbacks.base import progress
from afinn_torch.callbacks.evidence import Standing
from afinn_torch.network import AFINN
from afinn_torch.training.datamodule import Rows, TableData
from afinn_torch.training.gradients import DenseGradient, Gradient, ShortRuleGradient

NARROWEST_REACH = 0.12  # in SDs
READING_FROM = 0.3  # the share of the run after which the reader's loss counts, on every other step
SETTLING_FROM = 0.7  # and after which the learning rate falls
LEVEL_OFF = 2.0  # the value of 1 / reach² at which the plain narrowness penalty has lost half its pull
CONFINE_EVERY = 4  # steps


@dataclass(frozen=True)
class Tuning:
    """The penalties are on the loss summed over all rows, so their pull fades as a table grows.

    Narrowness and jitter also grow with the share of the targets' variance that the rules leave unexplained. That is
    measured each epoch, so noisy tables get smooth rules and clean ones sharp rules.
    """

    learning_rate: float
    consequent_rate: float
    consequent_penalty: float  # times half the sum of squared consequents
    narrowness_penalty: float  # times half the sum of 1 / reach² over the terms
    noisy_narrowness_penalty: float  # added to it, in full where nothing is explained
    jitter: float  # the SD of the input noise at 200 rows
    reading_weight: float = 0.0  # see ShortRuleGradient
    short_rules: bool = False  # each term must fail somewhere in the training range, so that it prints as a range
    probabilities: bool = False  # the consequents are probabilities, not logits


class RuleLearner(LightningModule):
    """Trains `network` on standardised rows.

    A step takes less time than Lightning's loop around it, so one Lightning batch holds an epoch's steps.
    """

    low: Tensor
    high: Tensor
    reach: Tensor
    is_number: Tensor

    def __init__(self, network: AFINN, data: TableData, sample: Sample, tuning: Tuning) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.network, self.data, self.rule_sample, self.tuning = network, data, sample, tuning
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
        groups: list[dict[str, Any]] = [
            {"params": [network.raw_centres, network.raw_widths, *network.raw_shapes]},
            {"params": [network.consequents], "weight_decay": self.tuning.consequent_penalty / self.data.total_weight},
        ]
        # A short memory for the second moment keeps a newly filled slot from overshooting.
        return torch.optim.Adam(groups, betas=(0.9, 0.95), fused=True)

    def on_fit_start(self) -> None:
        self.rule_sample = self.rule_sample.to(self.device)

    def training_step(self, batches: list[Rows], batch_idx: int) -> None:
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            self._tune(batches)

    def _tune(self, batches: list[Rows]) -> None:
        network, tuning, done = self.network, self.tuning, progress(self.trainer)
        optimizer = self.trainer.optimizers[0]
        pace = min(1.0, (1 - done) / (1 - SETTLING_FROM))
        for group, rate in zip(optimizer.param_groups, (tuning.learning_rate, tuning.consequent_rate), strict=True):
            group["lr"] = pace * rate

        standing = Standing(network, self.rule_sample)
        unexplained, rows = standing.unexplained(), len(batches[0].inputs)
        generator = self.data.generator(2, self.current_epoch, self.global_rank)
        noise = torch.randn(network.n_features, rows + len(batches), generator=generator).to(self.device).T
        noise *= self.is_number * (tuning.jitter * math.sqrt(unexplained * 200 / self.data.total_weight))
        # The plain penalty levels off for narrow terms, so that a small, clean table can still have a sharp boundary.
        narrowness = (network.raw_widths * -2).exp() / self.reach.square()
        penalty = (
            tuning.narrowness_penalty / (1 + narrowness / LEVEL_OFF)
            + tuning.noisy_narrowness_penalty * unexplained**1.5
        )
        widening = network.condition_mask * penalty / (self.reach.square() * self.data.total_weight)
        reading_weight = 2 * tuning.reading_weight if done >= READING_FROM else 0.0
        gradient: Gradient = (ShortRuleGradient if tuning.short_rules else DenseGradient)(network, standing.objective)

        parameters, widths, world_size = list(network.parameters()), network.raw_widths, self.trainer.world_size
        for step, (inputs, targets, weights) in enumerate(batches):
            gradient.write(Rows(inputs + noise[step : step + rows], targets, weights), reading_weight * (step % 2))
            if world_size > 1:
                for parameter in parameters:
                    torch.distributed.all_reduce(_grad(parameter).div_(world_size))
            _grad(widths).addcmul_((widths * -2).exp_(), widening, value=-1)
            if step == 0:  # through Lightning, which counts it, and through Adam's own set-up
                self.optimizers().step()  # type: ignore[union-attr]
            else:
                _bare_step(optimizer)
            if (len(batches) - 1 - step) % CONFINE_EVERY == 0:
                self._confine()

    def _confine(self) -> None:
        network = self.network
        centres = network.raw_centres.clamp_(self.low, self.high)
        network.raw_widths.clamp_min_((NARROWEST_REACH / self.reach).log_())
        if self.tuning.short_rules:
            farthest = torch.maximum(centres - self.low, self.high - centres).clamp_min_(2 * NARROWEST_REACH)
            network.raw_widths.clamp_max_(farthest.mul_(0.95).div_(self.reach).log_())
        if self.tuning.probabilities:
            shares = network.consequents.clamp_(0, 1)
            if network.n_outputs > 1:
                shares.add_(1e-9).div_(shares.sum(1, keepdim=True))

    def on_train_epoch_end(self) -> None:
        for name, parameter in self.network.named_parameters():
            if not parameter.detach().sum().isfinite():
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


def _grad(parameter: Tensor) -> Tensor:
    assert parameter.grad is not None
    return parameter.grad


def _bare_step(optimizer: torch.optim.Optimizer) -> None:
    """`optimizer.step()` without its hooks and device checks, which cost more than the update."""
    for group in optimizer.param_groups:
        parameters = group["params"]
        first, second, steps = (
            [optimizer.state[p][key] for p in parameters] for key in ("exp_avg", "exp_avg_sq", "step")
        )
        (beta1, beta2), grads = group["betas"], [_grad(parameter) for parameter in parameters]
        settings = {name: group[name] for name in ("lr", "weight_decay", "eps", "amsgrad", "maximize", "fused")}
        adam(parameters, grads, first, second, [], steps, beta1=beta1, beta2=beta2, **settings)
