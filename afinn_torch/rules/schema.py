"""The content of rules.json. Everything that computes an answer is here, in the table's own units."""

from collections.abc import Sequence
from statistics import fmean
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from afinn_features.errors import InputError
from afinn_torch.data.encoding import Floats
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput, Record
from afinn_torch.data.layout import Label
from afinn_torch.membership import find_family

FORMAT_VERSION = 2
MAX_MAGNITUDE = 1e100  # sums and squares of stored numbers stay finite
MAX_CARD_POINTS = 100
NARROWEST = 1e-6  # a width, relative to the other terms on its input

Link = Literal["identity", "logistic", "softmax"]


Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
Share = Annotated[float, Field(ge=0, le=1)]


class StoredCondition(Record):
    """A term on a number, yes-or-no bounds on it, a set of a category's levels, or whether the cell is blank."""

    input: str
    centre: Number | None = None
    width: Number | None = None
    shape: dict[str, float] | None = None
    side: Literal["above", "below"] | None = None  # a term without one is a band
    low: Number | None = None
    high: Number | None = None
    strict: bool | None = None  # the bounds themselves do not count
    levels: tuple[str | None, ...] | None = None
    negated: bool | None = None  # any other level satisfies it, even one that training never saw
    is_blank: bool | None = None
    blank: Share | None = None  # how far a blank cell satisfies it


class Observed(Record):
    """A rate or a mean, with its 95% interval."""

    value: float
    low: float
    high: float


class StoredRule(Record):
    """IF conditions THEN a value for each output, with its record on the cases that it was last fitted to."""

    conditions: tuple[StoredCondition, ...] = ()
    then: tuple[float, ...]
    given: Literal["conditions", "points"] | None = None  # how much of it the user wrote
    # The record of an added rule:
    cases: float | None = Field(default=None, ge=0)  # in which it holds at least half
    observed: tuple[Observed, ...] | None = None  # among them, for each output
    # And of an averaged one:
    decides: Share | None = None  # the share of cases in which it fires most
    right: Share | None = None  # the share of those that have the rule's class
    seal: str | None = None  # in a file, a digest of what the record is about; if that has changed, the record goes

    @property
    def has_record(self) -> bool:
        """Whether anything is known of how it fares."""
        return self.cases is not None or self.decides is not None

    def without_record(self) -> Self:
        """The same rule, of which nothing is known."""
        return self.model_copy(update=dict.fromkeys(("cases", "observed", "decides", "right", "seal")))


class Refit(Record):
    """How a model was adapted to another cohort, and its figures on that cohort's held-out rows."""

    what: Literal["base", "points", "all"]
    folds: int
    before: dict[str, float | None]
    after: dict[str, float | None]


class ScoreCard(Record):
    """Marks added rules as a whole-number score, with its figures on held-out rows and the fuzzy rules' on the same."""

    point: float = Field(gt=0, le=MAX_MAGNITUDE)  # each rule's `then` is a whole number of these
    totals: tuple[int, int] | None = None  # the lowest and the highest among its training cases
    folds: int = 0
    held_out: dict[str, Observed] = Field(default_factory=dict)
    fuzzy: dict[str, Observed] = Field(default_factory=dict)

    def without_record(self) -> Self:
        """Less what was seen of it, which an edit or a refit outdates."""
        return type(self)(point=self.point)


