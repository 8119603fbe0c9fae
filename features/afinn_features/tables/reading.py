"""One reader for CSV, TSV, Parquet and xlsx."""

import zipfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from afinn_features.errors import InputError
from afinn_features.files import StrPath, file_and_sheet
from afinn_features.tables import cells
from afinn_features.tables.delimited import read_delimited
from afinn_features.tables.names import Names, is_id_name, level_key, listed, shortened
from afinn_features.tables.provenance import stored_extraction
from afinn_features.tables.sheet import HeaderFinder, Sheet, check_size, find_header, make_sheet

PARQUET_SUFFIXES = (".parquet", ".pq")
TEXT = pd.StringDtype("pyarrow", na_value=np.nan)


def read_table(
    path: StrPath,
    *,
    numbers: Sequence[str] = (),
    text: Sequence[str] = (),
    levels: Mapping[str, Sequence[str]] | None = None,
    blank_rows: bool = False,
) -> pd.DataFrame:
    """Read a table into columns of numbers or text, with NaN for missing cells.

    Columns named in the arguments must exist. Those in `numbers` must hold finite numbers. Those in `text` stay as
    written, and those in `levels` also take the given spelling of each level. Other columns are told from their cells.
    Rows whose cells are all empty are dropped, unless `blank_rows` keeps them in their places.

    The frame's `attrs` hold "source" (the path), "extraction" (the settings, if the table records them) and "doubts":
    for a column of numbers with a stray word or an infinity, the error to give if it is ever used.
    """
    levels = levels or {}
    sheet = read_sheet(path, wanted=[*numbers, *text, *levels], text=[*text, *levels])
    columns = Names(sheet.columns, "column", str(sheet.path))
    absent = [name for name in (*numbers, *text, *levels) if columns.find(name) is None]
    if len(absent) > 1:
        raise InputError(f"{sheet.path} lacks the columns {listed(absent)}; it has {listed(sheet.columns)}")
    requested = {columns.get(name): name for name in (*numbers, *text, *levels)}
    sheet = replace(sheet, columns={requested.get(name, name): column for name, column in sheet.columns.items()})

    frame = to_frame(sheet, numbers=set(numbers), text={*text, *levels})
    for name, known in levels.items():
        frame[name] = _respelled(frame[name], known)
    if blank_rows and sheet.blank_rows:
        frame = frame.set_axis(sheet.rows).reindex(np.union1d(sheet.rows, sheet.blank_rows)).reset_index(drop=True)
    return frame


def read_sheet(
    path: StrPath, header: HeaderFinder = find_header, wanted: Collection[str] = (), text: Collection[str] = ()
) -> Sheet:
    """The file's raw columns. `wanted` columns help to pick a workbook's sheet; `text` columns keep their spelling."""
    path, title = file_and_sheet(path)
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a table" if path.is_dir() else f"there is no file {path}")
    check_size(path, size=path.stat().st_size)
    suffix = path.suffix.lower()
    try:
        if suffix in PARQUET_SUFFIXES:
            return _read_parquet(path)
        if suffix in (".xlsx", ".xlsm"):
            from afinn_features.tables.workbook import read_workbook  # openpyxl is slow to import

            return read_workbook(path, title, header, wanted)
        if suffix in (".csv", ".tsv", ".tab", ".txt", ".data", ""):
            return read_delimited(path, header, text)
    except (UnicodeError, pa.ArrowException, zipfile.BadZipFile, OSError) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
        raise InputError(f"{path} cannot be read as a {suffix} table: {shortened(str(error), 200)}") from error
    raise InputError(f"{path} is not a table that can be read; save it as .csv, .tsv, .parquet or .xlsx")


