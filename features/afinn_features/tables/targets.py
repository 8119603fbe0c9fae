"""From a column of labels to classes: which are positive, which negative, and which are left out."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from afinn_features.errors import InputError
from afinn_features.tables.cases import as_words, columns_of
from afinn_features.tables.cells import is_number
from afinn_features.tables.names import Names, counted, folded, listed
from afinn_features.tables.reading import TEXT
from afinn_features.tables.roles import ColumnRoles, Task
from afinn_features.tables.spelling import one_spelling
from afinn_features.tables.vocabulary import ARCHIVE_MELANOMAS, DIAGNOSIS_CODES, MAYBE_MELANOMAS, is_indeterminate

Label = str | int

REST = "other"  # the class of several negative labels
_MAX_CLASSES = 200
_FEW_WHOLE_NUMBERS = 20
_USUAL_POSITIVES = ("melanoma", "mel", "malignant", "positive", "yes", "true", "1")
_NEGATION = re.compile(r"\b(non|not|no|without)\b")


@dataclass(frozen=True)
class Target:
    """What each row of a table is to predict. `reasons` says why a row has no value, and is NaN for the others."""

    values: "pd.Series[str] | pd.DataFrame"
    labels: "pd.Series[str]"
    reasons: "pd.Series[str]"
    task: Task
    positive: str | None
    notes: list[str]


def read_target(table: pd.DataFrame, names: Sequence[str], roles: ColumnRoles) -> Target:
    """Read the target columns as classes or as quantities."""
    task = roles.task or ("regression" if len(names) > 1 else _likely_task(table[names[0]], roles))
    if task == "classification":
        if len(names) > 1:
            raise InputError(f"classification takes one target column, not {listed(names)}")
        return _classes(table[names[0]], roles)

    if roles.classes or roles.positive:
        raise InputError("--classes and --positive do not apply to regression")
    for name in names:
        if name in table.attrs.get("doubts", {}):
            raise InputError(f"{table.attrs['doubts'][name]}; correct the cell or leave it blank")
        if table[name].dtype.kind not in "fiu":
            raise InputError(f"{columns_of(table).owner}: column {name!r} holds text, and regression needs numbers")
    values = table[list(names)].astype(float)
    blank: pd.Series[str] = pd.Series(None, index=table.index, dtype=TEXT)
    notes = [f"Target: {listed(names)} (regression{'' if roles.task or len(names) > 1 else '; see --task'})"]
    reasons = blank.mask(values.isna().any(axis=1), "blank target")
    return Target(values if len(names) > 1 else values[names[0]], blank, reasons, task, None, notes)


def _likely_task(column: "pd.Series[float]", roles: ColumnRoles) -> Task:
    if roles.classes or roles.positive:
        return "classification"
    counts = column.value_counts()
    if column.dtype.kind not in "fiu":
        has_stray_word = column.name in column.attrs.get("doubts", {})
        return "regression" if has_stray_word and len(counts) > _FEW_WHOLE_NUMBERS else "classification"
    values = counts.index.to_numpy(dtype=float)
    if len(values) <= 2:
        return "classification"
    if (values != np.round(values)).any() or len(values) > counts.sum() / 2:
        return "regression"
    are_codes = values.min() in (0, 1) and np.ptp(values) + 1 == len(values) <= 100 and counts.min() >= 5
    return "classification" if len(values) <= _FEW_WHOLE_NUMBERS or are_codes else "regression"


def _classes(column: "pd.Series[str]", roles: ColumnRoles) -> Target:
    typed = {piece.strip() for request in (*roles.classes, *roles.positive) for piece in request.split(",")}
    labels, notes = one_spelling(as_words(column), apart=typed)
    counts = labels.value_counts().sort_index()
    owner = f"column {column.name!r} of {column.attrs.get('source', 'the table')}"
    offered = Names(counts.index, "label", owner, key=label_key)
    positives = _meant(offered, roles.positive)
    positive_labels = [label for meant in positives.values() for label in meant]
    chosen = {label: name for name, meant in _meant(offered, roles.classes).items() for label in meant}
    usable = chosen or {label: label for label in counts.index if not is_indeterminate(label)}
    class_of = {label: name for label, name in usable.items() if label not in positive_labels}
    names = sorted(set(class_of.values()))

    doubt = column.attrs.get("doubts", {}).get(column.name)
    if doubt and not typed and not roles.task and not all(map(is_number, names)):
        raise InputError(f"{doubt}; correct the cell, or pass --task classification if it is a class")
    positive = None
    if positives:
        if not chosen:
            _refuse_near_matches(owner, positives, names)
        positive = _joint_name(list(positives))
        if len(names) > 1:
            class_of = dict.fromkeys(class_of, f"not {REST}" if positive == REST else REST)
        class_of |= dict.fromkeys(positive_labels, positive)
    elif len(names) == 2:
        sizes = counts.groupby(class_of.get).sum()
        ones = [name for name in names if label_key(name) == "1"]
        positive = (
            evident_positive(names) or next(iter(ones), None) or min(reversed(names), key=lambda name: sizes[name])
        )
    if len(class_of) > _MAX_CLASSES and not positives:
        raise InputError(f"{owner} has {len(class_of):,} labels, where the limit is {_MAX_CLASSES} classes")

    why = {
        label: "indeterminate label" if is_indeterminate(label) else "class not asked for"
        for label in counts.index
        if label not in class_of
    }
    notes.append(f"Target: {column.name} (classification{'; see --positive' if positive and not positives else ''})")
    for label, count in zip(counts.index, counts, strict=True):
        side = "" if positive is None else ", positive" if class_of.get(label) == positive else ", negative"
        renamed = f" (as {class_of[label]!r})" if class_of.get(label, label) != label else ""
        notes.append(f"  {label}: {counted(count, 'row')}{', left out' if label in why else side}{renamed}")
    reasons = labels.map(why).astype(TEXT).mask(labels.isna(), "blank label")
    return Target(labels.map(class_of).astype(TEXT), labels, reasons, "classification", positive, notes)


def evident_positive(names: Sequence[str]) -> str | None:
    """Of two classes, the one that its name shows to be the positive one, if either does."""
    keys = {label_key(name) for name in names}
    words = [word for word in _USUAL_POSITIVES if word != "1" or keys & {"0", "-1"}]  # of 1 and 2, either may be ill
    return next((name for word in words for name in names if label_key(name) == word), None)


def label_key(label: str) -> str:
    """'1.0', '01' and '+1' mean the label 1, and 'mel' means melanoma."""
    key = re.sub(r"^\+?(-?)0*(\d+)(\.0+)?$", r"\1\2", folded(label))
    return DIAGNOSIS_CODES.get(key, key)


def labels_present(column: "pd.Series[str]", names: Iterable[str]) -> list[str]:
    """Those of a model's class names that some row of the column has."""
    keys = {label_key(label) for label in as_words(column).dropna().unique()}
    keys |= {"melanoma"} if keys & ARCHIVE_MELANOMAS else set()
    return [name for name in names if label_key(name) in keys]


