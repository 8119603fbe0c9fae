"""Rows that must stay on one side of every split: one lesion, one person, identical images."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.tables.cases import as_words, columns_of
from afinn_features.tables.names import PERSON, is_id_name, snake

_ENDING = r"_?(id|no|nr|num|number|code|key|name|identifier)"
_ALWAYS_GROUPS = re.compile(rf"(lesion|{PERSON}){_ENDING}|group_?(id|no|nr|number)|mrn|duplicate_of")
_GROUPS_IF_MANY = re.compile(rf"(?!pt$){PERSON}|lesion|case|(full_|last_|sur)?name")  # PT is a blood test
# Ids of where and how, which many unrelated people share
_SETTING = re.compile(
    r"(^|_)(site|cent(er|re)|hospital|clinic|ward|country|region|study|type|category|class|source|device|sex|gender)_?id$"
)
_OCCASION = re.compile(r"(^|_)(visit|session|trial|time|wave|round|day|week|month|year|repeat|view)")
_NOT_AN_ID = ("", "unknown", "none", "na", "n/a", "-")
_MANY = 10
_FEWEST_GROUPS = 5

Groups = NDArray[np.int64]


def named_group_columns(table: pd.DataFrame) -> list[str]:
    """The columns whose names say that they hold people or lesions."""
    found = [
        name
        for name in table.columns
        if _ALWAYS_GROUPS.fullmatch(snake(name))
        or (_GROUPS_IF_MANY.fullmatch(snake(name)) and _are_many_labels(table[name]))
    ]
    return [name for name in found if not any(_counts_within(table[name], table[other]) for other in found)]


def find_groups(
    table: pd.DataFrame,
    ids: "pd.Series[str]",
    requested: Sequence[str] = (),
    targets: Collection[str] = (),
    categories: Collection[str] = (),
) -> tuple[Groups, list[str], list[str]]:
    """Number the groups. Also gives the columns that formed them, and the repeated ids that did not.

    Rows that share an id, or a value in one of those columns, are joined, through other rows too. Every repeated id
    groups its rows, except one that names a setting or would leave too few groups, as visit 1, 2, 3 would. The user can
    also say that it is one of the `categories`, unless it names a person or a lesion.
    """
    taken = {*targets, *(name for name in categories if not _ALWAYS_GROUPS.fullmatch(snake(name)))}
    named = [name for name in named_group_columns(table) if name not in taken]
    columns = list(dict.fromkeys([*columns_of(table).get_all(requested), *named]))
    groups = np.arange(len(table))
    if ids.name in table.columns:
        groups = _joined(groups, ids.mask(ids == ""))
    for name in columns:  # `duplicate_of` holds the id of the row that a copy belongs with
        groups = _joined(groups, table[name].fillna(ids) if name == "duplicate_of" else _key(table[name]))

    others = [name for name in table.columns if is_id_name(name) and name not in (*columns, *taken, ids.name)]
    keys = {name: _key(table[name]) for name in others if table[name].dropna().duplicated().any()}
    passed_over = []
    for name in sorted(keys, key=lambda name: (bool(_OCCASION.search(snake(name))), -keys[name].nunique())):
        joined = _joined(groups, keys[name])
        sizes, largest_before = np.bincount(joined), np.bincount(groups).max()
        collapses = largest_before > 1 and sizes.max() > max(largest_before, len(table) / 2)
        if _SETTING.search(snake(name)) or collapses or len(sizes) < min(_FEWEST_GROUPS, len(table) / 4):
            passed_over.append(name)
        else:
            groups = joined
            columns.append(name)
    return groups, columns, passed_over


def _joined(groups: Groups, key: "pd.Series[str]") -> Groups:
    """Merge the groups in which a value of `key` recurs."""
    codes, values = pd.factorize(key)
    filled = codes >= 0
    if len(values) == filled.sum():
        return groups

    from scipy import sparse  # slow to import, and most tables have no groups

    count = int(groups.max()) + 1
    links = (np.ones(filled.sum(), dtype=bool), (groups[filled], count + codes[filled]))
    graph = sparse.coo_array(links, shape=(count + len(values),) * 2)
    return np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1][groups], dtype=np.int64)


def _are_many_labels(column: "pd.Series[str]") -> bool:
    values = column.dropna().drop_duplicates()
    return len(values) > _MANY and (column.dtype.kind != "f" or bool((values.to_numpy(dtype=float) % 1 == 0).all()))


def _counts_within(lesions: "pd.Series[str]", patients: "pd.Series[str]") -> bool:
    """Whether lesions are numbered 1, 2, 3 for each patient anew, so that equal numbers join nothing."""
    if not snake(str(lesions.name)).startswith("lesion") or patients.name in (lesions.name, "duplicate_of"):
        return False
    are_small = as_words(lesions).dropna().drop_duplicates().str.fullmatch(r"\D?\d{1,2}").all()
    return bool(are_small and patients.groupby(lesions).nunique().max() > max(2, patients.nunique() / 2))


def _key(column: "pd.Series[str]") -> "pd.Series[str]":
    """One spelling of an id that was typed or saved in several: P-01 and p01, 007 and 7.0."""
    words = as_words(column).str.lower().str.replace(r"^([a-z]*)[ _-]?0*(\d+)(\.0)?$", r"\1\2", regex=True)
    return words.mask(words.isin(_NOT_AN_ID))
