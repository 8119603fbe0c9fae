"""Reading rules that a user wrote, in the words that `wording` prints."""

import difflib
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from afinn_features.catalogue import CATALOGUE
from afinn_features.errors import InputError
from afinn_torch.data.layout import Layout
from afinn_torch.fitting.rounding import placed
from afinn_torch.membership import MembershipFunction
from afinn_torch.network import Condition, Levels, Span, Term
from afinn_torch.network.records import IS_BLANK, IS_NOT_BLANK, UNKNOWN_LEVEL
from afinn_torch.rules.page import CARD_ADDING, NOTHING_FOUND

_NUMBER = r"[-+−]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d+)?"
_RULE_LINE = re.compile(r"\s*(\d+[.)]\s*)?if\b|.*\bthen\b", re.I)
_COMPARISONS = {  # whether the condition holds above the number, and whether at it
    r"at least|>=|≥": (True, True),
    r"at most|<=|≤": (False, True),
    r"above|over|more than|greater than|>": (True, False),
    r"below|under|less than|<": (False, False),
}
_BOUNDARY = r"(?=\s*(?:$|[,;()\[]|(?:and|n?or|then|to)\b))"
UNSTATED = math.nan  # the degree for blanks of a condition that does not say


@dataclass(frozen=True)
class GivenRule:
    """A user's rule, by column position and in the table's own units."""

    line: int
    conditions: Mapping[int, Condition]
    points: tuple[float, ...] | None


@dataclass(frozen=True)
class GivenRules:
    """The rules of a text, and its base if it has a line "Start at ..."."""

    rules: tuple[GivenRule, ...] = ()
    base: tuple[float, ...] | None = None


def parse_rules(lines: Iterable[str], layout: Layout, families: Sequence[MembershipFunction]) -> GivenRules:
    """Read a rule from each line. Blank lines, comments after # and the prose of a printed page are passed over."""
    lines = [line for text in lines for line in text.splitlines() or [""]]
    is_page = any(re.match("Start at .*, and add ", line) or line == NOTHING_FOUND for line in lines)
    rules, base = [], None
    for number, line in enumerate(lines, 1):
        reader = _Reader(line, number, layout, families)
        if reader.take(r"start at\b"):
            base = None if CARD_ADDING in line else reader.points()  # a card's totals have a scale of their own
        elif line.strip() and not line.lstrip().startswith("#") and (not is_page or _RULE_LINE.match(line)):
            rules.append(reader.rule())
    return GivenRules(tuple(rules), base)


