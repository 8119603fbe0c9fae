"""A table with its roles settled: the inputs, target, ids and groups that training and evaluation take."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.tables.cases import Roster, columns_of, find_cases, is_image_table
from afinn_features.tables.groups import find_groups
from afinn_features.tables.leakage import find_leakage
from afinn_features.tables.names import Names, counted, listed, tallied
from afinn_features.tables.reading import read_sheet, to_frame
from afinn_features.tables.roles import ColumnRoles, Task, choose_inputs, named_columns
from afinn_features.tables.sides import find_split, held_out
from afinn_features.tables.targets import Label, read_target


@dataclass(frozen=True)
class Cohort:
    """The usable rows of `table`. The index of `inputs`, `target`, `ids` and `split` is each row's position there.

    `inputs` holds numbers and categories. `target` holds labels, or floats for regression (a frame for
    several targets). Rows with equal `groups` must stay together. `left_out` has every other row's id, label,
    reason, whether it is `positive` and whether it `is_test`. `notes` are lines to show the user.
    """

    inputs: pd.DataFrame
    target: "pd.Series[Any] | pd.DataFrame"
    task: Task
    classes: tuple[Label | float, ...]  # in order, and kept by `take`, whose rows may lack one; empty for regression
    positive: Label | float | None
    ids: "pd.Series[str]"
    groups: NDArray[np.int64]
    split: "pd.Series[str] | None"
    test_groups: NDArray[np.int64]
    table: pd.DataFrame
    cases: Roster  # of the whole table
    left_out: pd.DataFrame
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def extraction(self) -> dict[str, Any] | None:
        """The settings that the table was extracted with, if it says."""
        return self.table.attrs.get("extraction")

    @property
    def is_test(self) -> NDArray[np.bool_]:
        """True for the rows of the table's own test split."""
        return np.zeros(len(self), dtype=bool) if self.split is None else held_out(self.split)

    @property
    def truth(self) -> NDArray[Any]:
        """Each row's position in `classes`, or (rows, targets) numbers."""
        target = pd.DataFrame(self.target)
        return pd.Index(self.classes).get_indexer(pd.Index(target.iloc[:, 0])) if self.classes else target.to_numpy()

    def without_table(self) -> "Cohort":
        """Without what it holds of the whole table, so that no other row can be read from it."""
        roster = Roster(self.cases.ids[:0], self.cases.status[:0], self.cases.id_columns[:0])
        return replace(self, table=self.table[:0], cases=roster, left_out=self.left_out[:0])

    def take(self, rows: NDArray[Any]) -> "Cohort":
        """The rows at these positions, or under this mask."""
        return replace(
            self,
            inputs=self.inputs.iloc[rows],
            target=self.target.iloc[rows],
            ids=self.ids.iloc[rows],
            groups=self.groups[rows],
            split=None if self.split is None else self.split.iloc[rows],
        )

    def training_part(self) -> "Cohort":
        """The rows that may be learned from: none of the test split, and none in a group with one of those."""
        is_barred = np.isin(self.groups, self.test_groups)
        part, notes = self, []
        if is_barred.any():
            part = self.take(~is_barred)
            linked = int((is_barred & ~self.is_test).sum())
            also = f", and {counted(linked, 'row')} in the same groups" if linked else ""
            notes.append(f"Held out: {counted(int(self.is_test.sum()), 'row')} of the test split{also}")

        source = columns_of(self.table).owner
        if len(part) < 2:
            warnings = [note for note in self.notes if note.startswith(("Warning", "Grouped"))]
            raise InputError(
                f"{source} has {counted(len(part), 'row')} to learn from. " + ". ".join([*notes, *warnings])
            )
        if self.task == "classification":
            counts = part.target.value_counts().sort_index()
            if len(counts) < 2:
                raise InputError(f"{source} has a single class to learn from, {counts.index[0]!r}; it takes two")
            notes.append(f"Rows to learn from: {tallied(counts.items())}")
        else:
            notes.append(f"Rows to learn from: {len(part):,}")
        notes += find_leakage(part.inputs, part.target, self.task == "classification")
        return replace(part, classes=_classes(part.target, self.task), notes=(*self.notes, *notes))


def load_cohort(path: StrPath, roles: ColumnRoles) -> Cohort:
    """Read a table and settle its roles."""
    words = [*roles.categories, *roles.group, *filter(None, [roles.id])]
    words += [order.partition("=")[0].strip() for order in roles.ordered]
    sheet = read_sheet(path, wanted=roles.target, text=[piece for word in words for piece in (word, *word.split(","))])
    columns = Names(sheet.columns, "column", str(sheet.path))
    return make_cohort(to_frame(sheet, text={columns.find(word) or word for word in columns.split(words)}), roles)


