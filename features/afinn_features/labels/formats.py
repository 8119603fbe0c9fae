"""Reading one label file: ISIC 2016 to 2020, HAM10000, the ISIC Archive, PH2, or a clinic's own sheet."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

import pandas as pd

from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.folders import name_key
from afinn_features.tables.cases import as_words, columns_of
from afinn_features.tables.groups import named_group_columns
from afinn_features.tables.names import counted, folded, listed, snake
from afinn_features.tables.reading import TEXT, read_sheet, to_frame
from afinn_features.tables.sheet import Header, Rows, Sheet, find_header
from afinn_features.tables.vocabulary import ARCHIVE_MELANOMAS, DIAGNOSIS_CODES, is_indeterminate

_ID_NAMES = ("image_id", "isic_id", "image_name", "image", "filename", "file_name", "file", "photo", "name", "id")
_LABEL_NAMES = ("diagnosis", "dx", "label", "class", "benign_malignant", "target")
_PH2_CLASSES = {"common_nevus": "nevus", "atypical_nevus": "nevus", "melanoma": "melanoma"}
_CLASS_COLUMNS = (
    DIAGNOSIS_CODES | {name: name for name in (*DIAGNOSIS_CODES.values(), "seborrheic_keratosis")} | _PH2_CLASSES
)
_MARKS = {"1": True, "x": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_ISIC_ID = re.compile(r"isic_\d{7}")


@dataclass(frozen=True)
class LabelColumns:
    """The columns that the user named. With two files, each need only be in one."""

    id: str | None = None
    label: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class LabelFile:
    """A label file's rows: the photo that each names, and its other columns under the feature table's names."""

    sheet: Sheet
    ids: "pd.Series[str]"
    columns: pd.DataFrame
    notes: list[str]


def read_label_file(path: StrPath, named: LabelColumns, photo_keys: Collection[str]) -> LabelFile:
    """Read a label file. `photo_keys` are the photos' names, by which the id column is known."""
    wanted = [name for name in (named.id, named.label, named.group) if name]
    sheet = read_sheet(path, lambda rows: _header(rows, wanted, photo_keys), [*wanted, *_ID_NAMES], text=wanted)
    words = to_frame(sheet, text=sheet.columns)
    columns = columns_of(words)
    by_snake = {snake(name): name for name in reversed(words.columns)}
    id_column = (named.id and columns.find(named.id)) or _id_column(words, photo_keys)
    label_column = named.label and columns.find(named.label)
    group_column = named.group and columns.find(named.group)

    # Age is a number even where some are "unknown", as in ISIC 2017
    known = {name: sheet.columns[name] for name in words.columns if name not in (id_column, group_column)}
    carried = to_frame(replace(sheet, columns=known)) if known else pd.DataFrame(index=words.index)
    for name in carried.attrs.get("doubts", {}):
        numbers = pd.to_numeric(carried[name], errors="coerce")
        if (numbers.notna() | carried[name].isna() | (as_words(carried[name]).str.lower() == "unknown")).all():
            carried[name] = numbers
    carried.attrs = {}

    notes: list[str] = []
    diagnosis, used = (
        (_spelled_out(words[label_column], notes), []) if label_column else _diagnosis(sheet, words, by_snake, notes)
    )
    standard: dict[str, pd.Series[str]] = {
        name: words[by_snake[name]] for name in ("lesion_id", "patient_id", "split") if name in by_snake
    }
    carried = carried.drop(columns=[*used, *(column.name for column in standard.values())], errors="ignore")
    if diagnosis is not None:
        standard["diagnosis"] = diagnosis
        carried = carried.rename(
            columns={name: f"given_{name}" for name in carried.columns if folded(name) == "diagnosis"}
        )
    if group_column and snake(group_column) not in standard:
        carried[group_column] = words[group_column]
        if not named_group_columns(words[[group_column]]):
            standard["group_id" if "patient_id" in standard else "patient_id"] = words[group_column]
    return LabelFile(sheet, words[id_column], pd.concat([pd.DataFrame(standard, words.index), carried], axis=1), notes)


