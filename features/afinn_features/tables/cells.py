"""What a column of typed cells means: missing values, numbers in either decimal convention, or text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from afinn_features.tables.names import snake

DecimalMark = Literal[".", ","]

FORMULA_START = r"'*\s*[=+\-@]"  # in a CSV file such text follows an apostrophe, or a spreadsheet would run it
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "?")
_MISSING_NUMBER = pa.array(["na", "n/a", "n.a.", "nan", "null", "none", "-", "--", "–", "—", "."])

_SPACE = " \u00a0\u202f\u2009'’"  # between thousands
_POINT = rf"^[+-]?(([1-9]\d{{0,2}}([,{_SPACE}]\d{{3}})+|\d+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"
_COMMA = rf"^[+-]?(([1-9]\d{{0,2}}([.{_SPACE}]\d{{3}})+|\d+)(,\d*)?|,\d+)([eE][+-]?\d+)?$"
_INFINITY = r"^[+-]?(?i:inf|infinity)$"
_NUMBER = f"{_POINT}|{_COMMA}"
_QUANTITY = r"^[~(]?[+-]?[$€£¥]? ?\d[\d.,]*(\s?(%|[$€£¥)]|[mcµk]?[mglL]|°[CF]?)|\s\pL+)?$"
_BOUND = r"^[<>≤≥]=? ?[+-]?[$€£¥]? ?\d"
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]*(?!st$|nd$|rd$|th$)(?P<unit>\s*(?:[^\W\d_]|[°%‰×]|/\s?[^\W\d]|(?<=\s)10\^).*)")
_CODE_NAME = re.compile(r"(^|_)(zip|postal|post|icd\d*|phone|no|nr|number)($|_)|code")


@dataclass(frozen=True)
class Doubt:
    """A cell that keeps its column from being read as numbers."""

    position: int
    problem: str


def is_number(cell: str) -> bool:
    """Whether one cell is a number in either convention."""
    return re.match(_NUMBER, cell.strip()) is not None


def as_text(column: pa.ChunkedArray, missing: Iterable[str] = MISSING) -> pa.ChunkedArray:
    """Cells as text, without stray spaces, and null where missing."""
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    text = pc.utf8_trim(pc.utf8_trim_whitespace(column.cast(pa.string())), "\u200b\ufeff")
    return _without(text, pc.is_in(text, pa.array(missing, pa.string())))


def decimal_mark(columns: Iterable[pa.ChunkedArray]) -> DecimalMark | None:
    """The mark that the table's unambiguous numbers use, if they agree."""
    marks: set[DecimalMark] = set()
    for column in columns:
        if pa.types.is_floating(column.type):
            marks.add(".")
        elif pa.types.is_string(column.type):
            top = pc.replace_substring(as_text(column[:1000]), "−", "-")
            point, comma = _all_match(top, _POINT), _all_match(top, _COMMA)
            if point != comma:
                marks.add("." if point else ",")
    return marks.pop() if len(marks) == 1 else None


def is_code(text: pa.ChunkedArray, name: str) -> bool:
    """Whether these are digits whose leading zeros would be lost as numbers. An age of 05 is a number all the same."""
    padded = pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1))
    if not (pc.any(padded).as_py() and pc.all(pc.ascii_is_decimal(text)).as_py()):
        return False
    width = pc.max(pc.binary_length(text.filter(padded))).as_py()
    are_distinct = pc.count_distinct(text).as_py() == pc.count(text).as_py()
    return bool(_CODE_NAME.search(snake(name)) or width > 3 or (width == 3 and are_distinct))


def seems_numeric(text: pa.ChunkedArray) -> bool:
    """Whether numbers, bare or with a unit, make up half of the cells or most of the distinct values.

    Bounds such as <100 count only beside as many other numbers: otherwise they are a category's levels.
    """
    cells = text.drop_null()
    cells = cells.take(pa.array(range(0, len(cells), max(len(cells) // 2000, 1)), pa.int64()))
    cells = pc.replace_substring(cells, "−", "-")
    if len(cells) == 0:
        return True
    distinct = cells.unique()
    pattern = f"{_NUMBER}|{_INFINITY}|{_QUANTITY}"
    fits = pc.or_(pc.match_substring_regex(distinct, pattern), pa.array(_share_a_unit(distinct.to_pylist())))
    bounds = pc.match_substring_regex(distinct, _BOUND)
    if pc.sum(fits).as_py() >= pc.sum(bounds).as_py():
        fits = pc.or_(fits, bounds)
    return bool(pc.mean(fits).as_py() > 0.5 or pc.mean(pc.is_in(cells, distinct.filter(fits))).as_py() >= 0.5)


def _share_a_unit(values: Sequence[str]) -> list[bool]:
    """A unit is whatever follows several different numbers. Stages 1a, 2a and 3a are too few to make one."""
    units = [match["unit"] if (match := _WITH_UNIT.fullmatch(value)) else None for value in values]
    counts = Counter(units)
    return [unit is not None and counts[unit] >= (2 if unit[0].isspace() or "/" in unit else 6) for unit in units]


def as_numbers(
    text: pa.ChunkedArray, mark: DecimalMark | None, has_semicolons: bool = False
) -> pa.ChunkedArray | Doubt:
    """Text as int64 or float64. `mark` settles cells such as 1,234 that read both ways.

    Without it, 1.234 is in doubt too where semicolons part the cells, or where 12.500 stands beside 950.
    """
    if pc.all(pc.ascii_is_decimal(text)).as_py() and pc.max(pc.binary_length(text)).as_py() <= 18:
        return text.cast(pa.int64())
    text = pc.replace_substring(_without(text, pc.is_in(pc.utf8_lower(text), _MISSING_NUMBER)), "−", "-")
    point, comma = (pc.match_substring_regex(text, f"{pattern}|{_INFINITY}") for pattern in (_POINT, _COMMA))
    fits_point, fits_comma = (pc.all(fits, min_count=0).as_py() for fits in (point, comma))

    if not fits_point and not fits_comma:
        position = pc.index(point if pc.sum(point).as_py() >= pc.sum(comma).as_py() else comma, False).as_py()
        is_word = not is_number(text[position].as_py())
        return Doubt(position, "is not a number" if is_word else "has another decimal mark than the rest of its column")
    if fits_point and fits_comma and mark is None:
        position = pc.index(pc.match_substring(text, ","), True).as_py()
        if position >= 0:
            return Doubt(position, "may have a decimal comma or a thousands comma")
        position = pc.index(pc.match_substring(text, "."), True).as_py()
        is_uneven = pc.any(pc.match_substring_regex(text, r"\.\d\d0$")).as_py() and not _all_match(text, r"\.")
        if position >= 0 and (has_semicolons or is_uneven):
            return Doubt(position, "may have a decimal point or a thousands point")

    use_comma = fits_comma and (not fits_point or mark == ",")
    text = pc.replace_substring_regex(text, f"[{'.' if use_comma else ','}{_SPACE}]", "")
    return (pc.replace_substring(text, ",", ".") if use_comma else text).cast(pa.float64())


def _without(text: pa.ChunkedArray, blank: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(blank, None, text) if pc.any(blank).as_py() else text


def _all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())
