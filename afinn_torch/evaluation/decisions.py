"""The decision curve: what acting on a model's risks gains, beside acting on everyone or on nobody."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from afinn_torch.evaluation.intervals import Estimate, resample
from afinn_torch.metrics import Figure, Floats, net_benefit

THRESHOLDS = tuple(percent / 100 for percent in (*range(1, 10), *range(10, 100, 5)))


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit at each threshold of risk. Acting on nobody has none."""

    thresholds: tuple[float, ...]
    everyone: list[float]
    models: dict[str, list[Estimate]]

    def only(self, name: str) -> Self:
        """Without the other models."""
        return replace(self, models={name: self.models[name]})


def decision_curve(
    truth: NDArray[np.bool_], risks: Mapping[str, Floats], groups: NDArray[np.int64], weight: Floats | None = None
) -> DecisionCurve:
    """Each model's curve, with intervals from resampling groups."""
    own_weight = np.ones(len(truth)) if weight is None else weight

    def measure(risk: Floats, drawn: Floats | None) -> dict[str, Figure]:
        benefits = net_benefit(truth, risk, THRESHOLDS, own_weight if drawn is None else own_weight * drawn)
        return dict(zip(map(str, THRESHOLDS), benefits.T, strict=True))

    resampled = resample({name: partial(measure, risk) for name, risk in risks.items()}, groups)
    everyone = net_benefit(truth, np.ones(len(truth)), THRESHOLDS, weight).tolist()
    return DecisionCurve(THRESHOLDS, everyone, {name: [*own.estimates().values()] for name, own in resampled.items()})
