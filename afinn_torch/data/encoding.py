"""Columns as users hold them, to float64 matrices with a column for each input."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from afinn_features.errors import InputError
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput

Floats = NDArray[np.float64]
Table = Any  # a DataFrame, or anything that numpy reads as a matrix
UNKNOWN_LEVEL = -1


def as_frame(table: Table, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """A DataFrame with text column names. A table without names takes `columns` in order, or x0, x1, ..."""
    if isinstance(table, pd.Series):
        table = table.to_frame().T
    elif not isinstance(table, pd.DataFrame):
        array = np.asarray(table)
        if array.ndim != 2:
            raise InputError(f"expected a table of rows and columns, got an array of shape {array.shape}")
        table = pd.DataFrame(array, columns=getattr(table, "columns", None), copy=False)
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
    return codes, [_level_text(value) for value in distinct]


def _level_text(value: Any) -> str | None:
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


class Encoder:
    """Reads a model's inputs out of a table by name, and readies them for the network."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self.inputs = inputs
        limits = [_limits(spec) for spec in inputs]
        self._low, self._high, self._fill, self._usual_low, self._usual_high = np.reshape(limits, (-1, 5)).T

    def chunks(self, frame: pd.DataFrame, rows: int) -> Iterator[Floats]:
        """(rows, inputs) blocks of the cells as given: NaN where missing, level codes for categories."""
        if absent := [spec.name for spec in self.inputs if spec.name not in frame.columns]:
            raise InputError(f"the table lacks columns that the rules use: {', '.join(map(repr, absent))}")
        columns = [
            level_codes(frame[spec.name], spec.levels)
            if isinstance(spec, CategoryInput)
            else read_numbers(frame[spec.name])
            for spec in self.inputs
        ]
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
        """Cells as the rules see them: filled where missing, and clipped."""
        clipped: Floats = np.minimum(np.maximum(cells, self._low), self._high)
        if np.isnan(clipped.sum()):
            np.copyto(clipped, self._fill, where=np.isnan(clipped))
        return clipped

    def outside(self, cells: Floats) -> NDArray[np.bool_]:
        """Which cells lie far outside the training data, or hold a level that training never saw."""
        return np.asarray((cells < self._usual_low) | (cells > self._usual_high))


def _limits(spec: Input) -> tuple[float, ...]:
    if isinstance(spec, NumberInput):
        low, high = (spec.clip.low, spec.clip.high) if spec.clip else (-np.inf, np.inf)
        return low, high, min(max(spec.fill, low), high), spec.usual.low, spec.usual.high
    return -np.inf, np.inf, UNKNOWN_LEVEL, 0, np.inf


def refuse_infinity(cells: Floats, names: Sequence[str], first_row: int = 0) -> None:
    """Raise for the first infinite cell, if there is one."""
    if (infinite := np.isinf(cells)).any():
        row, column = np.argwhere(infinite)[0]
        raise InputError(f"column {names[column]!r} has an infinity in data row {first_row + row + 1}")