class Model(Record):
    """A whole rule file. Its rules are added to `base` if there is one, and are otherwise averaged."""

    format: Literal["afinn-rules"] = "afinn-rules"
    version: Literal[1, 2] = 2
    targets: tuple[str, ...] = Field(min_length=1)  # the names of the target columns
    classes: tuple[Label, ...] = ()  # empty for regression
    positive: Label | None = None  # with two classes, the one whose probability the single output gives
    threshold: float | None = Field(default=None, ge=0, le=1)  # the answer is `positive` from this probability up
    sensitivity: Share | None = None  # that the threshold was set to reach
    link: Link
    root: float = Field(default=1.0, ge=1e-3, le=1e6)
    rules: tuple[StoredRule, ...]
    base: StoredRule | None = None
    otherwise: StoredRule | None = None  # among averaged rules, one that always fires at 0.5
    inputs: tuple[Input, ...]  # the columns that the rules use
    columns: tuple[str, ...]  # every training column in order, for tables without names
    directions: dict[str, Literal[-1, 1]] | None = None  # the output only rises (1) or falls with these columns
    importances: dict[str, float] | None = None  # each input's share in the variation of the outputs
    refit: Refit | None = None
    card: ScoreCard | None = None
    extraction: dict[str, JsonValue] | None = None

    @property
    def added(self) -> bool:
        """Whether the output is the base plus each rule's firing times its points."""
        return self.base is not None

    @property
    def n_outputs(self) -> int:
        """The length of each rule's `then`."""
        return 1 if len(self.classes) == 2 else len(self.classes or self.targets)

    @property
    def all_rules(self) -> tuple[StoredRule, ...]:
        """The rules, then the base or "otherwise": the order of fitness columns."""
        last = self.base or self.otherwise
        return (*self.rules, last) if last else self.rules

    @property
    def consequents(self) -> Floats:
        """(rules, outputs), in the order of `all_rules`."""
        return np.array([rule.then for rule in self.all_rules], dtype=np.float64)

    def changed(self, **fields: Any) -> Self:
        """A validated copy with other values for some fields."""
        return type(self)(**{**dict(self), **fields})

    def with_rules(self, all_rules: Sequence[StoredRule]) -> Self:
        """A validated copy with other `all_rules`."""
        if not (self.base or self.otherwise):
            return self.changed(rules=tuple(all_rules))
        return self.changed(rules=tuple(all_rules[:-1]), **{"base" if self.base else "otherwise": all_rules[-1]})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_classes()
        inputs = {spec.name: spec for spec in self.inputs}
        if len(inputs) < len(self.inputs) or len(set(self.columns)) < len(self.columns):
            raise ValueError("inputs, columns: a name appears twice")
        for name, spec in inputs.items():
            if name not in self.columns:
                raise ValueError(f"input {name!r}: it is not among columns")
            if len(spec.by_class) not in (0, len(self.classes)):
                raise ValueError(f"input {name!r}, by_class: expected an entry for each class")
            if not isinstance(spec, CategoryInput):
                _check_number(spec)
            elif len(set(spec.levels)) < len(spec.levels):
                raise ValueError(f"input {name!r}, levels: a level appears twice")
            elif any(len(shares) != len(spec.levels) for shares in spec.by_class):
                raise ValueError(f"input {name!r}, by_class: expected a share for each level")
        if self.base and (self.otherwise or self.root != 1 or (self.classes and self.link == "identity")):
            raise ValueError("base: added rules have no 'otherwise', a root of 1, and for classes a link")
        if not self.all_rules:
            raise ValueError("rules: there is none")
        for number, rule in enumerate(self.all_rules, 1):
            is_otherwise = number > len(self.rules)
            last = "base" if self.base else "otherwise"
            place = last if is_otherwise else f"rule {number}"
            if bool(rule.conditions) == is_otherwise:
                raise ValueError(f"{place}, conditions: '{last}' has none, and every other rule at least one")
            self._check_consequent(rule.then, f"{place}, then")
            if rule.observed is not None and len(rule.observed) != self.n_outputs:
                raise ValueError(f"{place}, observed: expected {self.n_outputs} entries")
            if len({condition.input for condition in rule.conditions}) < len(rule.conditions):
                raise ValueError(f"{place}, conditions: an input appears twice")
            for index, condition in enumerate(rule.conditions, 1):
                _check_condition(condition, inputs.get(condition.input), f"{place}, condition {index}")
        if not self.base:
            self._check_widths()
        if self.card:
            self._check_card(self.card.point)
        return self

    def _check_card(self, point: float) -> None:
        if not self.base or self.n_outputs > 1:
            raise ValueError("card: a score has a base and a single output")
        for number, rule in enumerate(self.rules, 1):
            if abs(points := rule.then[0] / point) > MAX_CARD_POINTS or abs(points - round(points)) > 1e-6:
                raise ValueError(
                    f"rule {number}, then: on a card, {point:g} times a whole number up to {MAX_CARD_POINTS}"
                )
            if any(own.centre is not None or own.blank not in (None, 0, 1) for own in rule.conditions):
                raise ValueError(f"rule {number}, conditions: on a card each is yes or no, for a blank too")

    def _check_widths(self) -> None:
        """An averaged network scales an input by all its terms together, and would lose one that is far narrower."""
        terms: dict[str, list[tuple[float, float, int, int]]] = {}
        for number, rule in enumerate(self.rules, 1):
            for index, term in enumerate(rule.conditions, 1):
                if term.centre is not None and term.width is not None:
                    terms.setdefault(term.input, []).append((abs(term.width), term.centre, number, index))
        for name, found in terms.items():
            middle, usual_width = fmean(term[1] for term in found), fmean(term[0] for term in found)
            for width, centre, number, index in found:
                if width < NARROWEST * max(usual_width, abs(centre - middle)):
                    raise ValueError(
                        f"rule {number}, condition {index}, width: {width:g} is over a million times smaller than "
                        f"another width on {name!r}, or than the distance to another centre; check each term on it"
                    )

    def _check_classes(self) -> None:
        if len(self.classes) == 1 or min(len(set(self.classes)), len(set(map(str, self.classes)))) < len(self.classes):
            raise ValueError("classes: expected two or more different classes, or none for regression")
        if len({isinstance(label, str) for label in self.classes}) > 1:
            raise ValueError("classes: expected all text or all numbers")
        if len(self.classes) == 2:
            if self.positive not in self.classes or self.threshold is None:
                raise ValueError(f"positive, threshold: two classes need a threshold, and one of {self.classes}")
        elif self.positive is not None or self.threshold is not None:
            raise ValueError("positive, threshold: these are only for two classes")
        fitting = {0: "identity", 2: "logistic"}.get(len(self.classes), "softmax")
        if self.link not in ("identity", fitting):
            raise ValueError(f"link: {self.link!r} does not suit {len(self.classes)} classes")

    def _check_consequent(self, then: tuple[float, ...], place: str) -> None:
        if len(then) != self.n_outputs or max(map(abs, then)) > MAX_MAGNITUDE:
            raise ValueError(f"{place}: expected {self.n_outputs} values of ordinary size, got {list(then)}")
        if self.classes and self.link == "identity":
            adds_up = len(then) == 1 or abs(sum(then) - 1) < 1e-4
            if not (adds_up and all(0 <= value <= 1 for value in then)):
                raise ValueError(f"{place}: with the identity link these are probabilities, got {list(then)}")


