"""The paper's five grades, in which averaged rules are worded. A range is where a membership is at least 0.5."""

import math
from bisect import bisect
from collections.abc import Callable

from afinn_torch.data.inputs import NumberInput
from afinn_torch.membership import find_family
from afinn_torch.network import Term

GRADES = ("very small", "small", "normal", "large", "very large")
GRADE_CUTS = (-1.5, -0.5, 0.5, 1.5)  # in training SDs from the training mean
_FROM_GRADE = {0: "not among the smallest", 1: "small or larger", 2: "normal or larger", 3: "large or very large"}
_UP_TO_GRADE = {1: "small or very small", 2: "normal or smaller", 3: "large or smaller", 4: "not among the largest"}
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def graded(term: Term, spec: NumberInput) -> tuple[str, str, float, float]:
    """A term's words, its range as text, and the ends of that range, rounded outwards so that it holds only inside."""
    low, high = term.half_range(find_family(spec.membership))
    if spec.clip is not None:  # beyond the clip range, every value counts as its edge
        low, high = (-math.inf if low <= spec.clip.low else low), (math.inf if high >= spec.clip.high else high)
    if math.isinf(low) and math.isinf(high):
        return "any value", f"best near {format_value(term.centre, spec)}", low, high

    unit = f" {spec.unit}" if spec.unit else ""
    first, last = _rounded(low, 0, math.ceil), _rounded(high, 0, math.floor)
    if spec.counts and spec.whole and first <= last:
        noun = "" if spec.counts in spec.label or last == 1 else f" {spec.counts}"
        return _count_words(first, last) + noun, "", first, last
    digits = _digits(spec, high - low)
    low, high = _rounded(low, digits, math.floor), _rounded(high, digits, math.ceil)
    if math.isinf(high):
        span = f"above {_text(low, digits)}"
    elif math.isinf(low):
        span = f"below {_text(high, digits)}"
    else:
        span = f"{_text(low, digits)} to {_text(high, digits)}"
    return _range_words(low, high, spec), span + unit, low, high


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
    """One value, as precise as the printed ranges, with its unit; or its level."""
    if spec.levels:
        return spec.levels[min(max(round(value), 0), len(spec.levels) - 1)]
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
