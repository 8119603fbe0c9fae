"""The rules in the FuzzyLite Language: a Takagi-Sugeno engine over the inputs that the rules use."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from afinn_features.errors import InputError
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput
from afinn_torch.membership import find_family
from afinn_torch.network import Span, Term
from afinn_torch.network.records import UNKNOWN_LEVEL
from afinn_torch.rules.conversion import as_condition
from afinn_torch.rules.exports.formulas import Operand, less, log_membership_formula, number
from afinn_torch.rules.exports.levels import level_numbers
from afinn_torch.rules.page import how_to_read, one_line, output_names
from afinn_torch.rules.schema import Model
from afinn_torch.rules.terms import log_membership, membership
from afinn_torch.rules.wording import Clause, Sentence

_CUT_OFF = 1e-6  # fuzzylite skips a rule whose weighted firing is smaller
_TOLERANCE = 1e-4
_LARGEST_EXPONENT = 200  # of the rules' common weight, so that weight times consequent stays finite
_IS_GIVEN = "ge(abs(x), 0)"
_RESERVED = frozenset(
    """x if is then and or with any not very somewhat seldom extremely nan inf gt ge eq neq le lt min max acos asin atan
    ceil cos cosh exp abs fabs floor log log10 round sin sinh sqrt tan tanh log1p acosh asinh atanh pow atan2 fmod pi
    """.split()  # noqa: SIM905
)


class _Names:
    """Hands out distinct identifiers that stay as close to users' names as the language allows."""

    def __init__(self) -> None:
        self._taken = set(_RESERVED)

    def __call__(self, text: str, kind: str) -> str:
        stem = "_".join(
            re.findall(r"[A-Za-z0-9_]+", unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode())
        )
        stem = stem if re.match("[A-Za-z]", stem) else f"{kind}_{stem}".rstrip("_")
        name, count = stem, 1
        while name in self._taken:
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name)
        return name


def as_fll(model: Model, sentences: Sequence[Sentence]) -> str:
    """The inputs in the order of `model.inputs`; the outputs are the raw ones, then each class's probability."""
    exponent, name = _weight_exponent(model, sentences), _Names()
    inputs = {spec.name: name(spec.name, "input") for spec in model.inputs}
    raw = output_names(model) if model.classes else model.targets
    outputs = [name(heading, "output") for heading in raw]
    chances = [name(f"p_{label}", "p") for label in model.classes]
    always = f"if {inputs[model.rules[0].conditions[0].input]} is any then"

    lines = [f"# {one_line(how_to_read(model))}", "# Give nan for a missing value."]
    if exponent:
        lines.append("# All rules share a large weight. It cancels out, and keeps weak rules from being skipped.")
    lines.append("Engine: afinn")
    for spec in model.inputs:
        clauses = [(_term(s), clause) for s in sentences for clause in s.clauses if clause.input.name == spec.name]
        lines += [f"InputVariable: {inputs[spec.name]}", *_indented(_input_lines(spec, clauses, model.root))]
    for k, (output, heading) in enumerate(zip(outputs, raw, strict=True)):
        values = [sentence.rule.then[k] for sentence in sentences]
        terms = [f"{_term(s)} Constant {value!r}" for s, value in zip(sentences, values, strict=True)]
        ends = min(values), max(values)
        if model.added:
            *points, base = values
            ends = base + sum(min(own, 0) for own in points), base + sum(max(own, 0) for own in points)
        lines += _output_lines(output, heading, *ends, terms, "WeightedSum" if model.added else "WeightedAverage")
    for chance, label, formula in zip(chances, model.classes, _links(model, outputs), strict=True):
        lines += _output_lines(
            chance, f"probability of {label}", 0, 1, [f"linked Function {formula}"], "WeightedAverage"
        )

    rules = []
    for sentence in sentences:
        premise = " and ".join(f"{inputs[c.input.name]} is {_term(sentence)}" for c in sentence.clauses)
        conclusion = " and ".join(f"{output} is {_term(sentence)}" for output in outputs)
        weight = f" with {1 if premise or model.added else 0.5}" + f"e{exponent}" * bool(exponent)
        rules.append(f"{f'if {premise} then' if premise else always} {conclusion}{weight.removesuffix(' with 1')}")
    rules += [f"{always} {chance} is linked" for chance in chances]
    settings = ["conjunction: AlgebraicProduct", "disjunction: none", "implication: none", "activation: General"]
    lines += ["RuleBlock: rules", *_indented(["enabled: true", *settings, *(f"rule: {rule}" for rule in rules)])]
    return "\n".join(lines) + "\n"


def _weight_exponent(model: Model, sentences: Sequence[Sentence]) -> int:
    """The power of ten that, as every rule's weight, makes what fuzzylite skips negligible for any input."""
    if not model.rules:
        raise InputError("these rules read no input, and every FuzzyLite rule must name one")
    if model.added:  # the base always fires, and a skipped rule loses a millionth of its points
        return 0
    firing = max(
        sum(map(_least_log_membership, s.clauses)) / model.root if s.clauses else math.log(0.5) for s in sentences
    )
    spread = np.ptp(model.consequents) * {"logistic": 0.25, "softmax": 0.5}.get(model.link, 1)
    exponent = math.log10(max(len(model.rules) * spread, 1) * _CUT_OFF / _TOLERANCE) - firing / math.log(10)
    if not exponent <= _LARGEST_EXPONENT:
        raise InputError(
            "FuzzyLite cannot express these rules: they have no 'otherwise', and for some inputs every rule fires "
            "more weakly than it can compute, where it would give no answer. ONNX can express them"
        )
    return max(0, math.ceil(exponent))


