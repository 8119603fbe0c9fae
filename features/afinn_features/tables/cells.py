"""What a column of typed cells means: missing values, numbers in either decimal convention, or text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

DecimalMark = Literal[".", ","]

FORMULA_START = r"'*\s*[=+\-@]"  # in a CSV file such text follows an apostrophe, or a spreadsheet would run it
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "?")
_MISSING_NUMBER = pa.array(["na", "n/a", "n.a.", "nan", "null", "none", "-", "--", "–", "—", "."])

_SPACE = " \u00a0\u202f\u2009'’"  # between thousands
_POINT = rf"^[+-]?(([1-9]\d{{0,2}}([,{_SPACE}]\d{{3}})+|\d+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"
_COMMA = rf"^[+-]?(([1-9]\d{{0,2}}([.{_SPACE}]\d{{3}})+|\d+)(,\d*)?|,\d+)([eE][+-]?\d+)?$"
_INFINITY = r"^[+-]?(?i:inf|infinity)$"
_NUMBER = f"{_POINT}|{_COMMA}"
_QUANTITY = r"^[<>≤≥~(]?=? ?[+-]?[$€£¥]? ?\d[\d.,]*(\s?(%|[$€£¥)]|[mcµk]?[mglL]|°[CF]?)|\s\pL+)?$"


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


def is_code(text: pa.ChunkedArray) -> bool:
    """Whether these are digits whose leading zeros would be lost as numbers."""
    padded = pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1))
    return bool(pc.any(padded).as_py() and pc.all(pc.ascii_is_decimal(text)).as_py())


def seems_numeric(text: pa.ChunkedArray) -> bool:
    """Whether numbers, bare or with a unit, make up half of the cells or most of the distinct values."""
    cells = text.drop_null()
    cells = cells.take(pa.array(range(0, len(cells), max(len(cells) // 2000, 1)), pa.int64()))
    cells = pc.replace_substring(cells, "−", "-")
    pattern = f"{_NUMBER}|{_INFINITY}|{_QUANTITY}"
    share, distinct_share = (pc.mean(pc.match_substring_regex(c, pattern)).as_py() for c in (cells, cells.unique()))
    return share is None or share >= 0.5 or distinct_share > 0.5


def as_numbers(text: pa.ChunkedArray, mark: DecimalMark | None) -> pa.ChunkedArray | Doubt:
    """Text as int64 or float64. `mark` settles cells such as 1,234 that read both ways."""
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

    use_comma = fits_comma and (not fits_point or mark == ",")
    text = pc.replace_substring_regex(text, f"[{'.' if use_comma else ','}{_SPACE}]", "")
    return (pc.replace_substring(text, ",", ".") if use_comma else text).cast(pa.float64())


def _without(text: pa.ChunkedArray, blank: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(blank, None, text) if pc.any(blank).as_py() else text


def _all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())
