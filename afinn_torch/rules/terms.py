"""One stored condition, evaluated on its own."""

from functools import lru_cache

import numpy as np
import torch
from numpy.typing import ArrayLike

from afinn_torch.data.encoding import Encoder, Floats
from afinn_torch.data.inputs import CategoryInput, Input
from afinn_torch.membership import MembershipFunction, find_family
from afinn_torch.network import AFINN, Rule
from afinn_torch.rules.conversion import as_condition
from afinn_torch.rules.schema import StoredCondition
from afinn_torch.rules.wording import Clause


def membership(clause: Clause, values: ArrayLike) -> Floats:
    """How far each value satisfies a condition, from 0 to 1. Levels are given as codes, and a blank as NaN."""
    logs = log_membership(clause, values)
    return np.where(logs > -30, np.exp(logs), 0.0)


def log_membership(clause: Clause, values: ArrayLike) -> Floats:
    """By a network that holds this condition alone."""
    spec, cells = clause.input, np.array(values, dtype=np.float64)
    family = find_family("gaussian" if isinstance(spec, CategoryInput) else spec.membership)
    network = _network_of(clause.condition.model_dump_json(), spec, family)
    seen = Encoder([spec], clause.added).ready(cells.reshape(-1, 1))
    return network.log_memberships(torch.from_numpy(seen)).numpy().reshape(cells.shape)


@lru_cache(maxsize=1024)
def _network_of(condition_json: str, spec: Input, family: MembershipFunction) -> AFINN:
    """Building it takes far longer than running it. The condition comes as text, since its shape has no hash."""
    rule = Rule({0: as_condition(StoredCondition.model_validate_json(condition_json), spec)}, [0.0])
    levels = {0: len(spec.levels)} if isinstance(spec, CategoryInput) else None
    network = AFINN.from_rules([rule], 1, base=[0.0], membership=family, levels=levels, dtype=torch.float64)
    return network.requires_grad_(False)
