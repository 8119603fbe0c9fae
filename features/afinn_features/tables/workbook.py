"""Excel workbooks. `book.xlsx#Visits` names a sheet."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
from openpyxl.reader.workbook import WorkbookParser
from openpyxl.utils import range_boundaries
from openpyxl.xml.constants import ARC_WORKBOOK, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from afinn_features.errors import InputError
from afinn_features.tables.names import Names, folded, listed
from afinn_features.tables.sheet import TOP_ROWS, HeaderFinder, Sheet, make_sheet

MAX_UNPACKED_BYTES = 500 * 2**20
MAX_WORKBOOK_CELLS = 10_000_000


def read_workbook(path: Path, title: str | None, find_header: HeaderFinder, wanted: Collection[str]) -> Sheet:
    """Read the sheet named `title`, or else the only one that holds a table with the `wanted` columns."""
    with zipfile.ZipFile(path) as archive, warnings.catch_warnings():
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} is too large: {size:,} bytes unpacked, where the limit is {MAX_UNPACKED_BYTES:,}; "
                "save it as CSV"
            )
        warnings.simplefilter("ignore")  # openpyxl reports the styles and extensions that it does not keep
        try:
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
            try:
                page = _choose_page(path, book, title, find_header, wanted)
                rows = _rows(path, page)
                header = find_header(rows[:TOP_ROWS])
                for reference in _merged_ranges(path, archive, page.title):
                    _fill_down(rows, reference, header.skipped)
            finally:
                book.close()
        except InputError:
            raise
        except Exception as error:  # openpyxl lets through whatever its XML and zip readers raise
            raise InputError(f"{path} is damaged or is no Excel workbook: {error}") from error

    body, width = rows[header.skipped :], max(map(len, rows), default=0)
    columns = [
        pa.chunked_array([[row[index] if index < len(row) else "" for row in body]], pa.string())
        for index in range(width)
    ]
    names = [*header.names, *[""] * width][:width]
    return make_sheet(path, names, columns, np.arange(len(body)) + header.skipped + 1)


def _merged_ranges(path: Path, archive: zipfile.ZipFile, title: str) -> list[str]:
    """Also refuses a formula that has no result. openpyxl tells of these only if it holds the whole book in memory."""
    book = WorkbookParser(archive, ARC_WORKBOOK)
    book.parse()
    member = next(link.target for sheet, link in book.find_sheets() if sheet.name == title)
    row, formula, value, merge = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "f", "v", "mergeCell"))
    ranges = []
    with archive.open(member) as markup:
        for _, element in iterparse(markup):
            if element.tag == merge:
                ranges.append(element.get("ref"))
            elif element.tag == row:
                element.clear()
            elif element.find(formula) is not None and not element.findtext(value) and element.get("t") != "str":
                raise InputError(
                    f"{path}, cell {element.get('r')}: the formula has no saved result; "
                    "open the workbook and save it again"
                )
    return ranges


def _choose_page(path: Path, book: Any, title: str | None, find_header: HeaderFinder, wanted: Collection[str]) -> Any:
    if title is not None:
        return book[Names(book.sheetnames, "sheet", str(path)).get(title)]
    pages = [page for page in book.worksheets if page.sheet_state == "visible"] or book.worksheets
    if len(pages) == 1:
        return pages[0]
    headers = [{folded(name) for name in find_header(_rows(path, page, TOP_ROWS)).names} - {""} for page in pages]
    merits = [(len(names & set(map(folded, wanted))), min(len(names), 2)) for names in headers]
    best = [page for page, merit in zip(pages, merits, strict=True) if merit == max(merits)]
    if len(best) > 1 and max(merits) > (0, 0):
        titles = [page.title for page in best]
        raise InputError(f"{path} holds several tables ({listed(titles)}); name one, as in '{path}#{titles[0]}'")
    return best[0]


def _rows(path: Path, page: Any, most: int | None = None) -> list[list[str]]:
    page.reset_dimensions()  # the stored size is often wrong
    rows: list[list[str]] = []
    width = 1
    for cells in islice(page.iter_rows(), most):
        row = [_text(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        rows.append(row)
        width = max(width, len(row))
        if (width if row else 1) * len(rows) > MAX_WORKBOOK_CELLS:
            raise InputError(f"{path} is too large: over {MAX_WORKBOOK_CELLS:,} cells; save it as CSV")
    while rows and not rows[-1]:
        rows.pop()
    return rows


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        if not value.is_integer():
            return repr(value) + "0" * (len(repr(value).partition(".")[2]) == 3)  # 1.234 could pass for thousands
        value = int(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format):  # an id shown with leading zeros
        return str(value).zfill(len(cell.number_format))
    return str(value)


def _fill_down(rows: list[list[str]], reference: str, first: int) -> None:
    """Give every row of a merged cell its value, as when one patient id spans several lesions."""
    left, top, _, bottom = range_boundaries(reference)
    if first < top <= len(rows) and left <= len(rows[top - 1]):
        for row in rows[top:bottom]:
            row.extend([""] * (left - len(row)))
            row[left - 1] = rows[top - 1][left - 1]
