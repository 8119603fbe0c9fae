"""What a model is given in a fold, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.tables import Cohort
from afinn_torch.data.layout import Label
from afinn_torch.metrics import Floats
from afinn_torch.rules import RuleBase
from afinn_torch.rules.links import decide, probabilities


@dataclass(frozen=True)
class Sample:
    """As much of a cohort as a fit needs, and so as much as is sent to a worker."""

    inputs: pd.DataFrame
    target: "pd.Series[Any] | pd.DataFrame"
    groups: NDArray[np.int64]
    classes: tuple[Label, ...]  # of the whole cohort, though a fold may lack one; empty for regression
    positive: Label | None

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        """All of a cohort's rows."""
        labels = pd.DataFrame(cohort.target).iloc[:, 0]
        classes = tuple(sorted(labels.unique().tolist())) if cohort.task == "classification" else ()
        return cls(cohort.inputs, cohort.target, cohort.groups, classes, cohort.positive)

    def take(self, rows: NDArray[Any]) -> Self:
        """The rows at these positions, or under this mask."""
        return replace(self, inputs=self.inputs.iloc[rows], target=self.target.iloc[rows], groups=self.groups[rows])

    @property
    def truth(self) -> NDArray[Any]:
        """Each row's position in `classes`, or (rows, targets) numbers."""
        target = pd.DataFrame(self.target)
        return pd.Index(self.classes).get_indexer(pd.Index(target.iloc[:, 0])) if self.classes else target.to_numpy()


@dataclass(frozen=True)
class RuleFacts:
    """What one fit's rules were like."""

    inputs: tuple[str, ...]
    n_rules: int
    n_conditions: int
    threshold: float | None


@dataclass(frozen=True)
class Answers:
    """A model's answers for some rows. `rules` has an entry for each fit of rules that they came from."""

    values: Floats  # (rows, classes) probabilities, or (rows, targets) predictions
    called: NDArray[np.intp]  # each row's answer as a position among the classes; zeros for regression
    rules: tuple[RuleFacts, ...] = ()

    def take(self, rows: NDArray[Any]) -> Self:
        """The rows at these positions, or under this mask."""
        return replace(self, values=self.values[rows], called=self.called[rows])


Learner = Callable[[Sample, pd.DataFrame], Answers]  # learns from the sample, and answers for the frame's rows


def rule_answers(rules: RuleBase, inputs: pd.DataFrame, classes: tuple[Label, ...]) -> Answers:
    """The rules' answers. A class that they never saw gets probability 0."""
    facts = RuleFacts(tuple(spec.name for spec in rules.inputs), len(rules), rules.n_conditions, rules.threshold)
    outputs = rules.decision_function(inputs)
    if not classes:
        return Answers(outputs, np.zeros(len(outputs), dtype=np.intp), (facts,))
    own = probabilities(rules.model, outputs)
    columns = np.array([classes.index(label) for label in rules.classes])
    values = np.zeros((len(own), len(classes)))
    values[:, columns] = own
    return Answers(values, columns[decide(rules.model, own)], (facts,))
