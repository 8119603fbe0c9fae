"""Joining label files to photos, and reporting whatever does not match."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from afinn_features.catalogue import CATALOGUE
from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.folders import FoundPhoto, name_key
from afinn_features.labels.formats import LabelColumns, LabelFile, read_label_file
from afinn_features.tables.cases import as_words
from afinn_features.tables.names import Names, counted, folded, listed, tallied
from afinn_features.tables.reading import TEXT
from afinn_features.tables.spelling import one_spelling
from afinn_features.tables.vocabulary import is_indeterminate

_STANDARD = ("diagnosis", "lesion_id", "patient_id", "split")


@dataclass(frozen=True)
class Labels:
    """A row for each photo, in order, and lines to show the user.

    The columns are `image_id`, then `diagnosis`, `lesion_id`, `patient_id` and `split` where known, then the rest.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...]


def label_photos(
    photos: Sequence[FoundPhoto],
    files: Sequence[StrPath] = (),
    *,
    id_column: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
) -> Labels:
    """Give photos the columns of their label files. Folders name the class and split where no file does."""
    sources = " and ".join(map(str, files))
    keys = {name_key(photo.path.name) for photo in photos}
    label_files = [read_label_file(path, LabelColumns(id_column, label_column, group_column), keys) for path in files]
    for requested in filter(None, (id_column, label_column, group_column)):
        if not files:
            raise InputError("--id, --label and --group name columns of a label file; give one with --labels")
        Names((name for file in label_files for name in file.sheet.columns), "column", sources).get(requested)
    if label_column:  # the column that the user named outranks a diagnosis that was recognised in the other file
        for file in label_files:
            if Names(file.sheet.columns, "column", "").find(label_column) is None:
                file.columns.rename(columns={"diagnosis": "given_diagnosis"}, inplace=True)

    ids = pd.Series([photo.id for photo in photos], dtype=TEXT)
    columns: dict[str, pd.Series[str]] = {}
    notes: list[str] = []
    for file in label_files:
        rows, file_notes = match_rows(file, photos)
        notes += [*file.notes, *file_notes]
        for name, column in file.columns.reindex(rows).reset_index(drop=True).items():
            name = _free_name(str(name))
            columns[name] = _merged(columns[name], column, ids, file) if name in columns else column
    for name in ("diagnosis", "split"):
        from_folders = pd.Series([getattr(photo, name) for photo in photos], dtype=TEXT, name=name)
        if name not in columns and from_folders.notna().any():
            columns[name] = from_folders
            notes.append(f"The {name} is taken from the folders' names")

    if "diagnosis" in columns:
        columns["diagnosis"], merged = one_spelling(columns["diagnosis"].rename("diagnosis"))
        notes += [*merged, *_diagnosis_notes(columns["diagnosis"], ids)]
    elif files:
        notes.append(f"Warning: no diagnosis was found in {sources}; name its column with --label")
    if "image_type" in columns:
        kinds = as_words(columns["image_type"])
        if (other := kinds.notna() & (kinds.str.lower() != "dermoscopic")).any():
            count = counted(int(other.sum()), "photo")
            notes.append(f"Warning: {count} not dermoscopic ({listed(kinds[other].unique())}): {listed(ids[other])}")
    ordered = {name: columns[name] for name in _STANDARD if name in columns} | columns
    return Labels(pd.DataFrame({"image_id": ids, **ordered}), tuple(notes))


def mark_identical(labels: Labels, digests: Sequence[str | None]) -> Labels:
    """Add `duplicate_of`, the id of the first photo with the same digest, if any two photos are the same."""
    ids = labels.frame["image_id"]
    same = pd.Series(pd.array(list(digests), dtype=TEXT), index=ids.index)
    first = ids.groupby(same).transform("first")
    copies = same.notna() & same.duplicated()
    if not copies.any():
        return labels
    frame = labels.frame.copy()
    place = 1 + sum(name in frame.columns for name in ("status", *_STANDARD))
    frame.insert(place, "duplicate_of", first.where(copies))
    pairs = [f"{copy} = {original}" for copy, original in zip(ids[copies], first[copies], strict=True)]
    notes = [f"Identical photos, kept and grouped together: {listed(pairs)}"]
    if "diagnosis" in frame.columns:
        disputed = frame["diagnosis"].groupby(same).transform("nunique") > 1
        if disputed.any():
            notes.append(f"Warning: identical photos with different diagnoses: {listed(ids[disputed])}")
    return Labels(frame, (*labels.notes, *notes))