def _header(rows: Rows, wanted: Collection[str], photo_keys: Collection[str]) -> Header:
    """The row that names the id column, however much stands above it; ISIC 2016 has no header at all."""
    names = {*_ID_NAMES[:7], *map(snake, wanted)}
    for index, row in enumerate(rows):
        filled = [cell for cell in row if cell.strip()]
        if len(filled) < 2:
            continue
        if names & set(map(snake, filled)) and not any(cell.strip().endswith(":") for cell in filled):
            if snake(filled[0]) == "image_name":  # PH2, whose legend runs on beside the table
                return Header([cell if cell.strip() else f"column_{n + 1}" for n, cell in enumerate(row)], index + 1)
            return Header(row, index + 1)
        photo = next(
            (cell for cell in filled if _ISIC_ID.fullmatch(name_key(cell)) or name_key(cell) in photo_keys), ""
        )
        if photo:
            if find_header(rows).skipped != index + 1:
                break
            made = [
                f"column_{n + 1}" if len(filled) > 2 else "unnamed_label" * bool(cell.strip())
                for n, cell in enumerate(row)
            ]
            made[row.index(photo)] = "image_id"
            return Header(made, index)
    return find_header(rows)


def _id_column(words: pd.DataFrame, photo_keys: Collection[str]) -> str:
    """The column with a usual name for it or, failing that, the only one in which photos are named."""

    def names_photos(name: str) -> bool:
        return any(name_key(cell).rpartition("/")[2] in photo_keys for cell in words[name].dropna())

    usual = [name for preferred in _ID_NAMES for name in words.columns if snake(name) == preferred]
    if match := next(filter(names_photos, usual), None):
        return match
    matching = [name for name in words.columns if names_photos(name)]
    if len(matching) == 1 or (usual and not matching):
        return (matching or usual)[0]
    raise InputError(
        f"{words.attrs['source']}: say with --id which column names the photos; it has {listed(words.columns, 20)}"
    )


def _diagnosis(
    sheet: Sheet, words: pd.DataFrame, by_snake: dict[str, str], notes: list[str]
) -> tuple["pd.Series[str] | None", list[str]]:
    """Each row's diagnosis, and the columns that it replaces. A file of metadata has none."""
    if "unnamed_label" in by_snake:
        labels = words["unnamed_label"].str.replace(r"\.0$", "", regex=True)
        if words["image_id"].str.lower().str.match(_ISIC_ID.pattern).all() and labels.dropna().isin(["0", "1"]).all():
            notes.append("Read as ISIC 2016: 0 is benign and 1 is malignant")
            labels = labels.replace({"0": "benign", "1": "malignant"})
        return _spelled_out(labels, notes), ["unnamed_label"]
    levels = [by_snake[name] for name in ("diagnosis_1", "diagnosis_2", "diagnosis_3") if name in by_snake]
    if levels and "isic_id" in by_snake:
        return _from_archive(words[levels], notes), []

    name = next((by_snake[name] for name in _LABEL_NAMES if name in by_snake), None)
    classes = {
        column: _CLASS_COLUMNS[snake(column)]
        for column in words.columns
        if snake(column) in _CLASS_COLUMNS and _marks(words[column]).notna().mean() > 0.5
    }
    if len(classes) > 1 and (name is None or snake(name) != "diagnosis"):
        kept = [column for column in classes if snake(column) in ("common_nevus", "atypical_nevus")]
        return _from_marks(sheet, words, classes, notes), [column for column in classes if column not in kept]
    if name is None:
        return None, []

    labels = _spelled_out(words[name], notes)
    if snake(name) != "benign_malignant" and "benign_malignant" in by_snake:
        verdict = words[by_snake["benign_malignant"]].str.lower()
        unnamed = (labels.isna() | (labels.str.lower() == "unknown")) & (verdict == "benign")
        if unnamed.any():
            notes.append(
                f"Read as benign: {counted(int(unnamed.sum()), 'row')} marked benign with an unknown diagnosis"
            )
        labels = labels.mask(unnamed, "benign").mask(verdict.str.startswith("indeterminate"), "indeterminate")
    if snake(name) != "diagnosis":
        notes.append(f"The diagnosis is taken from column {name!r} (see --label)")
    return labels, [name] * (snake(name) == "diagnosis")


