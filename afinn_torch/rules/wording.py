"""Rules in words. Added rules are said in numbers, in a form that `parsing` reads back; averaged ones in grades."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from afinn_torch.data.inputs import CategoryInput, Input, NumberInput
from afinn_torch.data.layout import Label
from afinn_torch.membership import find_family
from afinn_torch.network import Span, Term
from afinn_torch.rules.card import total_text
from afinn_torch.rules.conversion import as_condition
from afinn_torch.rules.grades import graded
from afinn_torch.rules.links import rule_classes
from afinn_torch.rules.numerals import counted_cases, decimals, observed_text, plain, rough_percent
from afinn_torch.rules.records import opposes
from afinn_torch.rules.schema import Model, StoredCondition, StoredRule

BLANK = "blank"
MOST_PRINTED_LEVELS = 8
_MOST_LISTED_LEVELS = 4  # of an averaged rule, before the others are named in their place
_NEEDS_QUOTES = re.compile(
    r'^(blank$|missing$|not\b|neither\b|at (least|most)\b|\s)|\s$|^$|[,;"\[]|\b(and|n?or|then|to)\b|\(from|\(blank',
    re.I,
)


@dataclass(frozen=True)
class Clause:
    """One condition as it is printed: "<label> <verb> <words> (<span>) <ending>".

    A number satisfies it at least half from `low` to `high`, which are infinite on an open side. An open term counts 0
    at `start`, 1 at `full`, and about along a straight line between.
    """

    input: Input
    condition: StoredCondition
    words: str
    span: str = ""
    low: float = -math.inf
    high: float = math.inf
    start: float | None = None
    full: float | None = None
    verb: str = "is"
    ending: str = ""
    added: bool = True

    @property
    def asks(self) -> str:
        """The condition without its input."""
        return " ".join(filter(None, (self.words, self.span and f"({self.span})", self.ending)))

    def __str__(self) -> str:
        return " ".join(filter(None, (self.input.label, self.verb, self.asks)))


@dataclass(frozen=True)
class Sentence:
    """One rule as it is printed. `number` counts from 1, and is None for the base or "otherwise"."""

    number: int | None
    rule: StoredRule
    clauses: tuple[Clause, ...]
    answer: Label | None  # the class that the rule speaks for; None for regression
    conclusion: str  # an added rule's points, or an averaged rule's answer
    remarks: tuple[str, ...]
    added: bool = True
    observed: str = ""  # the rate or mean among an added rule's cases
    notes: tuple[str, ...] = ()  # its other remarks

    @property
    def name(self) -> str:
        """Its number, "base" or "otherwise"."""
        return str(self.number or ("base" if self.added else "otherwise"))

    @property
    def premise(self) -> str:
        """The conditions, joined by AND."""
        return " AND ".join(map(str, self.clauses))

    @property
    def claim(self) -> str:
        """The sentence without its remarks."""
        last = "Start at" if self.added else "OTHERWISE"
        return f"IF {self.premise} THEN {self.conclusion}" if self.clauses else f"{last} {self.conclusion}"

    def __str__(self) -> str:
        if self.added:
            return f"{self.claim}  [{'; '.join(self.remarks)}]" if self.remarks else self.claim
        return "; ".join([self.claim, *self.remarks])


def word_rules(model: Model, *, whole: bool = False) -> tuple[Sentence, ...]:
    """A sentence for each of `all_rules`. Long lists of levels are shortened, unless they are wanted `whole`."""
    inputs = {spec.name: spec for spec in model.inputs}
    answers = [model.classes[k] for k in rule_classes(model)] if model.classes else [None] * len(model.all_rules)
    digits = point_digits(model)
    sentences = []
    for number, (rule, answer) in enumerate(zip(model.all_rules, answers, strict=True), 1):
        clauses = tuple(word_condition(own, inputs[own.input], model.added, whole) for own in rule.conditions)
        if model.card:  # whose legend says how a blank counts
            clauses = tuple(replace(clause, span="") for clause in clauses)
        opening = number if clauses else None, rule, clauses, answer
        if model.added:
            conclusion, seen, notes = _added_words(model, rule, digits)
            record = [] if rule.cases is None else [", ".join(filter(None, [counted_cases(rule.cases), seen]))]
            sentences.append(Sentence(*opening, conclusion, (*record, *notes), True, seen, notes))
        else:
            sentences.append(Sentence(*opening, *_averaged_words(model, rule, answer), added=False))
    return tuple(sentences)


def output_labels(model: Model) -> list[str]:
    """The class or target that each output speaks of."""
    return [str(name) for name in ([model.positive] if model.positive is not None else model.classes or model.targets)]


def point_digits(model: Model) -> list[int]:
    """For each output, the decimals in which the rules' points are printed."""
    points = model.consequents[: len(model.rules)]
    return [decimals(points.ravel())] * model.n_outputs if model.classes else [decimals(own) for own in points.T]


