"""Which rule of another fit says the same thing: it picks out nearly the same cases, and leans the same way."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from afinn_torch.data.layout import Label
from afinn_torch.fitting.truth import covered
from afinn_torch.metrics import Floats
from afinn_torch.rules import RuleBase
from afinn_torch.rules.schema import Model

LEAST_LIKENESS = 0.7  # the correlation of two rules' cover; a cut at the median has this with one at the upper third
_LEAST_AGREEMENT = 0.5  # the cosine of their points, where there are several outputs


class Like(NamedTuple):
    """A rule of the other fit. An `opposite` one covers the other cases with the other sign, which says the same."""

    rule: int
    opposite: bool


@dataclass(frozen=True)
class Cover:
    """What a model's rules do on some rows."""

    firing: Floats  # (rows, all rules)
    holds: NDArray[np.bool_]  # (rows, rules): an added rule counts at least half, an averaged one fires most
    leans: Floats  # (rules, outputs), of unit length

    @classmethod
    def of(cls, model: Model, inputs: pd.DataFrame, classes: tuple[Label, ...]) -> Self:
        """`classes` are the cohort's, of which a fold's model may lack some."""
        inference, count = RuleBase(model).infer(inputs), len(model.rules)
        firing, leans = inference.fitness, model.consequents[:count]
        if model.added:
            holds = covered(torch.from_numpy(firing[:, :count])).numpy()
        else:
            holds, leans = firing.argmax(1)[:, None] == np.arange(count), leans - inference.outputs.mean(0)
        if len(classes) > 2:
            scored = model.classes if model.positive is None else (model.positive,)
            leans = leans @ np.eye(len(classes))[[classes.index(label) for label in scored]]
            leans = leans - leans.mean(1, keepdims=True)
        return cls(firing, holds, _unit(leans, 1))

    def likes_in(self, other: Self) -> list[Like | None]:
        """For each rule, the most like of the other's, if it is like enough."""
        own, others = (_unit(part.holds - part.holds.mean(0), 0) for part in (self, other))
        correlation = own.T @ others
        agrees = np.sign(correlation) * (self.leans @ other.leans.T) >= _LEAST_AGREEMENT
        likeness = np.abs(correlation) * agrees
        return [
            Like(int(row.argmax()), bool(signed[row.argmax()] < 0)) if row.max(initial=0) >= LEAST_LIKENESS else None
            for row, signed in zip(likeness, correlation, strict=True)
        ]


def _unit(vectors: Floats, axis: int) -> Floats:
    lengths = np.linalg.norm(vectors, axis=axis, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))
