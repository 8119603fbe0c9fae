"""Writing a table whole, with text that stays text in a spreadsheet."""

import csv
import io
import re
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from afinn_features.errors import InputError
from afinn_features.files import StrPath, write_text, written_whole
from afinn_features.tables.cells import FORMULA_START
from afinn_features.tables.provenance import PARQUET_KEY, extraction_record, sidecar

_SIGNED_NUMBER = r"^[+-]\d+(\.\d+)?$"  # a class such as -1 is no formula
_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_576, 16_384


def check_table_name(path: StrPath) -> None:
    """Refuse a name that says no format, before any work is spent on its contents."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder; name a file for the table")
    if Path(path).suffix.lower() not in (".csv", ".tsv", ".parquet", ".xlsx"):
        raise InputError(f"{path}: a table's name must end in .csv, .tsv, .parquet or .xlsx")


def write_table(frame: pd.DataFrame, path: StrPath) -> None:
    """Write a frame without its index, in the format that the name says, with `frame.attrs["extraction"]` if set."""
    check_table_name(path)
    path = Path(path)
    suffix = path.suffix.lower()
    table = _to_arrow(frame)
    extraction = frame.attrs.get("extraction")
    with written_whole(path) as partial:
        if suffix == ".parquet":
            from pyarrow import parquet

            metadata = None if extraction is None else {PARQUET_KEY: extraction_record(extraction)}
            words = [field.name for field in table.schema if pa.types.is_string(field.type)]
            parquet.write_table(table.replace_schema_metadata(metadata), partial, use_dictionary=words)
            return
        if suffix == ".xlsx":
            _write_workbook(table, partial)
        else:
            with partial.open("wb") as file:
                _write_delimited(table, file, "\t" if suffix == ".tsv" else ",")
        if extraction is None:
            sidecar(path).unlink(missing_ok=True)
        else:
            write_text(sidecar(path), extraction_record(extraction))


def csv_text(frame: pd.DataFrame) -> str:
    """What `write_table` would put in a .csv file."""
    buffer = io.BytesIO()
    _write_delimited(_to_arrow(frame), buffer, ",")
    return buffer.getvalue().decode()


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula. `read_table` takes it off."""
    return f"'{text}" if re.match(FORMULA_START, text) and not re.match(_SIGNED_NUMBER, text) else text


def _to_arrow(frame: pd.DataFrame) -> pa.Table:
    columns = []
    for _, series in frame.items():
        try:
            column = pa.array(series, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # numbers and words in one column
            column = pa.array(series.map(str, na_action="ignore"), from_pandas=True)
        is_text = pa.types.is_large_string(column.type) or pa.types.is_dictionary(column.type)
        columns.append(column.cast(pa.string()) if is_text else column)
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _write_delimited(table: pa.Table, file: IO[bytes], delimiter: str) -> None:
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter).writerow(map(spreadsheet_safe, table.column_names))
    file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    needs_quotes = False
    for index, column in enumerate(table.columns):
        if pa.types.is_boolean(column.type):
            table = table.set_column(index, str(index), pc.if_else(column, "True", "False"))
        elif pa.types.is_string(column.type) and _any_match(column, rf'^{FORMULA_START}|[",;|\t\r\n]'):
            needs_quotes = True
            guarded = pc.replace_substring_regex(column, f"^({FORMULA_START})", r"'\1")
            is_number = pc.match_substring_regex(column, _SIGNED_NUMBER)
            table = table.set_column(index, str(index), pc.if_else(is_number, column, guarded))
    style = "needed" if needs_quotes else "none"  # Arrow's "needed" quotes all text
    arrow_csv.write_csv(
        table, file, arrow_csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=style)
    )


def _any_match(column: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def _write_workbook(table: pa.Table, path: Path) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if table.num_rows >= _EXCEL_ROWS or table.num_columns > _EXCEL_COLUMNS:
        raise InputError("the table has more rows or columns than Excel allows; write .csv or .parquet")
    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet()

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(page, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        text.data_type = "s"  # never a formula
        return text

    page.append([cell(name) for name in table.column_names])
    for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
        page.append([cell(value) for value in row])
    book.save(path)