def _spelled_out(labels: "pd.Series[str]", notes: list[str]) -> "pd.Series[str]":
    """HAM10000's codes as words. A column with codes of its own stays as it is."""
    codes = {label: folded(label).removesuffix(".") for label in labels.dropna().unique()}
    used = sorted(DIAGNOSIS_CODES.keys() & codes.values())
    if "mel" not in used and "nv" not in used and len(used) < max(len(set(codes.values())), 1):
        return labels
    notes.append(f"Codes: {', '.join(f'{code} is {DIAGNOSIS_CODES[code]}' for code in used)}")
    return labels.map({label: DIAGNOSIS_CODES.get(code, label) for label, code in codes.items()}).astype(TEXT)


def _marks(column: "pd.Series[str]") -> "pd.Series[bool]":
    """True for a 1 or an X, False for a 0 or a blank, and NaN for anything else."""
    return column.fillna("0").str.lower().str.replace(r"[.,]0+$", "", regex=True).map(_MARKS)


def _from_marks(sheet: Sheet, words: pd.DataFrame, classes: dict[str, str], notes: list[str]) -> "pd.Series[str]":
    """The class from a column for each, with a 1 or an X in one of them."""
    marks = pd.DataFrame({name: _marks(words[name]) for name in classes})
    for name in classes:
        if (unclear := marks[name].isna()).any():
            position = int(unclear.argmax())
            raise InputError(f"{sheet.place(position, name)}: {words[name][position]!r} is not 0, 1 or X")
    marks = marks.astype(bool)
    if (several := marks.sum(axis=1) > 1).any():
        position = int(several.argmax())
        marked = [name for name in classes if marks[name][position]]
        raise InputError(f"{sheet.path}, row {sheet.rows[position]}: more than one class is marked ({listed(marked)})")

    labels = marks.idxmax(axis=1).map(classes).astype(TEXT).where(marks.any(axis=1))
    notes.append(f"Class columns: {', '.join(f'{name} is {label}' for name, label in classes.items())}")
    if set(map(snake, classes)) == {"melanoma", "seborrheic_keratosis"}:
        notes.append("Read as ISIC 2017: a row of zeros is a nevus")
        labels = labels.mask(labels.isna() & words[list(classes)].notna().all(axis=1), "nevus")
    return labels


def _from_archive(levels: pd.DataFrame, notes: list[str]) -> "pd.Series[str]":
    """The ISIC Archive's diagnosis, from its three broadest levels."""

    def diagnosis(path: tuple[str, ...]) -> str | None:
        names = [folded(name) for name in path if name]
        if not names:
            return None
        if names[0].startswith("indeterminate"):
            return "indeterminate"
        if ARCHIVE_MELANOMAS.intersection(names):
            return "melanoma"
        # "Malignant" alone, or a collision with something malignant, may or may not be a melanoma: it is no negative
        is_open = (names == ["malignant"] and levels.shape[1] > 1) or any(map(is_indeterminate, names))
        return "indeterminate malignancy" if is_open else snake(names[-1])

    paths = list(levels.fillna("").itertuples(index=False, name=None))
    meanings = {path: diagnosis(path) for path in set(paths)}
    for path, count in sorted(Counter(paths).items()):
        if any(path):
            notes.append(f"{next(filter(None, reversed(path)))!r} is {meanings[path]}: {counted(count, 'row')}")
    return pd.Series(pd.array([meanings[path] for path in paths], dtype=TEXT))
