"""Which row is which case, and which cases could be measured."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_features.tables.names import Names, is_id_name, listed, snake
from afinn_features.tables.reading import TEXT

_ID_PREFERENCE = ("image_id", "id", "isic_id", "image_name", "image")


@dataclass(frozen=True)
class Roster:
    """A table's rows: their ids (named after the id column), and `status`, which is "ok" or why there are no values.

    `id_columns` holds `ids` and then the table's other ids, such as a patient's, to write beside each row's answer.
    """

    ids: "pd.Series[str]"
    status: "pd.Series[str]"
    id_columns: pd.DataFrame

    @property
    def measured(self) -> NDArray[np.bool_]:
        """True for the rows that may be scored."""
        return (self.status == "ok").to_numpy(dtype=bool)

    def position(self, case_id: str) -> int:
        """The position of the one row that has this id."""
        positions = np.flatnonzero((self.ids == case_id.strip()).to_numpy(dtype=bool))
        if len(positions) == 0:
            raise InputError(f"no row has {self.ids.name} {case_id!r}; the first are {listed(self.ids[:3])}")
        if len(positions) > 1:
            raise InputError(f"{len(positions)} rows have {self.ids.name} {case_id!r}; name a unique column with --id")
        return int(positions[0])


def find_cases(table: pd.DataFrame, id_column: str | None = None) -> Roster:
    """Take ids from `id_column`, else from the column that names the cases, else count rows from 1."""
    name = _id_column(table) if id_column is None else columns_of(table).get(id_column)
    if name is None:
        numbers = pa.array(np.arange(1, len(table) + 1)).cast(pa.string())  # far faster than pandas' own conversion
        ids = pd.Series(pd.array(numbers, dtype=TEXT), index=table.index, name="row")
    else:
        ids = as_words(table[name]).fillna("")

    if is_image_table(table) and (status_column := columns_of(table).find("status")) is not None:
        status = as_words(table[status_column]).fillna("no status")
        status = status.mask(status.str.lower() == "ok", "ok")
    else:
        status = pd.Series("ok", index=table.index, dtype=TEXT)
    others = [as_words(table[other]) for other in table.columns if other != ids.name and _identifies(other)]
    return Roster(ids, status.rename("status"), pd.concat([ids, *others], axis=1))


def columns_of(table: pd.DataFrame) -> Names:
    """The table's columns, for looking up a name that the user typed."""
    return Names(table.columns, "column", table.attrs.get("source", "the table"))


def is_image_table(table: pd.DataFrame) -> bool:
    """Whether `status` and `diagnosis` have the meaning that `afinn extract` gives them."""
    return columns_of(table).find("image_id") is not None


def as_words(column: "pd.Series[str] | pd.Series[float]") -> "pd.Series[str]":
    """Any column as text, with 1.0 as "1"."""
    if column.dtype.kind == "f":
        return column.map({value: f"{value:.15g}" for value in column.dropna().unique()}).astype(TEXT)
    return column.astype(TEXT)


def _id_column(table: pd.DataFrame) -> str | None:
    names = [name for name in table.columns if _identifies(name)]
    for preferred in _ID_PREFERENCE:
        if matches := [name for name in names if snake(name) == preferred]:
            return matches[0]
    return next((name for name in names if _names_each_row(table, name)), None)


def _identifies(name: str) -> bool:
    return is_id_name(name) and name != "duplicate_of"


def _names_each_row(table: pd.DataFrame, name: str) -> bool:
    """A row that is blank throughout needs no id."""
    blank = table[name].isna()
    return table[name].dropna().is_unique and not (blank.any() and table[blank].notna().any(axis=None))
