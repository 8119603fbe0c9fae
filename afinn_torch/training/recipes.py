"""The two recipes: which network, loss, tuning and callbacks each uses."""

import math
from dataclasses import dataclass

import torch

from afinn_features.errors import InputError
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
    usual = max(12, 3 * len(cases.classes))
    budget = config.max_rules or usual
    network = AFINN.empty(
        len(cases.names),
        budget if paper else math.ceil(SPARE_SLOTS * budget),
        len(rows.targets),
        membership=[config.family_of(name) for name in cases.names],
        root=None if paper else 1.0,
        otherwise=not paper,
        levels={column: len(levels) for column, levels in cases.levels.items()},
    )
    if paper:
        if (rows.inputs == rows.inputs[0]).all():
            raise InputError("every input is constant, so the paper's recipe can make no rule")
        return _paper_recipe(config, network, classify)

    limit, strength, n_outputs = config.max_conditions, config.regularisation, len(rows.targets)
    n_cases = float(rows.weights.sum())
    # A rule must earn more in a large table, and less where many classes share the rows.
    min_gain = strength * 0.13 * math.sqrt(n_cases) / max(2, len(cases.classes))
    min_gain *= min(1.0, usual / budget)  # and less where many rules share the work
    callbacks = [
        RuleMerging(),
        RulePruning(budget, limit, min_gain=min_gain),
        RuleCreation(limit and limit + 1, seed=config.seed),
    ]
    rate = config.learning_rate / (1 + table_growth(len(cases)) / 2)
    tuning = Tuning(
        learning_rate=rate,
        consequent_rate=rate * (1.7 if classify else 0.7),
        consequent_penalty=strength * (0.15 if classify else 0.5) / min(n_outputs, 5),
        narrowness_penalty=strength,
        noisy_narrowness_penalty=strength * min(18, n_cases / 12) / (n_outputs**1.5 if classify else 1),
        jitter=strength * 0.15,
        reading_weight=0.16 if classify else 0.0,
        short_rules=limit is not None,
    )
    if not classify:
        return Recipe(network, "identity", SquaredError(), tuning, callbacks)
    prior = (rows.targets @ rows.weights / rows.weights.sum()).clamp(1e-4, 1 - 1e-4)
    with torch.no_grad():
        network.consequents[-1] = prior.logit() if len(prior) == 1 else prior.log() - prior.log().mean()
    return Recipe(network, "logistic" if len(prior) == 1 else "softmax", CrossEntropy(), tuning, callbacks)


def _paper_recipe(config: Config, network: AFINN, classify: bool) -> Recipe:
    callbacks = [
        SelfOrganisingCreation(config.creation_threshold),
        InputPruning(),
        RuleMerging(),
        RulePruning(network.n_rules, config.max_conditions, min_gain=None, times=(0.5,)),
    ]
    tuning = Tuning(
        learning_rate=config.learning_rate,
        consequent_rate=config.learning_rate / 2,
        consequent_penalty=0.0,
        narrowness_penalty=config.regularisation,
        noisy_narrowness_penalty=0.0,
        jitter=1.5 * config.regularisation,
        probabilities=classify,
    )
    return Recipe(network, "identity", SquaredError(), tuning, callbacks)


def table_growth(n_rows: int) -> float:
    """Powers of ten past a thousand rows. Larger tables reward more, larger and gentler steps."""
    return max(0.0, math.log10(n_rows / 1000))
