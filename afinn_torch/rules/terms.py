"""One stored condition, evaluated on its own."""

import numpy as np
import torch
from numpy.typing import ArrayLike

from afinn_torch.data.encoding import Encoder, Floats
from afinn_torch.data.inputs import CategoryInput
from afinn_torch.network import AFINN, Rule
from afinn_torch.rules.conversion import as_condition
from afinn_torch.rules.wording import Clause


def membership(clause: Clause, values: ArrayLike) -> Floats:
    """How far each value satisfies a condition, from 0 to 1. Levels are given as codes, and a blank as NaN."""
    logs = log_membership(clause, values)
    return np.where(logs > -30, np.exp(logs), 0.0)


def log_membership(clause: Clause, values: ArrayLike) -> Floats:
    """By a network that holds this condition alone."""
    spec, cells = clause.input, np.array(values, dtype=np.float64)
    kind = {"levels": {0: len(spec.levels)}} if isinstance(spec, CategoryInput) else {"membership": spec.membership}
    rule = Rule({0: as_condition(clause.condition, spec)}, [0.0])
    network = AFINN.from_rules([rule], 1, base=[0.0], dtype=torch.float64, **kind)
    seen = Encoder([spec], clause.added).ready(cells.reshape(-1, 1))
    return network.log_memberships(torch.from_numpy(seen)).numpy(force=True).reshape(cells.shape)