def _least_log_membership(clause: Clause) -> float:
    spec = clause.input
    if isinstance(spec, CategoryInput) or spec.clip is None:
        return -math.inf
    return float(log_membership(clause, np.linspace(spec.clip.low, spec.clip.high, 33)).min())


def _term(sentence: Sentence) -> str:
    return f"rule_{sentence.number}" if sentence.number else sentence.name


def _input_lines(spec: Input, clauses: list[tuple[str, Clause]], root: float) -> Iterator[str]:
    if isinstance(spec, CategoryInput) or spec.levels:
        numbers = level_numbers(spec)
        key = ", ".join(f"{own:.15g} = {level}" for level, own in numbers.items())
        ends = min(numbers.values(), default=0), max(numbers.values(), default=0)
        yield from _variable_lines(f"{spec.name} ({key})", *ends)
        yield from (f"term: {term} Function {_by_level(clause, numbers, root)}" for term, clause in clauses)
        return
    limits = spec.clip or spec.usual
    yield from _variable_lines(spec.name, limits.low, limits.high, lock=spec.clip is not None)
    for term, clause in clauses:
        # The curve is nan for a blank, and engines differ in what passes over nan. In all of them, nan ^ 0 is 1.
        (blank,) = _degrees(clause, [math.nan], root)
        yield f"term: {term} Function {_curve(spec, clause, root)} ^ {_IS_GIVEN} * {number(blank)} ^ (1 - {_IS_GIVEN})"


def _degrees(clause: Clause, values: list[float], root: float) -> list[float]:
    """Memberships to the power 1 / root. Those too faint to matter to added rules are written as 0."""
    degrees = membership(clause, values).round(15) if clause.added else np.exp(log_membership(clause, values) / root)
    return list(degrees.tolist())


def _by_level(clause: Clause, numbers: dict[str, float], root: float) -> str:
    """The degree of a level that training never saw, and how each other value differs from that."""
    levels = clause.input.levels or ()
    codes = [UNKNOWN_LEVEL, levels.index(None) if None in levels else math.nan, *map(levels.index, numbers)]
    other, *degrees = _degrees(clause, codes, root)
    tests = [f"(1 - {_IS_GIVEN})", *(f"eq(x, {number(own)})" for own in numbers.values())]
    parts = [f"{number(own - other)} * {test}" for own, test in zip(degrees, tests, strict=True) if own != other]
    return " + ".join([number(other), *parts])


def _curve(spec: NumberInput, clause: Clause, root: float) -> str:
    """The membership of a number that is given, to the power 1 / root."""
    condition = as_condition(clause.condition, spec)
    if isinstance(condition, Term):
        logs = log_membership_formula(find_family(spec.membership), condition)
        return f"exp({logs})" if root == 1 else f"exp({logs} / {number(root)})"
    assert isinstance(condition, Span)
    if clause.condition.is_blank is not None:
        return "0" if clause.condition.is_blank else "1"
    pairs: list[tuple[Operand, Operand]] = [(condition.low, "x"), ("x", condition.high)]
    pairs = [pair for pair in pairs if not {-math.inf, math.inf} & set(pair)]
    return f"({' * '.join(less(a, b) if condition.strict else f'(1 - {less(b, a)})' for a, b in pairs)})"


def _links(model: Model, outputs: list[str]) -> list[str]:
    """Each class's probability, as a formula of the raw outputs."""
    if model.positive is not None:
        chance = f"1 / (1 + exp(0 - {outputs[0]}))" if model.link == "logistic" else outputs[0]
        return [chance if label == model.positive else f"1 - {chance}" for label in model.classes]
    if model.link == "softmax":
        return [f"1 / ({' + '.join(f'exp({other} - {own})' for other in outputs)})" for own in outputs]
    return [f"{own} / ({' + '.join(outputs)})" for own in outputs] if model.classes else []


def _output_lines(name: str, description: str, low: float, high: float, terms: list[str], blend: str) -> list[str]:
    settings = [
        "aggregation: none",
        f"defuzzifier: {blend} TakagiSugeno",
        "default: nan",
        "lock-previous: false",
    ]
    lines = [*_variable_lines(description, low, high), *settings, *(f"term: {term}" for term in terms)]
    return [f"OutputVariable: {name}", *_indented(lines)]


def _variable_lines(description: str, low: float, high: float, lock: bool = False) -> list[str]:
    text = one_line(description).replace("#", "＃")  # "#" starts a comment, and the language has no escape
    return [f"description: {text}", "enabled: true", f"range: {low!r} {high!r}", f"lock-range: {str(lock).lower()}"]


def _indented(lines: Iterator[str] | list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
