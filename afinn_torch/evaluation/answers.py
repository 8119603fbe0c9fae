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
from afinn_torch.rules.schema import Model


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
    models: tuple[Model, ...] = ()  # those rules themselves, unless the fits are too many to keep

    def take(self, rows: NDArray[Any]) -> Self:
        """The rows at these positions, or under this mask."""
        return replace(self, values=self.values[rows], called=self.called[rows])


Learner = Callable[[Cohort, pd.DataFrame], Answers]  # learns from the cohort, and answers for the frame's rows


def rule_answers(rules: RuleBase, inputs: pd.DataFrame, classes: tuple[Label, ...]) -> Answers:
    """The rules' answers. A class that they never saw gets probability 0."""
    facts = RuleFacts(tuple(spec.name for spec in rules.inputs), len(rules), rules.n_conditions, rules.threshold)
    outputs = rules.decision_function(inputs)
    if not classes:
        return Answers(outputs, np.zeros(len(outputs), dtype=np.intp), (facts,), (rules.model,))
    own = probabilities(rules.model, outputs)
    columns = np.array([classes.index(label) for label in rules.classes])
    values = np.zeros((len(own), len(classes)))
    values[:, columns] = own
    return Answers(values, columns[decide(rules.model, own)], (facts,), (rules.model,))