def to_frame(sheet: Sheet, numbers: Collection[str] = (), text: Collection[str] = ()) -> pd.DataFrame:
    """Give each of a sheet's columns its type."""
    mark = cells.decimal_mark(column for name, column in sheet.columns.items() if not is_id_name(name))
    as_numbers = partial(_numbers, mark=mark, has_semicolons=sheet.has_semicolons)
    data: dict[str, Any] = {}
    doubts = {}
    for name, raw in sheet.columns.items():
        doubt = None
        if name in numbers:
            column, doubt = as_numbers(_truths_as_digits(raw))
        elif name == "image_id":  # a photo may well be called NA.jpg
            column = cells.as_text(raw, missing=[""])
        elif name in text or is_id_name(name):
            column = cells.as_text(raw)
        elif _is_numeric(raw) or _holds_numbers(raw, column := cells.as_text(raw), name):
            column, doubt = as_numbers(raw)
        if doubt is not None:
            cell = shortened(str(raw[doubt.position].as_py()).strip())
            doubts[name] = f"{sheet.place(doubt.position, name)}: {cell!r} {doubt.problem}"
            if name in numbers:
                raise InputError(f"{doubts[name]}; correct the cell or leave it blank")
        data[name] = pd.array(column, dtype=TEXT) if pa.types.is_string(column.type) else column.to_numpy()
        if pa.types.is_dictionary(raw.type) and raw.type.ordered and name not in numbers:
            order = cells.as_text(pa.chunked_array([chunk.dictionary for chunk in raw.chunks])).drop_null().unique()
            data[name] = pd.Categorical(data[name], order.to_pylist(), ordered=True)

    frame = pd.DataFrame(data, copy=False)
    frame.attrs.update(source=str(sheet.path), doubts=doubts)
    if (extraction := stored_extraction(sheet.path, sheet.path.suffix.lower() in PARQUET_SUFFIXES)) is not None:
        frame.attrs["extraction"] = extraction
    return frame


def _is_numeric(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_floating(column.type) or pa.types.is_integer(column.type))


def _holds_numbers(raw: pa.ChunkedArray, text: pa.ChunkedArray, name: str) -> bool:
    return not (pa.types.is_dictionary(raw.type) or cells.is_code(text, name)) and cells.seems_numeric(text)


def _numbers(
    raw: pa.ChunkedArray, mark: cells.DecimalMark | None, has_semicolons: bool
) -> tuple[pa.ChunkedArray, cells.Doubt | None]:
    """The column as numbers, or as text beside the reason why not."""
    if not _is_numeric(raw):
        text = cells.as_text(raw)
        raw = cells.as_numbers(text, mark, has_semicolons)
        if isinstance(raw, cells.Doubt):
            return text, raw
    if raw.type != pa.int64():
        raw = raw.cast(pa.float64(), safe=False)
        if pc.any(infinite := pc.is_inf(raw)).as_py():
            return raw, cells.Doubt(pc.index(infinite, True).as_py(), "is infinite")
    return raw, None


def _truths_as_digits(raw: pa.ChunkedArray) -> pa.ChunkedArray:
    """A model fitted in Python holds a column of True and False as numbers."""
    if _is_numeric(raw):
        return raw
    text = cells.as_text(raw)
    digit = pc.index_in(pc.utf8_lower(text), pa.array(["false", "true"]))
    return digit if digit.null_count == text.null_count else raw


def _respelled(column: "pd.Series[str]", known: Sequence[str]) -> "pd.Series[str]":
    levels = Names(map(str, known), "level", "", key=level_key)
    return column.astype(TEXT).map({cell: levels.find(cell) or cell for cell in column.dropna().unique()}).astype(TEXT)


def _read_parquet(path: Path) -> Sheet:
    from pyarrow import parquet

    metadata = parquet.read_metadata(path)
    unpacked = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    check_size(path, rows=metadata.num_rows, columns=metadata.num_columns, size=unpacked)
    schema = metadata.schema.to_arrow_schema()
    for field in schema:
        if pa.types.is_nested(field.type):
            raise InputError(f"{path}, column {field.name!r}: a cell must hold one number or text, not {field.type}")
    words = [field.name for field in schema if pa.types.is_string(field.type) or pa.types.is_large_string(field.type)]
    table = parquet.ParquetFile(path, metadata=metadata, read_dictionary=words).read()
    check_size(path, size=sum(_text_bytes(column) for column in table.columns))

    # pandas stores its row index last
    order = sorted(range(len(schema)), key=lambda index: not schema[index].name.startswith("__index_level_"))
    columns = [_plain(table.column(index), schema[index].type) for index in order]
    return make_sheet(path, [schema[index].name for index in order], columns, np.arange(table.num_rows) + 1)


def _text_bytes(column: pa.ChunkedArray) -> int:
    """The size of a dictionary column spelled out: one long text repeated is tiny in the file."""
    if not (pa.types.is_dictionary(column.type) and pa.types.is_string(column.type.value_type)):
        return 0
    return sum(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0 for chunk in column.chunks)


def _plain(column: pa.ChunkedArray, stored: pa.DataType) -> pa.ChunkedArray:
    """Numbers, truths and categories as they are; anything else, such as dates, as text."""
    if pa.types.is_decimal(stored):
        return column.cast(pa.float64())
    if _is_numeric(column) or pa.types.is_boolean(stored) or pa.types.is_dictionary(stored):
        return column
    return column.cast(pa.string())
