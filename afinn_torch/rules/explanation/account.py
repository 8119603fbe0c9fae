"""The numbers behind one case's answer."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from afinn_torch.data.encoding import Floats
from afinn_torch.data.inputs import NumberInput
from afinn_torch.data.layout import Label
from afinn_torch.rules.cautions import EMPTY_ROW, Doubt, training_range
from afinn_torch.rules.explanation.checks import Check, Reading, check_rule, number_text
from afinn_torch.rules.grades import format_value
from afinn_torch.rules.links import decide, probabilities
from afinn_torch.rules.schema import Model
from afinn_torch.rules.wording import Sentence

COVERED_FIRING = 0.9  # by the averaged rules that decide
FAINT_FIRING = 0.05  # an added rule that counts less is not among those that decide


@dataclass(frozen=True)
class Ground:
    """One rule's part in an answer."""

    sentence: Sentence
    fitness: float  # how far an added rule holds, or an averaged rule's share of the firing
    contribution: tuple[float, ...]  # fitness times consequent, for each output
    checks: tuple[Check, ...]

    @property
    def name(self) -> str:
        """As the rule is cited: "Rule 3", "Base" or "Otherwise"."""
        return f"Rule {self.sentence.number}" if self.sentence.number else self.sentence.name.capitalize()

    @property
    def important(self) -> tuple[Check, ...]:
        """All conditions of a short rule; of a long one, the three most telling and every one that the case fails."""
        return tuple(check for check in self.checks if check.important)


@dataclass(frozen=True, eq=False, repr=False)
class Account:
    """Which rules gave one case its answer, and what each added."""

    case: str  # the row's id
    model: Model
    sentences: tuple[Sentence, ...]
    readings: tuple[Reading, ...]  # for each of the model's inputs
    fitness: Floats  # (rules,) in the order of `sentences`
    outputs: Floats  # (outputs,) before the link
    no_rule_fits: bool
    empty: bool  # every value that the rules use is missing

    @cached_property
    def contributions(self) -> Floats:
        """(rules, outputs). Summed over the rules, these are `outputs`."""
        return self.fitness[:, None] * self.model.consequents

    @cached_property
    def probabilities(self) -> dict[Label, float]:
        """For each class, the most probable first; empty for regression."""
        values = probabilities(self.model, self.outputs[None])[0].tolist() if self.model.classes else []
        return dict(sorted(zip(self.model.classes, values, strict=True), key=lambda pair: -pair[1]))

    @cached_property
    def answer(self) -> Label | tuple[float, ...]:
        """The class, the predicted value, or a value for each of several targets."""
        if self.model.classes:
            return self.model.classes[int(decide(self.model, probabilities(self.model, self.outputs[None]))[0])]
        return float(self.outputs[0]) if len(self.outputs) == 1 else tuple(self.outputs.tolist())

    @property
    def probability(self) -> float | None:
        """Of the answer; None for regression. Under a threshold other than 0.5, it may be less than a half."""
        return None if isinstance(self.answer, tuple) else self.probabilities.get(self.answer)

    @property
    def compared(self) -> tuple[Label, ...]:
        """The classes set against each other: positive and negative, or the answer and the runner-up."""
        return tuple(sorted(self.probabilities, key=lambda label: label != self.model.positive)[:2])

    @property
    def outside(self) -> bool:
        """Whether any value lies far outside the training data."""
        return any(reading.outside for reading in self.readings)

    @cached_property
    def deciding(self) -> tuple[Ground, ...]:
        """Added rules that count, most points first, then the base; or averaged ones, up to 90% of the firing."""
        return tuple(map(self._ground, self._deciding))

    @cached_property
    def closest(self) -> Ground | None:
        """A rule for another answer that is not among `deciding`: its failed conditions say why not."""
        if self.model.added:
            lean = (self.model.consequents @ self.scales)[:, 0] * (1 if self.answer in self.compared[:1] else -1)
            others = [j for j in range(len(self.model.rules)) if lean[j] < 0 and j not in self._deciding]
            nearest = max(others, key=lambda j: (self.fitness[j], -lean[j]), default=None)
            return self._ground(nearest) if self.model.classes and nearest is not None else None
        for j in self._ranking:
            if self.sentences[j].clauses and self.sentences[j].answer != self.answer:
                return None if j in self._deciding else self._ground(j)
        return None

    @cached_property
    def scales(self) -> Floats:
        """(outputs, scales): points are counted on each output, or on the answer's lead over the next class."""
        each = np.eye(self.model.n_outputs)
        if len(self.model.classes) <= 2:
            return each
        first, second = map(self.model.classes.index, self.compared)
        return each[:, [first]] - each[:, [second]]

    @property
    def remainder(self) -> Floats:
        """(outputs,): what the rules outside `deciding` add."""
        return np.asarray(np.delete(self.contributions, self._deciding, axis=0).sum(0))

    @property
    def cautions(self) -> tuple[str, ...]:
        """Sentences on what weakens this answer; empty for an ordinary case."""
        cautions = [_caution(reading, reading.doubt, self.model) for reading in self.readings if reading.doubt]
        if self.empty:
            cautions = [f"{EMPTY_ROW.capitalize()}, so the answer says nothing about this case."]
        elif self.outside:
            cautions.insert(0, "This case lies outside the training data, so its answer is not to be trusted.")
        if self.no_rule_fits and self.model.otherwise:
            cautions.append('No rule fits this case: "otherwise" fires more strongly than any of them.')
        elif self.no_rule_fits:
            cautions.append("No rule fits this case: the answer comes from the rules that miss it least.")
        return tuple(cautions)

    @cached_property
    def _ranking(self) -> list[int]:
        return [int(j) for j in np.argsort(-self.fitness, kind="stable")]

    @cached_property
    def _deciding(self) -> list[int]:
        if self.model.added:
            moved = np.abs(self.contributions @ self.scales)[:-1]
            moved = (moved / np.maximum(moved.sum(0), np.finfo(float).tiny)).sum(1)
            counting = np.flatnonzero((self.fitness[:-1] >= FAINT_FIRING) & (moved > 0)).tolist()
            return [*sorted(counting, key=lambda j: -moved[j]), len(moved)]
        return self._ranking[: int(np.searchsorted(self.fitness[self._ranking].cumsum(), COVERED_FIRING)) + 1]

    def _ground(self, j: int) -> Ground:
        checks = check_rule(self.model, self.sentences[j], {reading.input.name: reading for reading in self.readings})
        return Ground(self.sentences[j], float(self.fitness[j]), tuple(self.contributions[j].tolist()), checks)


def _caution(reading: Reading, doubt: Doubt, model: Model) -> str:
    """The phrase of the row's note, and then what it means for this value."""
    spec, added = reading.input, model.added
    if doubt in (Doubt.FAR, Doubt.UNITS) and isinstance(spec, NumberInput):
        ends = training_range(spec)  # rounded, as each is one case's own value
        digits = 2 - math.floor(math.log10(ends[1] - ends[0] or spec.sd))
        least, most = (number_text(round(end, digits), spec) for end in ends)
        detail = f"it is {reading.text}, and training had about {least} to {most}"
    elif added and reading.missing:
        detail = "each line on it counts as no" if model.card else "each condition on it counts at its training mean"
    elif added and isinstance(spec, NumberInput):
        detail = f"{reading.text} counts as a blank"
    elif isinstance(spec, NumberInput):
        detail = f"the training median, {format_value(reading.value, spec)}, stands in for it"
    else:
        detail = reading.text + (' meets only conditions with "not"' if added else " meets no condition")
    return f"{doubt.about(spec)}: {detail}."