def _added_words(model: Model, rule: StoredRule, digits: list[int]) -> tuple[str, str, tuple[str, ...]]:
    """Its points, what was observed, and any notes."""
    assert model.base is not None
    labels = [class_name(quoted(label)) if model.classes else quoted(label) for label in output_labels(model)]
    several = model.n_outputs > 1
    shown = [k for k in range(model.n_outputs) if rule.then[k] or not rule.conditions] or [0]
    if rule.conditions and model.classes:
        shown.sort(key=lambda k: -rule.then[k])
    if not rule.conditions:
        digits = [
            2 if model.classes else min(decimals([value], 7), own + 2)
            for value, own in zip(rule.then, digits, strict=True)
        ]
    style = "+" if rule.conditions or model.classes else ""
    conclusion = ", ".join(f"{labels[k]} " * several + f"{rule.then[k]:{style}z.{digits[k]}f}" for k in shown)
    if model.card:
        conclusion = total_text(rule.then[0] / model.card.point * bool(rule.conditions))
    seen = [f"{labels[k]} " * several + observed_text(model, rule, k) for k in shown] if rule.observed else []
    notes = ["given" if rule.given == "points" else "given, with fitted points"] if rule.given else []
    if opposes(rule, model.base):
        notes.append("these cases do not bear it out")
    return conclusion, ", ".join(seen), tuple(notes)


def _averaged_words(model: Model, rule: StoredRule, answer: Label | None) -> tuple[str, tuple[str, ...]]:
    remarks = []
    if rule.decides is not None:
        right = "" if rule.right is None else f", right in {rough_percent(rule.right)}"
        remarks.append(f"decides {rough_percent(rule.decides)} of training cases{right}")
    if answer is None:
        values = zip(model.targets, rule.then, strict=True)
        return " and ".join(f"{name} is {value:.5g}" for name, value in values), tuple(remarks)
    style = ".2f" if model.link == "identity" else "+.1f"
    if model.n_outputs == 1:
        return str(answer), (*remarks, f"score {rule.then[0]:{style}}")
    ranked = sorted(zip(rule.then, map(str, model.classes), strict=True), reverse=True)
    scores = ", ".join(f"{name} {value:{style}}" for value, name in ranked[:3]) + ", ..." * (len(ranked) > 3)
    return str(answer), (*remarks, f"scores {scores}")


def class_name(label: object) -> str:
    """A class as it stands among figures, where a bare number would be taken for one."""
    return f"class {label}" if str(label).lstrip("-")[:1].isdigit() else str(label)


def quoted(name: str) -> str:
    """A level or class, in quotes where it could be taken for words of the sentence."""
    return '"' + name.replace('"', '""') + '"' if _NEEDS_QUOTES.search(name) else name


def word_condition(condition: StoredCondition, spec: Input, added: bool = True, whole: bool = False) -> Clause:
    """One condition in words."""
    if isinstance(spec, CategoryInput):
        words = _level_words(condition, whole) if added else _averaged_level_words(condition.levels or (), spec)
        return Clause(spec, condition, words, ending=f"or {BLANK}" * (condition.blank == 1), added=added)
    own = as_condition(condition, spec)
    if condition.is_blank is not None:
        low, high = (math.inf, -math.inf) if condition.is_blank else (-math.inf, math.inf)
        return Clause(spec, condition, BLANK if condition.is_blank else f"not {BLANK}", "", low, high)
    if isinstance(own, Term) and not added:
        return Clause(spec, condition, *graded(own, spec), added=False)
    assert isinstance(own, Term | Span)
    notes: list[str] = []
    ends: tuple[float | None, float | None] = (None, None)
    if isinstance(own, Span):
        verb, words = _span_words(own, spec)
        low, high = own.low, own.high
    else:
        verb, words, notes, (low, high), ends = _term_words(own, spec)
    if spec.blanks and own.blank < 1 and added:
        notes.append(f"{BLANK} counts {own.blank:.2g}")
    ending = f"or {BLANK}" * (own.blank == 1)
    return Clause(spec, condition, words, "; ".join(notes), low, high, *ends, verb, ending, added)