def make_cohort(table: pd.DataFrame, roles: ColumnRoles) -> Cohort:
    """Settle the roles of a table that is in memory."""
    table = table.reset_index(drop=True)
    columns = columns_of(table)
    targets = columns.get_all(roles.target or ["diagnosis"] * is_image_table(table))
    if not targets:
        raise InputError(f"name the column to predict with --target; {columns.owner} has {listed(columns.names, 30)}")
    cases = find_cases(table, roles.id)
    claimed = named_columns(table, [*roles.inputs, *roles.categories, *roles.exclude])
    sides = find_split(table, targets, claimed)
    split = sides.sides if sides else None
    categories = named_columns(table, roles.categories)
    groups, grouping, ungrouped = find_groups(table, cases.ids, roles.group, targets, categories)
    target = read_target(table, targets, roles)
    taken = {*targets, *grouping, *([] if split is None else [str(split.name)])}
    if roles.id is not None:
        taken.add(str(cases.ids.name))
    inputs, notes = choose_inputs(table, roles, taken)
    notes += [*target.notes, *(sides.notes if sides else ())]

    reasons = target.reasons.mask(target.reasons.isna() & ~cases.measured, "not measured: " + cases.status)
    kept = reasons.isna().to_numpy()
    is_test = sides.is_test if sides else np.zeros(len(table), dtype=bool)
    is_positive = target.positive is not None and target.values == target.positive
    left_out = pd.DataFrame(
        {"id": cases.ids, "label": target.labels, "reason": reasons, "positive": is_positive, "is_test": is_test}
    )[~kept]
    notes += _left_out_notes(left_out)
    if not kept.any():
        raise InputError(f"{columns.owner} has no usable row. " + "; ".join(_left_out_notes(left_out)))

    notes += _group_notes(groups, kept, grouping, cases.ids, split)
    if ungrouped:
        notes.append(f"Not grouped by {listed(ungrouped)}, which unrelated rows share (see --group)")
    values: pd.Series[Any] | pd.DataFrame = target.values[kept]
    values.attrs = {}
    positive: Label | None = target.positive
    if isinstance(values, pd.Series) and target.task == "classification" and _are_whole_numbers(values):
        values, positive = values.astype("int64"), None if positive is None else int(positive)
    return Cohort(
        inputs=inputs if kept.all() else inputs[kept],
        target=values,
        task=target.task,
        classes=_classes(values, target.task),
        positive=positive,
        ids=cases.ids[kept],
        groups=groups[kept],
        split=None if split is None else split[kept],
        test_groups=np.unique(groups[is_test]),
        table=table,
        cases=cases,
        left_out=left_out,
        notes=tuple(notes),
    )


def _classes(target: "pd.Series[Any] | pd.DataFrame", task: Task) -> tuple[Label, ...]:
    return tuple(sorted(pd.DataFrame(target).iloc[:, 0].unique().tolist())) if task == "classification" else ()


def _are_whole_numbers(labels: "pd.Series[str]") -> bool:
    return bool(labels.drop_duplicates().str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all())


def _left_out_notes(left_out: pd.DataFrame) -> list[str]:
    notes = []
    for reason, rows in left_out.groupby("reason"):
        by_label = tallied(rows["label"].value_counts().items(), 8)
        notes.append(f"Left out, {reason}: {counted(len(rows), 'row')}{f' ({by_label})' if by_label else ''}")
    return notes if len(notes) <= 12 else [*notes[:12], f"Left out in all: {counted(len(left_out), 'row')}"]


def _group_notes(
    groups: NDArray[np.int64],
    kept: NDArray[np.bool_],
    columns: list[str],
    ids: "pd.Series[str]",
    split: "pd.Series[str] | None",
) -> list[str]:
    count, rows = int(np.count_nonzero(np.bincount(groups[kept]))), int(kept.sum())
    causes = ["identical images" if name == "duplicate_of" else name for name in columns]
    if ids.name not in columns and count < rows and ids[ids != ""].duplicated().any():
        causes.append(f"repeated {ids.name}")
    if not causes:
        return ["Nothing was grouped: each row counts as its own patient (see --group)"]
    notes = [f"Grouped by {listed(causes)}: {counted(rows, 'row')} in {counted(count, 'group')}"]
    if split is not None:
        crossing = (split.groupby(groups).transform("nunique") > 1).to_numpy()
        if crossing.any():
            number = counted(len(np.unique(groups[crossing])), "group")
            notes.append(f"Warning: {number} on both sides of {split.name!r}, with the rows {listed(ids[crossing])}")
    return notes
