"""Rows that must stay on one side of every split: one lesion, one patient, identical images."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.tables.cases import as_words, columns_of
from afinn_features.tables.names import snake

_GROUP_NAMES = frozenset(
    f"{thing}{ending}"
    for thing in ("lesion", "patient", "subject", "participant", "group")
    for ending in ("_id", "id", "_no", "_nr", "_number")
) | {"mrn", "duplicate_of"}
_NOT_AN_ID = ("unknown", "none", "na", "n/a", "-")


def group_columns(table: pd.DataFrame, requested: Sequence[str]) -> list[str]:
    """The columns that the user named, and those whose names say that they group rows."""
    found = [
        name
        for name in table.columns
        if snake(name) in _GROUP_NAMES
        or (snake(name) in ("patient", "subject", "participant") and table[name].nunique() > 10)
    ]
    found = [name for name in found if not any(_counts_within(table[name], table[other]) for other in found)]
    return list(dict.fromkeys([*columns_of(table).get_all(requested), *found]))


def join_groups(table: pd.DataFrame, columns: Sequence[str], ids: "pd.Series[str]") -> NDArray[np.int64]:
    """Number the groups. Rows that share an id, or a value in any of `columns`, are joined, through other rows too."""
    keys = [_key(table[name]) for name in columns if name != "duplicate_of"]
    if ids.name in table.columns:
        # `duplicate_of` holds the id of the row that a copy belongs with
        keys += [ids.mask(ids == "")] + ([table["duplicate_of"].fillna(ids)] if "duplicate_of" in columns else [])
    rows = np.arange(len(table))
    links = []
    for key in keys:
        codes = pd.factorize(key)[0]
        first_rows = np.zeros(codes.max() + 1, dtype=np.int64)
        filled = rows[codes >= 0]
        first_rows[codes[filled][::-1]] = filled[::-1]
        if len(first_rows) < len(filled):
            links.append(np.stack([filled, first_rows[codes[filled]]]))
    if not links:
        return rows

    from scipy import sparse  # slow to import, and most tables have no groups

    start, end = np.concatenate(links, axis=1)
    graph = sparse.coo_array((np.ones(len(start), dtype=bool), (start, end)), shape=(len(rows), len(rows)))
    return np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1], dtype=np.int64)


def _counts_within(lesions: "pd.Series[str]", patients: "pd.Series[str]") -> bool:
    """Whether lesions are numbered 1, 2, 3 for each patient anew, so that equal numbers join nothing."""
    if not snake(str(lesions.name)).startswith("lesion") or patients.name in (lesions.name, "duplicate_of"):
        return False
    are_small = as_words(lesions).dropna().drop_duplicates().str.fullmatch(r"\D?\d{1,2}").all()
    return bool(are_small and patients.groupby(lesions).nunique().max() > max(2, patients.nunique() / 2))


def _key(column: "pd.Series[str]") -> "pd.Series[str]":
    words = as_words(column).str.lower()
    return words.mask(words.isin(_NOT_AN_ID))