def _value(value: float, spec: NumberInput, unit: bool = True) -> str:
    if spec.levels and float(value).is_integer() and 0 <= value < len(spec.levels):
        return quoted(spec.levels[int(value)])
    return f"{plain(value)} {spec.unit}".rstrip() if unit else plain(value)


def _span_words(span: Span, spec: NumberInput) -> tuple[str, str]:
    last = len(spec.levels) - 1 if spec.levels else math.inf
    low, high = (max(span.low, 0), min(span.high, last)) if spec.levels and not span.strict else (span.low, span.high)
    if low == high:
        return "is", _value(low, spec)
    if math.isinf(span.high):
        return ("", f"above {_value(low, spec)}") if span.strict else ("is", f"at least {_value(low, spec)}")
    if math.isinf(span.low):
        return ("", f"below {_value(high, spec)}") if span.strict else ("is", f"at most {_value(high, spec)}")
    between = f"{_value(low, spec, unit=False)} {'and' if span.strict else 'to'} {_value(high, spec)}"
    return "is", f"strictly between {between}" if span.strict else between


def _term_words(
    term: Term, spec: NumberInput
) -> tuple[str, str, list[str], tuple[float, float], tuple[float | None, float | None]]:
    family = find_family(spec.membership)
    low, high = term.half_range(family)
    if term.side is None and math.isinf(high - low):  # a shoulder is open as it is
        rises = math.isinf(high)
        return _term_words(Term(term.centre, abs(term.width), term.shape, "above" if rises else "below"), spec)
    first, last = term.ends(family) if term.side else (low, high)
    middle, reach = (first + last) / 2, abs(last - first) / 2
    digits = decimals([first, last], 0, reach)
    first, last, half = round(first, digits), round(last, digits), round(middle, digits + 1)
    if term.side is None:
        notes = ["full midway" if spec.levels else f"full at {plain(half)}"]
        return (
            "",
            f"around {_value(first, spec, unit=False)} to {_value(last, spec)}",
            notes,
            (first, last),
            (None, None),
        )

    above, notes = term.side == "above", [f"from {_value(first, spec, unit=False)} to {_value(last, spec, unit=False)}"]
    half = half if decimals([half], 0, reach) > digits and abs(half - middle) < 1e-6 * reach else round(middle, digits)
    inclusive = (low <= half if above else high >= half) and abs(half - middle) < 1e-6 * reach
    if spec.whole and not float(half).is_integer() and float(first).is_integer() and float(last).is_integer():
        half, inclusive = (math.ceil if above else math.floor)(half), True
    verb, words = _span_words(
        Span(low=half, strict=not inclusive) if above else Span(high=half, strict=not inclusive), spec
    )
    return verb, words, notes, (half, math.inf) if above else (-math.inf, half), (first, last)


def _level_words(condition: StoredCondition, whole: bool) -> str:
    names = [BLANK if level is None else quoted(level) for level in condition.levels or ()]
    if len(names) > MOST_PRINTED_LEVELS and not whole:
        names[MOST_PRINTED_LEVELS - 3 :] = [f"{len(names) - MOST_PRINTED_LEVELS + 3} more levels"]
    if not condition.negated:
        return _either(names)
    return f"neither {', '.join(names[:-1])} nor {names[-1]}" if len(names) > 1 else f"not {names[0]}"


def _averaged_level_words(levels: Sequence[str | None], spec: CategoryInput) -> str:
    others = [level for level in spec.levels if level not in levels]
    negated = 0 < len(others) < len(levels) > _MOST_LISTED_LEVELS
    listed = _either(["missing" if level is None else level for level in (others if negated else levels)])
    return f"a known level other than {listed}" if negated else listed


def _either(names: Sequence[str]) -> str:
    return " or ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else names[0]
