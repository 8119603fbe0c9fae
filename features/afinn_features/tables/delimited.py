"""CSV and TSV. The top rows settle the delimiter and the header; Arrow reads the rest."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from afinn_features.errors import InputError
from afinn_features.tables.cells import FORMULA_START, MISSING
from afinn_features.tables.names import folded, is_id_name
from afinn_features.tables.sheet import TOP_ROWS, HeaderFinder, Rows, Sheet, check_size, make_sheet

_DELIMITERS = "\t;,|"  # on a tie the earlier wins: decimal commas can be as regular as the semicolons between them
_TOP_CHARACTERS = 4 * 2**20
_FORMULA_GUARD = rf"^'({FORMULA_START})"
_FRACTION = re.compile(r"-?(0\.\d+|\d+\.(\d{1,2}|\d{4,}))([eE][+-]?\d+)?")  # 1.234 might be a thousand and more


def read_delimited(path: Path, find_header: HeaderFinder, text: Collection[str]) -> Sheet:
    """Read a delimited file. Columns that plainly hold fractions come back as floats, unless named in `text`."""
    lines = _top_lines(path)
    delimiter = max(_DELIMITERS, key=lambda delimiter: _regularity(_parse(lines, delimiter)[0]))
    top, line_ends = _parse(lines, delimiter)
    header = find_header(top)
    body = [row for row in top[header.skipped :] if any(cell.strip() for cell in row)]
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header.names)
    width = max(width, max((index + 1 for index, name in enumerate(header.names) if name.strip()), default=0))
    names = [re.sub(_FORMULA_GUARD, r"\1", name) for name in [*header.names, *[""] * width][:width]]
    line_count = _count_lines(path)
    check_size(path, rows=line_count - header.skipped, columns=width)
    if not names or (not body and line_count <= len(lines)):
        return make_sheet(path, names, [], np.arange(0))

    skipped_lines = line_ends[header.skipped - 1] if header.skipped else 0
    text = {folded(name) for name in text}
    fractions = {
        index
        for index, name in enumerate(names)
        if index > 0  # one column of text tells a row of NA from an empty row
        and any(len(row) == width and _FRACTION.fullmatch(row[index]) for row in body)
        and not (folded(name) in text or is_id_name(name))
    }
    try:
        table, odd_rows = _read(path, delimiter, skipped_lines, width, fractions)
    except pa.ArrowInvalid:  # some cell is no plain number: look at them all as text
        table, odd_rows = _read(path, delimiter, skipped_lines, width, set())

    offset = header.skipped - skipped_lines  # a quoted line break makes a row of two lines
    for row in odd_rows:
        if _holds_values(row, delimiter):
            raise InputError(
                f"{path}, row {row.number + offset}: {row.actual_columns} cells where the table has {width} columns; "
                "look for a missing cell, a stray quote or delimiter, or a note below the table"
            )
    numbers = np.arange(table.num_rows + len(odd_rows)) + header.skipped + 1
    numbers = np.delete(numbers, [row.number - skipped_lines - 1 for row in odd_rows])
    sheet = make_sheet(path, names, [_unquoted(column) for column in table.columns], numbers)
    _refuse_swallowed_rows(sheet, delimiter, width)
    blank_rows = _with_cells(path, delimiter, sheet.blank_rows) if sheet.blank_rows and width > 1 else sheet.blank_rows
    if len(inner := [number for number in blank_rows if number < sheet.rows[-1]]) < len(blank_rows) - 1:
        blank_rows = inner  # a run of them at the end is a spreadsheet's padding
    return replace(sheet, has_semicolons=delimiter == ";", blank_rows=blank_rows)


def _with_cells(path: Path, delimiter: str, numbers: Sequence[int]) -> list[int]:
    """Those of these blank rows that are more than an empty line, which Arrow does not tell apart."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file, suppress(csv.Error):
        rows = islice(csv.reader(file, delimiter=delimiter), max(numbers))
        return sorted(set(numbers) - {number for number, row in enumerate(rows, 1) if len(row) < 2})
    return list(numbers)


