"""A table as it stands in its file: where the header is, which rows and columns hold anything, and the size limits."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_features.tables.cells import is_number

MAX_BYTES = 4 * 2**30
MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 300_000_000
TOP_ROWS = 100  # the header is looked for among these

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    """The column names, and how many of the file's rows come before the data."""

    names: Sequence[str]
    skipped: int


HeaderFinder = Callable[[Rows], Header]


@dataclass(frozen=True)
class Sheet:
    """Named columns of raw text or numbers. `rows` holds each row's number as a spreadsheet would show it.

    `blank_rows` are the numbers of the rows whose cells are all empty, which the columns leave out.
    """

    path: Path
    columns: dict[str, pa.ChunkedArray]
    rows: NDArray[np.int64]
    has_semicolons: bool = False
    blank_rows: Sequence[int] = ()

    def place(self, position: int, column: str) -> str:
        """A cell's address, for messages."""
        return f"{self.path}, row {self.rows[position]}, column {column!r}"


def check_size(path: Path, *, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    """Refuse a table past the limits, before it is loaded."""
    for count, limit, unit in (
        (size, MAX_BYTES, "bytes"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{path} is too large: {count:,} {unit}, where the limit is {limit:,}")


def find_header(rows: Rows) -> Header:
    """The first row that names most columns. Titles and notes above it fill fewer cells, or stand apart from it."""
    filled = [(index, cells) for index, row in enumerate(rows) if (cells := [cell for cell in row if cell.strip()])]
    widest = max((len(cells) for _, cells in filled), default=0)
    # In a table of words alone, a first row set apart by an empty one is as likely the header as a title.
    has_numbers = any(is_number(cell) for _, cells in filled for cell in cells[:50])
    least_gap = min((after - before for (before, _), (after, _) in pairwise(filled)), default=1)
    for (index, cells), (next_index, below) in pairwise([*filled, (len(rows), [])]):
        if _heads_an_index(rows[index], widest):
            return Header(rows[index], index + 1)
        is_set_apart = cells[0].startswith("# ") or (has_numbers and next_index - index > least_gap)
        is_outdone = len(below) + is_set_apart > len(cells) and not any(map(is_number, below))
        is_comment = cells[0].startswith("#") and "".join(below[:1]).startswith("#")
        if len(cells) > widest / 2 and not is_outdone and not is_comment:
            return Header(rows[index], index + 1)
    return Header([], len(rows))


def _heads_an_index(row: Sequence[str], width: int) -> bool:
    """Whether the row names every column but the first, as pandas and R write a header."""
    return len(row) >= width > 1 and not row[0].strip() and all(cell.strip() for cell in row[1:width])


def make_sheet(path: Path, names: Sequence[str], columns: Sequence[pa.ChunkedArray], rows: NDArray[np.int64]) -> Sheet:
    """Drop empty rows, empty unnamed columns and a saved row index; refuse what has no name or the same name twice."""
    names = [name.strip("\ufeff\u200b").strip() for name in names]
    names = ["" if re.fullmatch(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__", name) else name for name in names]
    _refuse_bad_header(path, [name for name in names if name])

    blank_rows = []
    kept = _rows_with_content(columns) if len(rows) else None
    if kept is not None:
        blank_rows = rows[~kept.to_numpy()].tolist()
        columns, rows = [column.filter(kept) for column in columns], rows[kept.to_numpy()]
    if len(rows) == 0:
        raise InputError(f"{path} has no rows below its header")

    named: dict[str, pa.ChunkedArray] = {}
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        if name:
            named[name] = column
        elif not pc.any(_has_content(column)).as_py() or (not named and _is_row_index(column)):
            continue
        elif not named and "id" not in names:  # row names
            named["id"] = column
        else:
            row = rows[pc.index(_has_content(column), True).as_py()]
            raise InputError(f"{path}, row {row}: column {index + 1} holds a value but has no name in the header")
    return Sheet(path, named, rows, blank_rows=blank_rows)


def _refuse_bad_header(path: Path, names: Sequence[str]) -> None:
    if not names:
        raise InputError(f"{path} is empty")
    numbers = [name for name in names if is_number(name)]
    if len(numbers) >= max(len(names) - 1, 2) and not _label_an_axis(numbers):
        raise InputError(f"{path} has no header: its first row holds numbers; add a row of column names")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path} has {count} columns named {name!r}; give each its own name")


def _label_an_axis(numbers: Sequence[str]) -> bool:
    """Whether numeric names step steadily one way, like 0, 1, 2 or a spectrum's wavelengths."""
    try:
        steps = np.diff(np.array(numbers, dtype=float))
    except ValueError:
        return False
    return bool((steps == 1).all() or (len(steps) >= 9 and ((steps > 0).all() or (steps < 0).all())))


def _has_content(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_string(column.type):
        return pc.fill_null(pc.not_equal(pc.utf8_trim_whitespace(column), ""), False)
    return pc.is_valid(column)


def _rows_with_content(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray | None:
    """None when no row is empty, which one full column is enough to show."""
    if any(pc.all(_has_content(column)).as_py() for column in columns):
        return None
    return reduce(pc.or_, map(_has_content, columns))


def _is_row_index(column: pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.match_substring_regex(column.cast(pa.string()), r"^\s*(0|[1-9]\d*)\s*$")).as_py())
