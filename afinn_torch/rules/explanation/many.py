"""The grounds for a whole table: arrays for all rows, and one row's words when asked for."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_torch.data.encoding import Floats, Table, as_frame, read_levels
from afinn_torch.data.inputs import NumberInput
from afinn_torch.rules.cautions import Doubt
from afinn_torch.rules.explanation.account import FAINT_FIRING
from afinn_torch.rules.explanation.case import Explanation
from afinn_torch.rules.explanation.checks import Reading
from afinn_torch.rules.inference import Engine
from afinn_torch.rules.links import answers, probabilities
from afinn_torch.rules.wording import Sentence

_SHOWN_ROWS = 3


class Explanations(Sequence[Explanation]):
    """What `RuleBase.explain` returns. `explanations[i]` is the Explanation of the row at position i.

    Attributes:
        ids: the table's index.
        fitness: (rows, rules), with the base or "otherwise" last.
        outputs: (rows, outputs) before the link.
        no_rule_fits, outside: (rows,) flags.
        cautions: the doubts behind `notes`.
    """

    def __init__(self, engine: Engine, sentences: tuple[Sentence, ...], X: Table) -> None:
        self._model, self._sentences = engine.model, sentences
        frame = as_frame(X, self._model.columns)
        self._inference = found = engine.infer(frame)
        self._levels = frame[[spec.name for spec in self._model.inputs if spec.levels]]
        self.ids, self.fitness, self.outputs = frame.index, found.fitness, found.outputs
        self.no_rule_fits, self.outside, self.cautions = found.no_rule_fits, found.cautions.outside, found.cautions

    @property
    def answers(self) -> NDArray[Any]:
        """What `predict` gives."""
        return answers(self._model, self.outputs)

    @property
    def probabilities(self) -> Floats:
        """(rows, classes), as `predict_proba` gives them."""
        if not self._model.classes:
            raise InputError("these rules predict a number, so they give no probabilities; use answers")
        return probabilities(self._model, self.outputs)

    @property
    def contributions(self) -> Floats:
        """(rows, rules, outputs). Summed over the rules, these are `outputs`."""
        return self.fitness[:, :, None] * self._model.consequents

    @property
    def notes(self) -> pd.Categorical:
        """(rows,): each row's cautions in a few words; empty for an ordinary row."""
        return self.cautions.notes(self.no_rule_fits)

    def answer_frame(self) -> pd.DataFrame:
        """A row for each case: its answer and each class's probability, or its value for each target."""
        model, found = self._model, self.answers
        columns: dict[str, Any] = {"prediction": found}
        if found.ndim == 2:
            columns = {f"prediction_{name}": found[:, k] for k, name in enumerate(model.targets)}
        elif model.classes:
            columns |= {f"p_{label}": p for label, p in zip(model.classes, self.probabilities.T, strict=True)}
        return pd.DataFrame(columns, index=self.ids)

    def to_frame(self) -> pd.DataFrame:
        """`answer_frame`, then each case's leading rule and that rule's fitness, the two flags and the note."""
        weight = self.fitness
        if self._model.added:  # the rule that moves most points; the base only where none counts
            weight = np.where(weight >= FAINT_FIRING, weight * np.abs(self._model.consequents).max(1), 0)
            weight[:, -1] = np.finfo(float).tiny
        leaders = weight.argmax(1)
        return self.answer_frame().assign(
            leading_rule=pd.Categorical.from_codes(leaders, pd.Index([s.name for s in self._sentences])),
            fitness=self.fitness[np.arange(len(self)), leaders],
            no_rule_fits=self.no_rule_fits,
            outside=self.outside,
            note=self.notes,
        )

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> Explanation: ...
    @overload
    def __getitem__(self, index: slice) -> list[Explanation]: ...
    def __getitem__(self, index: int | slice) -> Explanation | list[Explanation]:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        row = range(len(self))[index]
        doubts = self.cautions.of_row(row)
        readings = tuple(self._reading(row, i, doubts.get(spec.name)) for i, spec in enumerate(self._model.inputs))
        numbers = self.fitness[row].copy(), self.outputs[row].copy()
        flags = bool(self.no_rule_fits[row]), bool(self.cautions.empty[row])
        return Explanation(str(self.ids[row]), self._model, self._sentences, readings, *numbers, *flags)

    def __str__(self) -> str:
        return "\n\n\n".join([*map(str, self[:_SHOWN_ROWS]), *self._left_out()])

    def __repr__(self) -> str:
        return f"<Explanations of {len(self):,} cases>"

    def _repr_html_(self) -> str:
        return "".join([*(case._repr_html_() for case in self[:_SHOWN_ROWS]), *self._left_out()])

    def _left_out(self) -> list[str]:
        more = len(self) - _SHOWN_ROWS
        return [f"... and {more:,} more. Take one by its position, or call to_frame()."] if more > 0 else []

    def _reading(self, row: int, column: int, doubt: Doubt | None) -> Reading:
        spec, added, seen = self._model.inputs[column], self._model.added, float(self._inference.seen[row, column])
        if isinstance(spec, NumberInput) and not spec.levels:
            return Reading.of_number(spec, float(self._inference.cells[row, column]), seen, added, doubt)
        _, (text,) = read_levels(self._levels[spec.name].iloc[row : row + 1])
        return Reading.of_level(spec, seen, text, added, doubt)
