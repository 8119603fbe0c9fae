"""One stored condition, evaluated on its own."""

import numpy as np
import torch
from numpy.typing import ArrayLike

from afinn_torch.data.encoding import Floats
from afinn_torch.data.inputs import CategoryInput
from afinn_torch.membership import find_family
from afinn_torch.network.layer import EXCLUDED
from afinn_torch.rules.wording import Clause


def membership(clause: Clause, values: ArrayLike) -> Floats:
    """How far each value satisfies a condition, from 0 to 1. Numbers are clipped first; levels are given as codes."""
    return np.exp(log_membership(clause, values))


def log_membership(clause: Clause, values: ArrayLike) -> Floats:
    """As the network computes it."""
    spec, term = clause.input, clause.condition
    if isinstance(spec, CategoryInput):
        return np.where(np.isin(values, [spec.levels.index(level) for level in term.levels or ()]), 0.0, EXCLUDED)
    assert term.centre is not None and term.width is not None  # the schema has checked
    x = torch.tensor(values, dtype=torch.float64)
    x = x.clamp(spec.clip.low, spec.clip.high) if spec.clip else x
    shape = {name: x.new_tensor(value) for name, value in (term.shape or {}).items()}
    return find_family(spec.membership).log_membership((x - term.centre) / term.width, shape).numpy()
