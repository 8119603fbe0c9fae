"""Columns as users hold them, to float64 matrices with a column for each input."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from pandas.api import types

from afinn_features.errors import InputError
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput
from afinn_torch.network.records import UNKNOWN_LEVEL

Floats = NDArray[np.float64]
Table = Any  # a DataFrame, or anything that numpy reads as a matrix


def on_host(values: Any) -> Any:
    """A tensor, from any device, as an array; anything else as it is."""
    if not isinstance(values, torch.Tensor):
        return values
    return (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)


def as_frame(table: Table, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """A DataFrame with text column names. A table without names takes `columns` in order, or x0, x1, ..."""
    if isinstance(table, pd.Series):
        table = table.to_frame().T
    elif hasattr(table, "to_pandas"):  # polars or Arrow
        table = table.to_pandas()
    elif not isinstance(table, pd.DataFrame):
        array = np.asarray(on_host(table), dtype=object if isinstance(table, list | tuple) else None)
        if array.ndim != 2:
            raise InputError(f"expected a table of rows and columns, got an array of shape {array.shape}")
        table = pd.DataFrame(array, columns=getattr(table, "columns", None), copy=False).infer_objects()
    names = [str(name) for name in table.columns]
    if table.columns.equals(pd.RangeIndex(len(names))):
        if columns is not None and len(columns) != len(names):
            raise InputError(f"the table has {len(names)} unnamed columns, but the model was trained on {len(columns)}")
        names = [f"x{i}" for i in range(len(names))] if columns is None else list(columns)
    frame: pd.DataFrame = table.set_axis(names, axis=1)
    if frame.columns.has_duplicates:
        raise InputError(f"the column {frame.columns[frame.columns.duplicated()][0]!r} appears more than once")
    return frame


def is_categorical(column: "pd.Series[Any]") -> bool:
    """Whether a training column holds categories. Numbers mixed with words are neither, and are refused."""
    if isinstance(column.dtype, pd.CategoricalDtype) or types.is_bool_dtype(column):
        return True
    if types.is_numeric_dtype(column) and not types.is_complex_dtype(column):
        return False
    kind = types.infer_dtype(column, skipna=True)
    if kind in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        return False
    if kind not in ("string", "boolean"):
        raise InputError(f"column {column.name!r} holds {kind} values; make it all numbers, or all text for categories")
    parsed = pd.to_numeric(distinct := pd.Series(column.dropna().unique()), errors="coerce")
    if kind == "string" and parsed.notna().sum() > max(10, 4 * parsed.isna().sum()):
        example = distinct[parsed.isna()].head(1).tolist()
        raise InputError(
            f"column {column.name!r} holds numbers as text{f', and the word {example[0]!r}' if example else ''}; "
            "convert it to numbers, or to the 'category' dtype if these are codes"
        )
    return True


def read_levels(column: "pd.Series[Any]") -> tuple[NDArray[np.intp], list[str | None]]:
    """Each cell's index into the column's distinct values, and those values as text; `None` is a missing cell."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return codes, [level_text(value) for value in distinct]


def level_text(value: Any) -> str | None:
    """A cell as the name of its level."""
    if pd.isna(value):
        return None
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    # One missing cell turns a column of whole codes into floats.
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)


def read_numbers(column: "pd.Series[Any]") -> NDArray[Any]:
    """A column's numbers, NaN where missing; a view where it already holds them."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        return column.to_numpy()
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    if (words := numbers.isna() & column.notna()).any():
        raise InputError(f"column {column.name!r} must hold numbers, but has {column[words].iloc[0]!r}")
    return numbers.to_numpy(dtype=np.float64, na_value=np.nan)


def level_codes(column: "pd.Series[Any]", levels: Sequence[str | None]) -> NDArray[np.intp]:
    """Each cell's position in `levels`, whatever its letter case, or UNKNOWN_LEVEL."""
    exact = {level: code for code, level in enumerate(levels)}
    folded = {level and level.strip().casefold(): code for level, code in exact.items()}
    codes, texts = read_levels(column)
    known = [exact.get(text, folded.get(text and text.strip().casefold(), UNKNOWN_LEVEL)) for text in texts]
    return np.array(known, dtype=np.intp)[codes]


def rank_codes(column: "pd.Series[Any]", levels: Sequence[str]) -> Floats:
    """Each cell's position in an ordered category: NaN where blank, and UNKNOWN_LEVEL for any other text."""
    return np.where(column.isna(), np.nan, level_codes(column, levels))


class Encoder:
    """Reads a model's inputs out of a table by name, and readies them for the network.

    Added rules take a blank as it is. For averaged rules, a blank number is filled and a blank level is unknown.
    """

    def __init__(self, inputs: Sequence[Input], added: bool) -> None:
        self.inputs, self.added = inputs, added
        self.limits = np.reshape([_limits(spec) for spec in inputs], (-1, 3)).T  # low, high and fill
        self._ranked = [i for i, spec in enumerate(inputs) if isinstance(spec, NumberInput) and spec.levels]

    def chunks(self, frame: pd.DataFrame, rows: int) -> Iterator[Floats]:
        """(rows, inputs) blocks of the cells as given: level codes for categories, and NaN where blank.

        A blank is a level of its own in a category whose training rows had any.
        """
        if absent := [spec.name for spec in self.inputs if spec.name not in frame.columns]:
            raise InputError(f"the table lacks columns that the rules use: {', '.join(map(repr, absent))}")
        columns = [_read(frame[spec.name], spec) for spec in self.inputs]
        for start in range(0, max(len(frame), 1), rows):
            block = np.empty((len(columns), min(rows, len(frame) - start)))
            for line, column in zip(block, columns, strict=True):
                line[:] = column[start : start + rows]
            refuse_infinity(block.T, [spec.name for spec in self.inputs], start)
            yield block.T

    def read(self, frame: pd.DataFrame) -> Floats:
        """All of `chunks` as one block."""
        return next(self.chunks(frame, max(len(frame), 1)))

    def ready(self, cells: Floats) -> Floats:
        """Cells as the rules see them. An unknown level has no place in an order, so there it counts as a blank."""
        if self._ranked:
            cells = cells.copy(order="K")
            cells[:, self._ranked] = np.where(cells[:, self._ranked] < 0, np.nan, cells[:, self._ranked])
        if self.added:
            return cells
        low, high, fill = self.limits
        clipped: Floats = np.minimum(np.maximum(cells, low), high)
        if np.isnan(clipped.sum()):
            np.copyto(clipped, fill, where=np.isnan(clipped))
        return clipped


def _read(column: "pd.Series[Any]", spec: Input) -> NDArray[Any]:
    if isinstance(spec, NumberInput):
        return rank_codes(column, spec.levels) if spec.levels else read_numbers(column)
    codes = level_codes(column, spec.levels)
    return codes if spec.blanks else np.where(column.isna(), np.nan, codes)


def _limits(spec: Input) -> tuple[float, ...]:
    if isinstance(spec, CategoryInput):
        return -np.inf, np.inf, UNKNOWN_LEVEL
    low, high = (spec.clip.low, spec.clip.high) if spec.clip else (-np.inf, np.inf)
    fill = spec.mean if spec.fill is None else spec.fill
    return low, high, min(max(fill, low), high)


def refuse_infinity(cells: Floats, names: Sequence[str], first_row: int = 0) -> None:
    """Raise for the first infinite cell, if there is one."""
    if (infinite := np.isinf(cells)).any():
        row, column = np.argwhere(infinite)[0]
        raise InputError(f"column {names[column]!r} has an infinity in data row {first_row + row + 1}")
