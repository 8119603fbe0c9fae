"""One set of rules applied to one lesion, as findings whose points add up to a total."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from afinn_torch.data.inputs import NumberInput
from afinn_torch.data.layout import Label
from afinn_torch.rules import RuleBase, links
from afinn_torch.rules.explanation import Explanation
from afinn_torch.rules.inference import Inference
from afinn_torch.rules.schema import Model
from afinn_torch.rules.wording import Clause, Sentence


@dataclass(frozen=True)
class Sign:
    """One condition beside the lesion's value, which is NaN for an age that was not given."""

    clause: Clause
    value: float

    @property
    def known(self) -> bool:
        return not math.isnan(self.value)

    @property
    def met(self) -> bool:
        """Whether the value lies within the printed limits, where the condition holds at least half."""
        return self.clause.low <= self.value <= self.clause.high


@dataclass(frozen=True)
class Finding:
    """One rule. It gives `share` of its `full_points`."""

    sentence: Sentence
    signs: tuple[Sign, ...]
    share: float
    full_points: float

    @property
    def points(self) -> float:
        return self.share * self.full_points

    @property
    def present(self) -> bool:
        return all(sign.met for sign in self.signs)


@dataclass(frozen=True, eq=False)
class Checklist:
    """`rules` applied to `values`. The lesion is `flagged` for `concern` exactly where `total` reaches `threshold`."""

    concern: Label
    rules: RuleBase
    values: Mapping[str, float]
    image_id: str

    @property
    def risk(self) -> float:
        return self._probabilities[self.concern]

    @cached_property
    def flagged(self) -> bool:
        return bool(self.rules.answers(self._inference.outputs)[0] == self.concern)

    @cached_property
    def rival(self) -> Label:
        """The most probable of the other classes, against which the points count."""
        return max(
            (label for label in self.rules.classes if label != self.concern), key=self._probabilities.__getitem__
        )

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Every rule but the base, those that move the total most first."""
        findings = []
        for sentence, share in zip(self.rules.sentences, self._inference.fitness[0].tolist(), strict=True):
            signs = tuple(Sign(clause, self.values[clause.input.name]) for clause in sentence.clauses)
            if signs or not sentence.added:
                findings.append(Finding(sentence, signs, share, self._for_concern(sentence.rule.then)))
        return tuple(sorted(findings, key=lambda finding: -abs(finding.points)))

    @property
    def total(self) -> float:
        return sum(finding.points for finding in self.findings)

    @property
    def threshold(self) -> float:
        """The total from which the answer is the concern."""
        if self.rules.threshold is not None:
            return threshold_total(self.rules.model)
        return self.total - self._for_concern(self._inference.outputs[0].tolist())

    @cached_property
    def outside(self) -> list[str]:
        """The inputs whose values lie far outside the training data."""
        values = zip(self.rules.inputs, self._inference.cells[0], strict=True)
        numbers = ((spec, value) for spec, value in values if isinstance(spec, NumberInput))
        return [spec.name for spec, value in numbers if value < spec.usual.low or value > spec.usual.high]

    @cached_property
    def explanation(self) -> Explanation:
        """The same grounds, as for any row of a table."""
        return self.rules.explain(self._row)[0]

    @property
    def _row(self) -> pd.DataFrame:
        return pd.DataFrame(np.array([[*self.values.values()]]), [self.image_id], list(self.values))

    @cached_property
    def _inference(self) -> Inference:
        return self.rules.infer(self._row)

    @cached_property
    def _probabilities(self) -> dict[Label, float]:
        chances = links.probabilities(self.rules.model, self._inference.outputs)[0].tolist()
        return dict(zip(self.rules.classes, chances, strict=True))

    def _for_concern(self, outputs: Sequence[float]) -> float:
        if len(outputs) == 1:
            return outputs[0]
        return outputs[self.rules.classes.index(self.concern)] - outputs[self.rules.classes.index(self.rival)]


def threshold_total(model: Model) -> float:
    """The findings' total at which a model of two classes reaches its threshold: the base is folded into it."""
    assert model.threshold is not None
    output = model.threshold if model.link == "identity" else max(-99, min(links.threshold_points(model), 99))
    return output - (model.base.then[0] if model.base else 0)