def _meant(offered: Names, requests: Sequence[str]) -> dict[str, list[str]]:
    """For each class asked for, the labels that belong to it."""
    meant = {}
    for request in offered.split(requests):
        kinds = [label for label in offered.names if folded(label) in ARCHIVE_MELANOMAS]
        if folded(request) == "melanoma" and kinds:
            label = offered.find(request)
            meant[label or "melanoma"] = [label, *kinds] if label else kinds
        else:
            label = offered.get(request)
            meant[label] = [label]
    return meant


def _joint_name(names: Sequence[str]) -> str:
    """'melanoma' for melanoma and nodular melanoma; otherwise all the names."""
    shortest = min(names, key=len)
    return shortest if all(_is_kind_of(name, shortest) for name in names) else " or ".join(names)


def _is_kind_of(label: str, name: str) -> bool:
    words, core = (" ".join(re.findall(r"[^\W_]+", folded(text))) for text in (label, name))
    negated = _NEGATION.search(words) and not _NEGATION.search(core)
    return label == name or (len(core) > 2 and re.search(rf"\b{core}s?\b", words) is not None and not negated)


def _refuse_near_matches(owner: str, positives: dict[str, list[str]], negatives: Sequence[str]) -> None:
    """Counting 'Nodular Melanoma' or 'melanomma' as benign is never what was meant."""

    def is_near(label: str, name: str) -> bool:
        first, second = label_key(label), label_key(name)
        is_typo = (
            second.isalpha()
            and len(second) >= 6
            and first[:2] == second[:2]
            and difflib.SequenceMatcher(None, first, second).ratio() >= 0.85
        )
        return is_typo or _is_kind_of(first, second) or (second == "melanoma" and first in MAYBE_MELANOMAS)

    near = [label for label in negatives if any(is_near(label, name) for name in positives)]
    if near and len(negatives) > 1:
        raise InputError(
            f"{owner}: {listed(map(repr, near))} would count as negative, yet resembles "
            f"{listed(map(repr, positives))}. Add it to --positive, or list the classes to use in --classes"
        )
