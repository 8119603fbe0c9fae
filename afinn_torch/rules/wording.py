"""Rules in words. The range printed for a condition is where its membership is at least 0.5."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from afinn_torch.data.cases import Label
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput
from afinn_torch.membership import find_family
from afinn_torch.network import Term
from afinn_torch.rules.conversion import as_condition
from afinn_torch.rules.links import rule_classes
from afinn_torch.rules.schema import Model, StoredCondition, StoredRule

GRADES = ("very small", "small", "normal", "large", "very large")
GRADE_CUTS = (-1.5, -0.5, 0.5, 1.5)  # in training SDs from the training mean
_FROM_GRADE = {0: "not among the smallest", 1: "small or larger", 2: "normal or larger", 3: "large or very large"}
_UP_TO_GRADE = {1: "small or very small", 2: "normal or smaller", 3: "large or smaller", 4: "not among the largest"}
_MOST_LISTED_LEVELS = 4
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


@dataclass(frozen=True)
class Clause:
    """One condition as it is printed: "<label> is <words> (<span>)".

    A number satisfies it from `low` to `high`, both included and infinite on an open side.
    """

    input: Input
    condition: StoredCondition
    words: str
    span: str = ""
    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        return f"{self.input.label} is {self.words}" + (f" ({self.span})" if self.span else "")


@dataclass(frozen=True)
class Sentence:
    """One rule as it is printed. `number` counts from 1, and is None for "otherwise"."""

    number: int | None
    rule: StoredRule
    clauses: tuple[Clause, ...]
    answer: Label | None  # the class that the rule gives when it fires alone; None for regression
    conclusion: str
    remarks: tuple[str, ...]

    @property
    def premise(self) -> str:
        """The conditions, joined by AND."""
        return " AND ".join(map(str, self.clauses))

    def __str__(self) -> str:
        opening = f"IF {self.premise} THEN" if self.clauses else "OTHERWISE"
        return "; ".join([f"{opening} {self.conclusion}", *self.remarks])


def word_rules(model: Model) -> tuple[Sentence, ...]:
    """A sentence for each rule, with "otherwise" last."""
    inputs = {spec.name: spec for spec in model.inputs}
    answers = [model.classes[k] for k in rule_classes(model)] if model.classes else [None] * len(model.all_rules)
    sentences = []
    for number, (rule, answer) in enumerate(zip(model.all_rules, answers, strict=True), 1):
        clauses = tuple(word_condition(condition, inputs[condition.input]) for condition in rule.conditions)
        remarks = []
        if rule.decides is not None:
            right = "" if rule.right is None else f", right in {_percent(rule.right)}"
            remarks.append(f"decides {_percent(rule.decides)} of training cases{right}")
        if answer is None:
            values = zip(model.targets, rule.then, strict=True)
            conclusion = " and ".join(f"{name} is {value:.5g}" for name, value in values)
        else:
            conclusion = str(answer)
            remarks.append(_scores(model, rule))
        sentences.append(Sentence(number if clauses else None, rule, clauses, answer, conclusion, tuple(remarks)))
    return tuple(sentences)


def _scores(model: Model, rule: StoredRule) -> str:
    style = ".2f" if model.link == "identity" else "+.1f"
    if model.n_outputs == 1:
        return f"score {rule.then[0]:{style}}"
    ranked = sorted(zip(rule.then, map(str, model.classes), strict=True), reverse=True)
    return "scores " + ", ".join(f"{name} {value:{style}}" for value, name in ranked[:3]) + ", ..." * (len(ranked) > 3)


def _percent(share: float) -> str:
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def word_condition(condition: StoredCondition, spec: Input) -> Clause:
    """The words follow from the range, and the range is rounded outwards, so the condition holds only inside it."""
    if isinstance(spec, CategoryInput):
        return Clause(spec, condition, _level_words(condition.levels or (), spec))
    term = as_condition(condition, spec)
    assert isinstance(term, Term)
    low, high = term.half_range(find_family(spec.membership))
    if spec.clip is not None:  # beyond the clip range, every value counts as its edge
        low, high = (-math.inf if low <= spec.clip.low else low), (math.inf if high >= spec.clip.high else high)
    if math.isinf(low) and math.isinf(high):
        return Clause(spec, condition, "any value", f"best near {format_value(term.centre, spec)}")

    unit = f" {spec.unit}" if spec.unit else ""
    first, last = _rounded(low, 0, math.ceil), _rounded(high, 0, math.floor)
    if spec.counts and spec.whole and first <= last:
        noun = "" if spec.counts in spec.label or last == 1 else f" {spec.counts}"
        return Clause(spec, condition, _count_words(first, last) + noun, "", first, last)
    digits = _digits(spec, high - low)
    low, high = _rounded(low, digits, math.floor), _rounded(high, digits, math.ceil)
    if math.isinf(high):
        span = f"above {_text(low, digits)}"
    elif math.isinf(low):
        span = f"below {_text(high, digits)}"
    else:
        span = f"{_text(low, digits)} to {_text(high, digits)}"
    return Clause(spec, condition, _range_words(low, high, spec), span + unit, low, high)


def _level_words(levels: Sequence[str | None], spec: CategoryInput) -> str:
    others = [level for level in spec.levels if level not in levels]
    negated = 0 < len(others) < len(levels) > _MOST_LISTED_LEVELS
    names = ["missing" if level is None else level for level in (others if negated else levels)]
    listed = " or ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else names[0]
    return f"a known level other than {listed}" if negated else listed


def _range_words(low: float, high: float, spec: NumberInput) -> str:
    """Names every grade that the range touches, so that no case inside it has a grade outside the words."""
    words = spec.grades or GRADES
    first, last = grade_index(low, spec), grade_index(high, spec)
    if math.isinf(high) and first < 4:
        return _FROM_GRADE[first] if words is GRADES or first == 0 else f"at least {words[first]}"
    if math.isinf(low) and last > 0:
        return _UP_TO_GRADE[last] if words is GRADES or last == 4 else f"at most {words[last]}"
    return words[first] if first == last else f"{words[first]} to {words[last]}"


def grade_index(value: float, spec: NumberInput) -> int:
    """0 for "very small" to 4 for "very large"."""
    return bisect(GRADE_CUTS, (value - spec.mean) / spec.sd)


def grade(value: float, spec: NumberInput) -> str:
    """The word for one value."""
    if spec.counts and float(value).is_integer():
        return "one" if value == 1 else f"{_count_words(value, value)} {spec.counts}"
    return (spec.grades or GRADES)[grade_index(value, spec)]


def format_value(value: float, spec: NumberInput) -> str:
    """One value, as precise as the printed ranges, with its unit."""
    digits = 0 if spec.whole and float(value).is_integer() else _digits(spec, math.inf)
    return f"{_text(value, digits)} {spec.unit}".rstrip()


def _count_words(first: float, last: float) -> str:
    def spelt(count: float) -> str:
        return _NUMBER_WORDS[int(count)] if 0 <= count < len(_NUMBER_WORDS) else f"{count:.0f}"

    if math.isinf(last):
        return f"{spelt(first)} or more"
    if math.isinf(first):
        return f"{spelt(last)} or fewer" if last else "zero"
    return spelt(first) if first == last else f"{spelt(first)} to {spelt(last)}"


def _digits(spec: NumberInput, extent: float) -> int:
    """Decimals enough for a step of at most a thirtieth of the SD, the clip range's quarter, or the term's extent."""
    clipped = (spec.clip.high - spec.clip.low) / 4 if spec.clip else math.inf
    return math.ceil(-math.log10(min(size for size in (spec.sd, clipped, extent) if size > 0) / 30))


def _rounded(value: float, digits: int, direction: Callable[[float], int]) -> float:
    return value if math.isinf(value) else round(direction(value * 10.0**digits) / 10.0**digits, digits)


def _text(value: float, digits: int) -> str:
    return f"{round(value, digits) + 0.0:.15g}"