def _check_number(spec: NumberInput) -> None:
    try:
        find_family(spec.membership)
    except InputError as error:
        raise ValueError(f"input {spec.name!r}, membership: {error}") from None
    sizes = {"fill": [spec.fill or 0], "mean": [spec.mean], "sd": [spec.sd, 1 / spec.sd]}
    sizes |= {field: [ends.low, ends.high] for field, ends in (("usual", spec.usual), ("clip", spec.clip)) if ends}
    sizes["by_class"] = [value for spread in spec.by_class for value in (spread.mean, spread.sd)]
    for field, values in sizes.items():
        if any(abs(value) > MAX_MAGNITUDE for value in values):
            raise ValueError(f"input {spec.name!r}, {field}: expected a number of ordinary size")


def _check_condition(condition: StoredCondition, spec: Input | None, place: str) -> None:
    if spec is None:
        raise ValueError(f"{place}, input: {condition.input!r} is not among inputs")
    fields = {name for name, value in condition if value is not None} - {"input", "blank"}
    if isinstance(spec, CategoryInput):
        if not condition.levels or not set(condition.levels) <= set(spec.levels):
            raise ValueError(f"{place}, levels: expected some of {list(spec.levels)}")
        if fields - {"levels", "negated"}:
            raise ValueError(f"{place}: {spec.name!r} is categorical, so it takes only levels")
        return
    if fields == {"is_blank"} or (fields - {"strict"} and fields <= {"low", "high", "strict"}):
        if None not in (condition.low, condition.high) and (condition.low or 0) > (condition.high or 0):
            raise ValueError(f"{place}, low: it is above high")
        return
    if condition.centre is None or fields - {"centre", "width", "shape", "side"}:
        raise ValueError(
            f"{place}, centre: {spec.name!r} is a number, so it takes a centre and a width, or low and high, not levels"
        )
    if condition.side and (condition.width or 0) < 0:
        raise ValueError(f"{place}, width: a term with a side has a positive width")
    if condition.width is None or abs(condition.width) < 1 / MAX_MAGNITUDE:
        raise ValueError(f"{place}, width: expected a number other than zero")
    parameters = find_family(spec.membership).shape_parameters
    if set(condition.shape or ()) != set(parameters):
        raise ValueError(f"{place}, shape: the {spec.membership} family takes {list(parameters) or 'none'}")
    for name, value in (condition.shape or {}).items():
        if not parameters[name].low <= value <= parameters[name].high:
            raise ValueError(f"{place}, shape: {name} must lie from {parameters[name].low} to {parameters[name].high}")
