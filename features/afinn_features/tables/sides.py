"""Which side of a split a row is on. Only a word known to mean training is trained on; any other is held out."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.tables.cases import as_words, is_image_table
from afinn_features.tables.names import counted, listed, snake

_TRAINING = re.compile(r"(train(ing)?|val(id(ation)?)?|dev|tun(e|ing))+(data)?(set|split|cohort|sample|images)?\d*")
_TEST = re.compile(r"(^|_)(test(ing|set|data)?|hold_?out|held_?out|external)\d*(_|$)")
_MARK = re.compile(r"(is|in)_\w+|hold_?out|held_?out|test_set")  # the name of a column of yes and no
_YES_OR_NO = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_MOST_SIDES = 20
_UNMARKED = "(blank)"


@dataclass(frozen=True)
class Split:
    """Each row's side in lower case, whether it is held out, and warnings about sides that had to be assumed."""

    sides: "pd.Series[str]"
    is_test: NDArray[np.bool_]
    notes: list[str]


def means_training(name: str) -> bool:
    """'train', 'Training set', 'val'."""
    return _TRAINING.fullmatch(snake(name).replace("_", "")) is not None


def means_test(name: str) -> bool:
    """'test', 'Test set', 'hold-out', 'external validation'."""
    return _TEST.search(snake(name)) is not None


def held_out(sides: "pd.Series[str]") -> NDArray[np.bool_]:
    """True for every side but training. A blank is no side, as where only the test rows are marked."""
    return sides.isin([side for side in sides.dropna().unique() if not means_training(side)]).to_numpy()


def find_split(table: pd.DataFrame, targets: Collection[str] = (), claimed: Collection[str] = ()) -> Split | None:
    """The column named `split`, or else the first that tells training from test rows.

    A column that says neither is no split if it holds measurements, or if the user has `claimed` it for something else.
    """
    names = sorted((name for name in table.columns if name not in targets), key=lambda name: snake(name) != "split")
    for name in names:
        if (sides := _sides(table, name, name in claimed)) is not None:
            if any(means_training(side) and "train" in side for side in sides.dropna().unique()):
                sides = sides.fillna(_UNMARKED)  # where the training rows are marked, a blank is not one of them
            return Split(sides, held_out(sides), _warnings(sides))
    return None


def _sides(table: pd.DataFrame, name: str, is_claimed: bool) -> "pd.Series[str] | None":
    column, words = table[name], snake(name)
    flags = _MARK.fullmatch(words) and (means_test(words) or means_training(words[3:]))
    if not (flags or words == "split") and (column.dtype.kind in "fiu" or column[:1000].nunique() > _MOST_SIDES):
        return None
    values = as_words(column.dropna().drop_duplicates()).str.lower().tolist()
    if flags and set(values) <= _YES_OR_NO.keys():
        side = {word: "test" if is_yes == means_test(words) else "train" for word, is_yes in _YES_OR_NO.items()}
        return as_words(as_words(column).str.lower().map(side))
    has_training, has_test = any(map(means_training, values)), any(map(means_test, values))
    if words == "split":
        is_split = (
            has_training or has_test or (not is_claimed and (is_image_table(table) or len(values) <= _MOST_SIDES))
        )
    else:  # a column of vehicles has trains too
        is_split = (has_training and has_test) or ((has_training or has_test) and "split" in words.split("_"))
    return as_words(column).str.lower() if is_split else None


def _warnings(sides: "pd.Series[str]") -> list[str]:
    counts, notes = sides.value_counts(), []
    if unknown := [side for side in counts.index if not (means_training(side) or means_test(side))]:
        notes.append(
            f"Warning: {listed(map(repr, unknown))} in {sides.name!r} is not known to mean training, so it is held out "
            f"like a test split ({counted(int(counts[unknown].sum()), 'row')}); write train for the rows to learn from"
        )
    if sides.isna().any() and len(counts):
        rows = counted(int(sides.isna().sum()), "row")
        notes.append(f"No row says train in {sides.name!r}, so a blank means training ({rows})")
    return notes