class _Reader:
    """Works through one line. Names are matched whole, longest first, whatever their letter case."""

    def __init__(self, line: str, number: int, layout: Layout, families: Sequence[MembershipFunction]) -> None:
        self.rest, self.line, self.number, self.layout, self.families = (
            line.strip(),
            line.strip(),
            number,
            layout,
            families,
        )

    def fail(self, problem: str) -> NoReturn:
        raise InputError(f"given rules, line {self.number}: {problem}. The line is: {self.line}")

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := re.match(rf"\s*(?:{pattern})", self.rest, re.I):
            self.rest = self.rest[found.end() :]
        return found

    def expect(self, pattern: str, what: str) -> re.Match[str]:
        return self.take(pattern) or self.fail(f"expected {what}, but found {self.rest.strip() or 'the end'!r}")

    def name(self, names: Mapping[str, int], boundary: str) -> int | None:
        """The position of the name that comes next, bare or in quotes."""
        ahead = self.rest.casefold()
        nearby = sorted(
            (name for name in names if name.casefold()[:1] in ahead),
            key=lambda name: (-len(name), name not in self.rest),
        )
        for name in nearby:
            words = r"\s+".join(map(re.escape, name.split()))
            if self.take('"' + re.escape(name.replace('"', '""')) + '"') or (words and self.take(words + boundary)):
                return names[name]
        return None

    def unknown(self, kind: str, names: Iterable[str], until: str) -> NoReturn:
        written = re.split(until, self.rest.strip(), maxsplit=1, flags=re.I)[0].strip(' "')
        folded = {name.casefold(): name for name in names}
        near = difflib.get_close_matches(written.casefold(), folded, 1, 0)
        self.fail(f"{kind} {written!r}" + (f"; the nearest is {folded[near[0]]!r}" if near else ""))

    def rule(self) -> GivenRule:
        self.take(r"\d+[.)]\s*(?=if\b)")
        self.take(r"if\b")
        conditions: dict[int, Condition] = {}
        while not conditions or self.take(r"and\b"):
            column, condition = self.condition()
            conditions[column] = self.both(conditions[column], condition, column) if column in conditions else condition
        points = self.points() if self.take(r"then\b") else None
        self.expect(r"(\[.*\])?\s*\.?\s*(#.*)?$", "AND, THEN or the end of the line")
        return GivenRule(self.number, conditions, points)

    def both(self, first: Condition, second: Condition, column: int) -> Span:
        if not (isinstance(first, Span) and isinstance(second, Span)):
            self.fail(f"it names {self.layout.names[column]!r} twice; write one condition, such as 'around 40 to 60'")
        lower, upper = max(first, second, key=lambda span: span.low), min(first, second, key=lambda span: span.high)
        if lower.strict == upper.strict:
            return self.span(lower.low, upper.high, lower.strict)
        inset = 1e-6 * (upper.high - lower.low)  # one bound counts and the other does not
        return self.span(lower.low + inset * lower.strict, upper.high - inset * upper.strict)

    def span(self, low: float, high: float, strict: bool = False) -> Span:
        if low > high:
            self.fail("no value can meet it")
        return Span(low, high, UNSTATED, strict)

    def condition(self) -> tuple[int, Condition]:
        layout = self.layout
        labels = {CATALOGUE[name].label: i for i, name in enumerate(layout.names) if name in CATALOGUE}
        names = labels | {name: i for i, name in enumerate(layout.names)}
        if (
            column := self.name(
                names, r"(?=\s*[<>=≤≥]|\s+(?:is|at|above|below|over|under|more|less|greater|around|between)\b)"
            )
        ) is None:
            if (column := self.name(names, r"(?=\s|$)")) is not None:
                self.fail(f"expected 'is', 'above', 'below', 'at least' or 'at most' after {layout.names[column]!r}")
            self.unknown(
                "there is no column", names, r"\s+(?:is|at|above|below|over|under|around|between)\b|\s*[<>=≤≥]"
            )
        self.take(r"is\b|==?")
        condition = self.levels(column) if column in layout.levels else self.on_number(column)
        if self.take(r"or (blank|missing)\b"):
            condition = replace(condition, blank=1.0)
        return column, condition

    def levels(self, column: int) -> Levels:
        known, name = self.layout.levels[column], self.layout.names[column]
        names = {level: code for code, level in enumerate(known) if level is not None}
        if {"true", "false"} >= names.keys():
            names |= {word: names[level] for word, level in (("yes", "true"), ("no", "false")) if level in names}
        codes: set[int] = set()
        negated, blank = False, UNSTATED
        while (not codes and blank != 1) or self.take(r",\s*(n?or\b)?|n?or\b"):
            if not self.rest.lstrip().lower().startswith("blank") and (code := self.name(names, _BOUNDARY)) is not None:
                codes.add(code)
            elif not codes and not negated and self.take(r"(not|neither)\b"):
                negated = True
            elif self.take(r"(blank|missing)" + _BOUNDARY):
                codes, blank = codes | ({known.index(None)} if None in known else set()), 1.0
            elif (code := self.name(names, _BOUNDARY)) is not None:
                codes.add(code)
            elif self.take(r"\d+ more levels"):
                self.fail("this list of levels is shortened; `afinn rules MODEL --out rules.txt` writes it whole")
            else:
                self.unknown(f"{name!r} is a category, and has no level", names, r",|\s+(?:and|or|then)\b|\s*\[")
        if not negated:
            return Levels(frozenset(codes), blank)
        if not codes:
            self.fail(f"{name!r} is never blank in this table")
        return Levels(frozenset(range(UNKNOWN_LEVEL, len(known))) - codes, 1 - blank)

    def on_number(self, column: int) -> Condition:
        if found := self.take(r"(not\s+)?(blank|missing)" + _BOUNDARY):
            return IS_NOT_BLANK if found[1] else IS_BLANK
        family = self.families[column]
        like = Term(0, 1, family.starting_shape, blank=UNSTATED)
        condition: Condition
        if self.take(r"around\b"):
            low, high = self.value(column), self.value(column, after="to")
            if not low < high or family.shoulder:
                self.fail("a band needs a lower and a higher end, and a family that falls on both sides")
            self.take(r"\([^;)]*(?=[;)])") and self.take(r"\)")
            condition = placed(like, family, low, high, inclusive=True)
        elif found := self.take(r"(strictly\s+)?between\b"):
            condition = self.span(self.value(column), self.value(column, after="and"), bool(found[1]))
        elif comparison := next(
            (way for words, way in _COMPARISONS.items() if self.take(rf"(?:{words})(?![a-z=])")), None
        ):
            condition = self.one_sided(column, like, *comparison)
        else:
            low = self.value(column)
            condition = self.span(low, self.value(column) if self.take(r"to\b") else low)
            if self.take(r"or (more|above|higher)\b"):
                condition = self.span(low, math.inf)
            elif self.take(r"or (less|fewer|below|lower)\b"):
                condition = self.span(-math.inf, low)
        if self.take(r"[(;]\s*blank counts\b"):
            blank = self.figure()
            if not 0 <= blank <= 1:
                self.fail("a blank counts from 0 to 1")
            self.expect(r"\)", "')'")
            return replace(condition, blank=blank)
        return condition

    def one_sided(self, column: int, like: Term, above: bool, inclusive: bool) -> Condition:
        cut = self.value(column)
        if not self.take(r"\(\s*from\b"):
            return self.span(cut, math.inf, not inclusive) if above else self.span(-math.inf, cut, not inclusive)
        low, high = sorted((self.value(column), self.value(column, after="to")))
        self.expect(r"\)|(?=;)", "')'")
        rounding = 0.5 if all(float(value).is_integer() for value in (cut, low, high)) else 0
        if low == high or abs(cut - (low + high) / 2) > rounding + 0.02 * (high - low):
            self.fail(f"a condition is half true midway between its ends, at {(low + high) / 2:g} and not at {cut:g}")
        like = replace(like, side="above" if above else "below")
        return placed(like, self.families[column], low, high, inclusive=inclusive)

    def value(self, column: int, after: str | None = None) -> float:
        """A number with or without the column's unit, or a level of an ordered category."""
        if after:
            self.expect(rf"{after}\b", repr(after))
        name = self.layout.names[column]
        if ranks := self.layout.ranks.get(column):
            names = {level: rank for rank, level in enumerate(ranks)} | (
                {"no": 0, "yes": 1} if ranks == ("false", "true") else {}
            )
            rank = self.name(names, _BOUNDARY)
            return (
                self.unknown(f"{name!r} has no level", ranks, r"\s+(?:and|or|then|to)\b|\s*[(\[)]")
                if rank is None
                else rank
            )
        if not re.match(rf"\s*{_NUMBER}", self.rest, re.I):
            self.fail(f"{name!r} holds numbers, so expected one, but found {self.rest.strip() or 'the end'!r}")
        number = self.figure()
        if name in CATALOGUE and CATALOGUE[name].unit:
            self.take(re.escape(CATALOGUE[name].unit))
        return number

    def figure(self) -> float:
        text = self.expect(_NUMBER, "a number")[0].strip().replace("−", "-")
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
            self.fail(f"{text} could be thousands or a decimal; write it without the comma")
        if not math.isfinite(number := float(text.replace(",", "."))):
            self.fail(f"{text} is too large")
        return number

    def points(self) -> tuple[float, ...]:
        layout = self.layout
        names = {str(label): k for k, label in enumerate(layout.classes or layout.target_names)}
        n_outputs = len(names) if layout.positive is None else 1
        names |= {f"class {label}": k for k, label in enumerate(layout.classes)}
        points: dict[int, float] = {}
        while not points or self.take(r",(?!\s*and add)"):
            if (k := self.name(names, r"(?=\s+[-+−]?[\d.])")) is None:
                if (n_outputs > 1) or not re.match(rf"\s*{_NUMBER}", self.rest):
                    self.unknown(
                        "expected points such as +1, after a class or target where there are several; there is no",
                        names,
                        r"\s",
                    )
                k = 0 if layout.positive is None else layout.classes.index(layout.positive)
            points[k] = self.figure()
            self.take(r"points?\b")
        if layout.positive is None:
            return tuple(points.get(k, 0.0) for k in range(n_outputs))
        return (sum(value if layout.classes[k] == layout.positive else -value for k, value in points.items()),)
