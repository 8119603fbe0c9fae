"""The grounds for one case."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from afinn_features.files import StrPath, write_text
from afinn_torch.data.encoding import Floats
from afinn_torch.data.layout import Label
from afinn_torch.rules.explanation.checks import Check, Reading, check_rule
from afinn_torch.rules.links import decide, probabilities
from afinn_torch.rules.schema import Model
from afinn_torch.rules.wording import Sentence

COVERED_FIRING = 0.9


@dataclass(frozen=True)
class Ground:
    """One rule's part in an answer."""

    sentence: Sentence
    fitness: float  # its share of the firing
    contribution: tuple[float, ...]  # fitness times consequent, for each output
    checks: tuple[Check, ...]

    @property
    def name(self) -> str:
        """As the rule is cited: "Rule 3" or "Otherwise"."""
        return f"Rule {self.sentence.number}" if self.sentence.number else "Otherwise"

    @property
    def important(self) -> tuple[Check, ...]:
        """All conditions of a short rule; of a long one, the three most telling and every one that the case fails."""
        return tuple(check for check in self.checks if check.important)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why the rules gave one case its answer. `print` it, show it in a notebook, or call `to_html`."""

    case: str  # the row's id
    model: Model
    sentences: tuple[Sentence, ...]
    readings: tuple[Reading, ...]  # for each of the model's inputs
    fitness: Floats  # (rules,) in the order of `sentences`
    outputs: Floats  # (outputs,) before the link
    no_rule_fits: bool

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
        """The rules that fire most, until 90% of the firing is covered."""
        return tuple(map(self._ground, self._deciding))

    @cached_property
    def closest(self) -> Ground | None:
        """The strongest rule for another answer, if none is among `deciding`: its failed conditions say why not."""
        shown = set(self._deciding)
        for j in self._ranking:
            if self.sentences[j].clauses and self.sentences[j].answer != self.answer:
                return None if j in shown else self._ground(j)
        return None

    @property
    def remainder(self) -> Floats:
        """(outputs,): what the rules outside `deciding` add."""
        return np.asarray(np.delete(self.contributions, self._deciding, axis=0).sum(0))

    @property
    def cautions(self) -> tuple[str, ...]:
        """Sentences on what weakens this answer; empty for an ordinary case."""
        cautions = []
        if self.readings and all(reading.missing for reading in self.readings):
            cautions.append("Every value that the rules use is missing, so the answer says nothing about this case.")
        else:
            if self.outside:
                cautions.append("This case lies outside the training data, so its answer is not to be trusted.")
            cautions += [caution for reading in self.readings if (caution := reading.caution)]
        if self.no_rule_fits and self.model.otherwise:
            cautions.append('No rule fits this case: "otherwise" fires more strongly than any of them.')
        elif self.no_rule_fits:
            cautions.append("No rule fits this case: the answer comes from the rules that miss it least.")
        return tuple(cautions)

    def to_html(self, path: StrPath | None = None) -> str:
        """A self-contained page, also written to `path` if one is given."""
        from afinn_torch.plots.pages import render

        page = render("explanation.html", explanation=self)
        if path is not None:
            write_text(path, page)
        return page

    def _repr_html_(self) -> str:
        from afinn_torch.plots.pages import render_fragment

        return render_fragment("explanation.html", explanation=self)

    def __str__(self) -> str:
        from afinn_torch.rules.explanation.text import as_text

        return as_text(self)

    def __repr__(self) -> str:
        return f"<Explanation of case {self.case}: {self.answer}>"

    @cached_property
    def _ranking(self) -> list[int]:
        return [int(j) for j in np.argsort(-self.fitness, kind="stable")]

    @property
    def _deciding(self) -> list[int]:
        return self._ranking[: int(np.searchsorted(self.fitness[self._ranking].cumsum(), COVERED_FIRING)) + 1]

    def _ground(self, j: int) -> Ground:
        checks = check_rule(self.model, self.sentences[j], {reading.input.name: reading for reading in self.readings})
        return Ground(self.sentences[j], float(self.fitness[j]), tuple(self.contributions[j].tolist()), checks)
