"""The two recipes: which network, loss, tuning and callbacks each uses."""

import math
from dataclasses import dataclass

import torch

from afinn_torch.callbacks import (
    InputPruning,
    RuleCreation,
    RuleMerging,
    RulePruning,
    SelfOrganisingCreation,
    StructureCallback,
)
from afinn_torch.data.cases import Cases
from afinn_torch.network import AFINN
from afinn_torch.objectives import CrossEntropy, Objective, SquaredError
from afinn_torch.rules.schema import Link
from afinn_torch.training.config import Config
from afinn_torch.training.datamodule import Rows
from afinn_torch.training.module import Tuning

SPARE_SLOTS = 1.4  # more rules than the budget are grown, and the best are kept


@dataclass(frozen=True)
class Recipe:
    """All that differs between one way of learning and another."""

    network: AFINN
    link: Link
    objective: Objective
    tuning: Tuning
    callbacks: list[StructureCallback]


def make_recipe(config: Config, cases: Cases, rows: Rows) -> Recipe:
    """The recipe that `config` names, sized for these rows."""
    paper, classify = config.recipe == "paper", bool(cases.classes)
    budget = config.max_rules or max(12, 3 * len(cases.classes))
    network = AFINN.empty(
        len(cases.names),
        budget if paper else math.ceil(SPARE_SLOTS * budget),
        len(rows.targets),
        membership=[config.family_of(name) for name in cases.names],
        root=None if paper else 1.0,
        otherwise=not paper,
        levels={column: len(levels) for column, levels in cases.levels.items()},
    )
    strength, rate = config.regularisation, config.learning_rate
    if paper:
        callbacks = [
            SelfOrganisingCreation(config.creation_threshold),
            InputPruning(),
            RuleMerging(),
            RulePruning(budget, config.max_conditions, min_gain=None, times=(0.5,)),
        ]
        tuning = Tuning(rate, rate / 2, 0.0, strength, 1.5 * strength, probabilities=classify)
        return Recipe(network, "identity", SquaredError(), tuning, callbacks)

    limit = config.max_conditions
    callbacks = [
        RuleMerging(),
        RulePruning(budget, limit, min_gain=strength),
        RuleCreation(limit and limit + 1, seed=config.seed),
    ]
    tuning = Tuning(
        learning_rate=rate,
        consequent_rate=rate * (2.4 if classify else 1),
        consequent_penalty=strength * (0.05 if classify else 0.5),
        narrowness_penalty=strength * 9 / len(rows.targets),
        jitter=strength * 0.15,
        reading_weight=0.1 if classify else 0.0,
        short_rules=limit is not None,
    )
    if not classify:
        return Recipe(network, "identity", SquaredError(), tuning, callbacks)
    prior = (rows.targets @ rows.weights / rows.weights.sum()).clamp(1e-4, 1 - 1e-4)
    with torch.no_grad():
        network.consequents[-1] = prior.logit() if len(prior) == 1 else prior.log() - prior.log().mean()
    return Recipe(network, "logistic" if len(prior) == 1 else "softmax", CrossEntropy(), tuning, callbacks)
