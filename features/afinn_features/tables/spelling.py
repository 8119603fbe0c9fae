"""One spelling for labels that were typed in several."""

import re
from collections.abc import Collection

import pandas as pd

from afinn_features.tables.names import folded, listed
from afinn_features.tables.reading import TEXT

_GENOTYPE = re.compile(r"(?:([a-z])\1)+")  # AA, Aa and aa are three things


def one_spelling(column: "pd.Series[str]", apart: Collection[str] = ()) -> tuple["pd.Series[str]", list[str]]:
    """Merge values that differ only in case, spacing or a full stop, unless two are in `apart`. Notes say which."""
    counts = column.value_counts()
    families: dict[str, list[str]] = {}
    for value in counts.index:
        families.setdefault(re.sub(r"(?<=\d)\.0+$|(?<=\w)\.$", "", folded(value)), []).append(value)

    chosen, notes = {}, []
    for key, spellings in families.items():
        if len(spellings) == 1 or _GENOTYPE.fullmatch(key) or sum(value in apart for value in spellings) > 1:
            continue
        has_majority = counts[spellings[0]] > counts[spellings].sum() / 2
        best = spellings[0] if has_majority else key if key in spellings else min(spellings, key=_oddness)
        others = [value for value in spellings if value != best]
        chosen.update(dict.fromkeys(others, best))
        notes.append(f"Read as {best!r} in {column.name}: {listed(map(repr, others))}")
    if chosen:
        column = column.map({value: chosen.get(value, value) for value in counts.index}).astype(TEXT)
    return column, notes


def _oddness(spelling: str) -> tuple[bool, int, str]:
    return spelling.isupper(), len(spelling.encode()), spelling
