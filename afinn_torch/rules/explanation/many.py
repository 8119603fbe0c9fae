"""The grounds for a whole table: arrays for all rows, and one row's words when asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_torch.data.encoding import Floats, Table, as_frame, read_levels
from afinn_torch.data.inputs import CategoryInput
from afinn_torch.rules.explanation.case import Explanation
from afinn_torch.rules.explanation.checks import Reading
from afinn_torch.rules.links import probabilities

if TYPE_CHECKING:
    from afinn_torch.rules.rulebase import RuleBase

_SHOWN_ROWS = 3


class Explanations(Sequence[Explanation]):
    """What `RuleBase.explain` returns. `explanations[i]` is the Explanation of the row at position i.

    Attributes:
        ids: the table's index.
        fitness: (rows, rules), with "otherwise" last.
        outputs: (rows, outputs) before the link.
        no_rule_fits, outside: (rows,) flags.
    """

    def __init__(self, rules: "RuleBase", X: Table) -> None:
        frame = as_frame(X, rules.model.columns)
        self._rules, self._inference = rules, rules.infer(frame)
        self._levels = frame[[spec.name for spec in rules.inputs if isinstance(spec, CategoryInput)]]
        self.ids = frame.index
        self.fitness, self.outputs = self._inference.fitness, self._inference.outputs
        self.no_rule_fits = self._inference.no_rule_fits
        self.outside: NDArray[np.bool_] = np.asarray(self._inference.outside.any(1))

    @property
    def answers(self) -> NDArray[Any]:
        """What `predict` gives."""
        return self._rules.answers(self.outputs)

    @property
    def probabilities(self) -> Floats:
        """(rows, classes), as `predict_proba` gives them."""
        if not self._rules.classes:
            raise InputError("these rules predict a number, so they give no probabilities; use answers")
        return probabilities(self._rules.model, self.outputs)

    @property
    def contributions(self) -> Floats:
        """(rows, rules, outputs). Summed over the rules, these are `outputs`."""
        return self.fitness[:, :, None] * self._rules.model.consequents

    def to_frame(self) -> pd.DataFrame:
        """A row for each case: its answer, its leading rule and that rule's fitness, and the two flags."""
        model, answers = self._rules.model, self.answers
        columns: dict[str, Any] = {"prediction": answers}
        if answers.ndim == 2:
            columns = {f"prediction_{name}": answers[:, k] for k, name in enumerate(model.targets)}
        elif model.classes:
            columns |= {f"p_{label}": p for label, p in zip(model.classes, self.probabilities.T, strict=True)}
        names = [str(sentence.number or "otherwise") for sentence in self._rules.sentences]
        columns["leading_rule"] = pd.Categorical.from_codes(self.fitness.argmax(1), pd.Index(names))
        columns |= {"fitness": self.fitness.max(1), "no_rule_fits": self.no_rule_fits, "outside": self.outside}
        return pd.DataFrame(columns, index=self.ids)

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> Explanation: ...
    @overload
    def __getitem__(self, index: slice) -> list[Explanation]: ...
    def __getitem__(self, index: int | slice) -> Explanation | list[Explanation]:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        rules, row = self._rules, range(len(self))[index]
        readings = tuple(self._reading(row, column) for column in range(len(rules.inputs)))
        fitness, outputs, unfit = self.fitness[row].copy(), self.outputs[row].copy(), bool(self.no_rule_fits[row])
        return Explanation(str(self.ids[row]), rules.model, rules.sentences, readings, fitness, outputs, unfit)

    def __str__(self) -> str:
        return "\n\n\n".join([*map(str, self[:_SHOWN_ROWS]), *self._left_out()])

    def __repr__(self) -> str:
        return f"<Explanations of {len(self):,} cases>"

    def _repr_html_(self) -> str:
        return "".join([*(case._repr_html_() for case in self[:_SHOWN_ROWS]), *self._left_out()])

    def _left_out(self) -> list[str]:
        more = len(self) - _SHOWN_ROWS
        return [f"... and {more:,} more. Take one by its position, or call to_frame()."] if more > 0 else []

    def _reading(self, row: int, column: int) -> Reading:
        spec, facts = self._rules.inputs[column], self._inference
        given = float(facts.cells[row, column])
        if isinstance(spec, CategoryInput):
            _, (text,) = read_levels(self._levels[spec.name].iloc[row : row + 1])
            return Reading.of_level(spec, int(given), text)
        return Reading.of_number(spec, given, float(facts.seen[row, column]), bool(facts.outside[row, column]))
