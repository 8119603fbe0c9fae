"""Categories whose levels have an order."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from afinn_features.errors import InputError
from afinn_features.tables.cases import as_words, columns_of
from afinn_features.tables.names import Names, level_key, listed


def stated_orders(table: pd.DataFrame, requests: Sequence[str]) -> dict[str, list[str]]:
    """The levels from low to high, for each `grade=low<medium<high` and each column that is ordered already."""
    orders = {
        str(name): list(as_words(pd.Series(dtype.categories)))
        for name, dtype in table.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
    }
    for request in requests:
        name, _, chain = request.partition("=")
        levels = [level.strip() for level in re.findall(r"(\s*<?[^<]+)(?:<|$)", chain)]  # a level may be "<100"
        if len(levels) < 2 or len(set(map(level_key, levels))) < len(levels) or "" in levels:
            raise InputError(f"an order is written as COLUMN=low<medium<high, each level once, not {request!r}")
        orders[columns_of(table).get(name.strip())] = levels
    return orders


def in_order(column: "pd.Series[str]", levels: Sequence[str]) -> "pd.Series[Any]":
    """The column as an ordered Categorical of `levels`, which must hold all its values."""
    known, words = Names(levels, "level", "", key=level_key), as_words(column)
    meant = {value: known.find(value) for value in words.dropna().unique()}
    if absent := [value for value, level in meant.items() if level is None]:
        raise InputError(f"column {column.name!r} has {listed(map(repr, absent))}, which its order leaves out")
    return pd.Series(pd.Categorical(words.map(meant), list(levels), ordered=True), column.index)
