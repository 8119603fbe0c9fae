"""Categories in formats whose inputs are all numbers."""

import math

from afinn_torch.data.inputs import Input


def level_numbers(spec: Input) -> dict[str, float]:
    """The number that stands for each level; a missing cell is NaN.

    Levels that are numbers or booleans stand for themselves, so their column is fed as it is. Others count from 0.
    """
    levels = [level for level in spec.levels or () if level is not None]
    try:
        numbers = [float({"false": 0, "true": 1}.get(level.lower(), level)) for level in levels]
    except ValueError:
        numbers = []
    if len(set(filter(math.isfinite, numbers))) < len(levels):
        numbers = list(map(float, range(len(levels))))
    return dict(zip(levels, numbers, strict=True))