def _top_lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        top = file.read(_TOP_CHARACTERS)
    if "\0" in top:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'")
    lines = [match.group() for match in islice(re.finditer(r"[^\r\n]*(\r\n?|\n)|[^\r\n]+", top), 4 * TOP_ROWS)]
    if len(top) == _TOP_CHARACTERS and len(lines) == 1:
        raise InputError(f"{path} is too large: its first row is over {_TOP_CHARACTERS:,} characters long")
    return lines[:-1] if len(top) == _TOP_CHARACTERS else lines


def _parse(lines: Sequence[str], delimiter: str) -> tuple[Rows, list[int]]:
    """The top rows, and the line on which each ends."""
    if not any(delimiter in line for line in lines) and delimiter != ",":
        return [], []
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in islice(reader, TOP_ROWS):
            is_hint = reader.line_num == 1 and lines[0].strip('"').startswith("sep=")  # written for Excel
            rows.append([] if is_hint else row)
            ends.append(reader.line_num)
    except csv.Error:  # a cell past the module's size limit, as a wide row is under the wrong delimiter
        pass
    return rows, ends


def _regularity(rows: Rows) -> float:
    """How many rows split into the same number of cells. One column is a last resort."""
    widths = Counter(len(row) for row in rows if row)
    most = max((count for width, count in widths.items() if width > 1), default=0)
    return most if most > widths[1] / 10 else 0.5 * bool(rows)


def _count_lines(path: Path) -> int:
    feeds = returns = 0
    with path.open("rb") as file:
        while block := file.read(2**18):
            codes = np.frombuffer(block, np.uint8)
            feeds += int(np.count_nonzero(codes == ord("\n")))
            if b"\r" in block:
                returns += int(np.count_nonzero(codes == ord("\r")))
    return max(feeds, returns)


def _read(
    path: Path, delimiter: str, skip: int, width: int, fractions: set[int], threads: bool = True
) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    """The table, and the rows of another width that were set aside."""
    odd_rows: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd_rows.append(row)
        return "error" if threads or _holds_values(row, delimiter) else "skip"

    names = [str(index) for index in range(width)]
    try:
        table = arrow_csv.read_csv(
            path,
            arrow_csv.ReadOptions(
                column_names=names, skip_rows=skip, use_threads=threads, block_size=max(2**22, 4096 * width)
            ),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(
                column_types={name: pa.float64() if int(name) in fractions else pa.string() for name in names},
                null_values=MISSING,
            ),
        )
    except pa.ArrowInvalid:
        if odd_rows and threads:  # only a single thread knows the numbers of its rows
            return _read(path, delimiter, skip, width, fractions, threads=False)
        if odd_rows and _holds_values(odd_rows[-1], delimiter):
            return pa.table({}), odd_rows
        raise
    return table, odd_rows


def _holds_values(row: arrow_csv.InvalidRow, delimiter: str) -> bool:
    return bool(row.text.replace(delimiter, "").strip().strip("\x1a"))


def _unquoted(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the apostrophe before a formula, and without quotes after a space, which Arrow takes for text."""
    if pa.types.is_string(column.type):
        for start, pattern in (("'", _FORMULA_GUARD), (' "', r'^ "(.*)"\s*$')):
            if pc.any(pc.starts_with(column, start)).as_py():
                column = pc.replace_substring_regex(column, pattern, r"\1")
    return column


def _refuse_swallowed_rows(sheet: Sheet, delimiter: str, width: int) -> None:
    """A quote that is never closed takes the following rows into its cell."""
    whole_row = rf"[\r\n]([^\r\n{delimiter}]*[{delimiter}]){{{min(width - 1, 50)}}}"
    for name, column in sheet.columns.items():
        if pa.types.is_string(column.type) and pc.max(pc.binary_length(column)).as_py() >= width:
            position = pc.index(pc.match_substring_regex(column, whole_row), True).as_py()
            if position >= 0:
                raise InputError(f"{sheet.place(position, name)}: a quote opens here and takes in the rows below")
