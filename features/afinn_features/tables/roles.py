"""The user's say about columns, and which columns are inputs."""

import fnmatch
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from afinn_features.catalogue import CATALOGUE
from afinn_features.errors import InputError
from afinn_features.tables.cases import as_words, columns_of, is_image_table
from afinn_features.tables.names import counted, folded, is_id_name, listed, shortened, snake
from afinn_features.tables.ordered import in_order, stated_orders
from afinn_features.tables.spelling import one_spelling

Task = Literal["classification", "regression"]

_FEW_LEVELS = 20
_MANY_FEATURES = 20  # more catalogue names than another table would share by chance
_COUNTER_NAMES = frozenset({"index", "level_0", "row", "no", "nr", "num", "number", "case", "sample", "record", ""})


@dataclass(frozen=True)
class ColumnRoles:
    """What the user said about a table. Each item may be a comma-separated list, as typed on the command line."""

    target: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    id: str | None = None
    group: tuple[str, ...] = ()
    task: Task | None = None
    ordered: tuple[str, ...] = ()  # each as in "grade=low<medium<high"


def choose_inputs(table: pd.DataFrame, roles: ColumnRoles, taken: Collection[str]) -> tuple[pd.DataFrame, list[str]]:
    """The input columns, and notes on them. `taken` are the columns that serve as target, id, group or split."""
    reserved = ("status", "diagnosis") if is_image_table(table) else ()
    orders = stated_orders(table, roles.ordered)
    categories = [*matching_columns(table, roles.categories, ()), *orders]
    are_ids = {name for name in table.columns if is_id_name(name)} - set(named_columns(table, roles.categories))
    barred = {name for name in table.columns if name in taken or name in are_ids or folded(name) in reserved}
    excluded = set(matching_columns(table, roles.exclude, ()))
    if roles.inputs:
        names = matching_columns(table, roles.inputs, barred)
        if refused := [name for name in names if name in barred]:
            raise InputError(f"{listed(refused)} cannot be an input: targets, ids, groups, status and split never are")
    else:
        names = _catalogue_features(table) or list(table.columns)
        names = [name for name in names if name not in barred and (name in categories or not _names_rows(table[name]))]
    names = [name for name in names if name not in excluded]
    if not names:
        raise InputError(f"{columns_of(table).owner} has no column left to use as an input")

    inputs = table[names]
    inputs.attrs = {}
    doubts = table.attrs.get("doubts", {})
    words = [
        name for name, dtype in zip(names, inputs.dtypes, strict=True) if name in categories or dtype.kind not in "fiu"
    ]
    for name in names:
        if name in doubts and name not in categories:
            raise InputError(
                f"{doubts[name]}; correct the cell or leave it blank, or name the column in --categories or --exclude"
            )
    notes = [f"Inputs ({len(names)}): {listed(names, 40)}"]
    for name in words:
        if name in orders:
            inputs[name] = in_order(inputs[name], orders[name])
            continue
        levels, merged = one_spelling(as_words(inputs[name]))
        inputs[name] = levels.astype("category")
        notes += merged
    if words:
        sizes = [f"{name} ({counted(inputs[name].nunique(), 'level')})" for name in words]
        notes.append(f"Categories: {listed(sizes)}")
    notes += [f"Ordered: {name}, {shortened(' < '.join(orders[name]), 100)}" for name in words if name in orders]
    if unused := [name for name in table.columns if name not in inputs.columns and name not in taken]:
        notes.append(f"Not inputs: {listed(unused, 20)}")
    return inputs, notes


def named_columns(table: pd.DataFrame, requests: Sequence[str]) -> list[str]:
    """The columns that are named in full, rather than by a wildcard."""
    columns = columns_of(table)
    return [name for request in columns.split(requests) if (name := columns.find(request))]


def _catalogue_features(table: pd.DataFrame) -> list[str]:
    """The measured features of a table that `afinn extract` wrote, whether or not its settings came along."""
    features = [name for name in table.columns if name in CATALOGUE]
    is_extracted = "extraction" in table.attrs or (is_image_table(table) and "status" in table.columns)
    return features if is_extracted or len(features) >= _MANY_FEATURES else []


def matching_columns(table: pd.DataFrame, requests: Sequence[str], barred: Collection[str]) -> list[str]:
    """Column names from names, wildcards and the word `features`. Only a name given in full can be a barred one."""
    columns = columns_of(table)
    names = []
    for request in columns.split(requests):
        matches = []
        if columns.find(request) is None:
            matches = _catalogue_features(table) if request == "features" else fnmatch.filter(columns.names, request)
        names += [name for name in matches if name not in barred] or [columns.get(request)]
    return list(dict.fromkeys(names))


def _names_rows(column: "pd.Series[str]") -> bool:
    """Whether a column tells rows apart and no more: names, dates, free text or a running number."""
    if column.dtype.kind in "iu":
        return snake(str(column.name)) in _COUNTER_NAMES and column.is_unique
    if column.dtype.kind == "f" or column.name in column.attrs.get("doubts", {}):
        return False
    levels, filled = column.nunique(), column.count()
    return bool(levels == filled > 5 or levels > max(_FEW_LEVELS, filled / 3))