def match_rows(file: LabelFile, photos: Sequence[FoundPhoto]) -> tuple[list[int], list[str]]:
    """For each photo, its row of the file or -1."""
    by_name: dict[str, list[int]] = defaultdict(list)
    for index, photo in enumerate(photos):
        by_name[name_key(photo.path.name)].append(index)
    by_number: dict[str, list[int]] = defaultdict(list)  # spreadsheets turn 007 into 7
    for key in filter(str.isdecimal, by_name):
        by_number[key.lstrip("0")] += by_name[key]

    rows = [-1] * len(photos)
    unmatched, unclear, repeated = [], [], []
    written = {name_key(cell) for cell in file.ids.dropna()}
    for row, cell in enumerate(file.ids.fillna("")):
        key = name_key(cell).rpartition("/")[2]
        candidates = by_name.get(key, [])
        if not candidates and key.isdecimal():
            candidates = [i for i in by_number[key.lstrip("0")] if name_key(photos[i].path.name) not in written]
        if len(candidates) > 1:
            candidates = [index for index in candidates if _ends_with(photos[index], cell)] or candidates
        if not candidates:
            unmatched.append(cell or f"row {file.sheet.rows[row]}")
        elif len(candidates) > 1:
            unclear.append(cell)
        elif (earlier := rows[candidates[0]]) >= 0:
            _refuse_conflict(file, earlier, row)
            repeated.append(cell)
        else:
            rows[candidates[0]] = row

    path = file.sheet.path
    if len(unmatched) == len(file.ids):
        raise InputError(
            f"no row of {path} names one of the photos: its column {file.ids.name!r} has {listed(unmatched[:3])}, "
            f"and the photos are {listed(photo.id for photo in photos[:3])}; see --id"
        )
    missing = [photo.id for photo, row in zip(photos, rows, strict=True) if row < 0]
    notes = [f"{path.name}: {counted(len(photos) - len(missing), 'photo')} matched by {file.ids.name!r}"]
    for names, noun, problem in (
        (missing, "photo", "without a row"),
        (unmatched, "row", "without a photo"),
        (repeated, "row", "with a duplicate id and the same labels"),
        (unclear, "row", "not used, since several photos have that name"),
    ):
        if names:
            notes.append(f"{path.name}: {counted(len(names), noun)} {problem}: {listed(names, 5)}")
    return rows, notes


def _ends_with(photo: FoundPhoto, cell: str) -> bool:
    ending = "/" + folded(cell).replace("\\", "/").removeprefix("./").lstrip("/")
    path = photo.path.absolute()
    return any(folded(spelling.as_posix()).endswith(ending) for spelling in (path, path.with_suffix("")))


def _refuse_conflict(file: LabelFile, first: int, second: int) -> None:
    for name in (name for name in _STANDARD if name in file.columns):
        one, other = file.columns[name].iloc[[first, second]].fillna("")
        if folded(one) != folded(other):
            raise InputError(
                f"{file.sheet.path}, rows {file.sheet.rows[first]} and {file.sheet.rows[second]}: the duplicate id "
                f"{file.ids[second]!r} has the {name} {one!r} and {other!r}; keep one row"
            )


def _merged(
    earlier: "pd.Series[str]", later: "pd.Series[str]", ids: "pd.Series[str]", file: LabelFile
) -> "pd.Series[str]":
    """A column that two files share. Each fills the other's blanks, and they must agree on the standard ones."""
    if earlier.dtype != later.dtype and TEXT in (earlier.dtype, later.dtype):
        earlier, later = as_words(earlier), as_words(later)
    if later.name in _STANDARD:
        differ = earlier.notna() & later.notna() & (earlier.str.lower() != later.str.lower())
        if differ.any():
            index = int(differ.argmax())
            raise InputError(
                f"{file.sheet.path} gives {ids[index]} the {later.name} {later[index]!r}, "
                f"and an earlier label file {earlier[index]!r}"
            )
    return earlier.fillna(later)


def _free_name(name: str) -> str:
    """A carried column must not pass for one that extraction writes."""
    return (
        f"given_{name}"
        if folded(name) in ("image_id", "status", "mask_note", "duplicate_of") or name in CATALOGUE
        else name
    )


def _diagnosis_notes(diagnosis: "pd.Series[str]", ids: "pd.Series[str]") -> list[str]:
    counts = diagnosis.value_counts()
    notes = [f"Labels: {tallied(counts.items())}"] * (len(counts) > 0)
    unusable = diagnosis.isna() | diagnosis.isin([label for label in counts.index if is_indeterminate(label)])
    if unusable.any():
        count = counted(int(unusable.sum()), "photo")
        notes.append(f"{count} with a blank or indeterminate label, left out of training: {listed(ids[unusable], 5)}")
    return notes
