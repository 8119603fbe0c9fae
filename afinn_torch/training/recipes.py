"""The two recipes: which network, loss, steps and callbacks each uses."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from afinn_features.errors import InputError
from afinn_torch.callbacks import (
    InputPruning,
    RuleCreation,
    RuleMerging,
    RulePruning,
    RuleRounding,
    SelfOrganisingCreation,
    StructureCallback,
)
from afinn_torch.constants import LOOP, PAGE, PAPER, SEARCH
from afinn_torch.data.cases import Cases
from afinn_torch.data.layout import Layout
from afinn_torch.network import AFINN
from afinn_torch.objectives import CrossEntropy, Loss, SquaredError
from afinn_torch.rules.schema import Link
from afinn_torch.training.config import Config, resolved
from afinn_torch.training.module import Tuning
from afinn_torch.training.preparation import design_effect


@dataclass(frozen=True)
class Recipe:
    """All that differs between one way of learning and another."""

    network: AFINN
    link: Link
    loss: Loss
    tuning: Tuning
    callbacks: list[StructureCallback]
    batch_rows: int
    steps: int  # in an epoch
    judged_rows: int


def make_recipe(config: Config, layout: Layout, cases: Cases, n_given: int) -> Recipe:
    """The recipe that `config` names, sized for these prepared cases."""
    paper = config.recipe == "paper"
    network = AFINN.empty(
        len(layout.names),
        config.max_rules or max(PAGE.rules, PAGE.rules_per_class * len(layout.classes), n_given),
        cases.targets.shape[1],
        membership=[config.family_of(name) for name in layout.names],
        added=not paper,
        levels={column: len(levels) for column, levels in layout.levels.items()},
    )
    objective = CrossEntropy() if layout.classes and not paper else SquaredError()
    own = {"row_loss": resolved(config.loss, "loss"), "penalty": resolved(config.penalty, "penalty")}
    strength = config.regularisation * (1 if paper else design_effect(cases))
    loss = Loss.of(cases, objective, strength=strength, **own)
    return (_paper_recipe if paper else _added_recipe)(config, network, loss, cases, bool(layout.classes))


def _added_recipe(config: Config, network: AFINN, loss: Loss, cases: Cases, classify: bool) -> Recipe:
    link: Link = "identity" if not classify else "logistic" if network.n_outputs == 1 else "softmax"
    if classify:
        shares = (cases.weights @ cases.targets / cases.weights.sum()).clamp(1e-6, 1 - 1e-6)
        network.consequents.detach()[-1] = shares.logit() if link == "logistic" else shares.log() - shares.log().mean()
    limit = config.max_conditions
    callbacks = [
        RuleCreation(limit),
        RuleMerging(PAGE.merged, times=(0.5, 0.6, 0.7, 0.8)),
        RulePruning(network.n_rules, limit),
        RuleRounding(),
    ]
    adam = partial(torch.optim.Adam, lr=config.learning_rate, eps=LOOP.stillness, fused=True)
    tuning = Tuning(resolved(config.optimizer, "optimizer", later=True) or adam)
    batch_rows = config.batch_size or LOOP.batch_rows
    own = any(part is not None for part in (config.loss, config.penalty, config.optimizer))
    steps = max(min(math.ceil(cases.size / batch_rows), LOOP.most_steps), LOOP.own_loss_steps * own)
    judged = min(SEARCH.judged_rows, SEARCH.judged_cells // network.n_features)
    return Recipe(network, link, loss, tuning, callbacks, batch_rows, config.steps_per_epoch or steps, judged)


def _paper_recipe(config: Config, network: AFINN, loss: Loss, cases: Cases, classify: bool) -> Recipe:
    if (cases.inputs == cases.inputs[0]).all():
        raise InputError("every input is constant, so the paper's recipe can make no rule")
    callbacks = [
        SelfOrganisingCreation(config.creation_threshold),
        InputPruning(),
        RuleMerging(),
        RulePruning(network.n_rules, config.max_conditions, times=(0.5,)),
    ]

    def adam(_: object) -> torch.optim.Optimizer:
        groups: list[dict[str, Any]] = [
            {"params": network.condition_parameters},
            {"params": [network.consequents], "lr": config.learning_rate / 2},
        ]
        return torch.optim.Adam(groups, config.learning_rate, betas=PAPER.betas, fused=True)

    jitter = config.regularisation * PAPER.jitter * math.sqrt(PAPER.jitter_rows / loss.n_cases)
    tuning = Tuning(resolved(config.optimizer, "optimizer", later=True) or adam, config.seed, jitter, classify)
    growth = 1 + max(0.0, math.log10(cases.size / 1000))  # larger tables reward more and larger steps
    batch_rows, steps = (
        config.batch_size or round(PAPER.batch_rows * growth**2),
        config.steps_per_epoch or round(PAPER.steps * growth),
    )
    return Recipe(
        network,
        "identity",
        loss,
        tuning,
        callbacks,
        batch_rows,
        steps,
        round(PAPER.judged_rows * (1 + (growth - 1) ** 2)),
    )
