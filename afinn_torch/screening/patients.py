"""Reading the patients' ages, and joining them to the photos."""

from collections.abc import Sequence

import pandas as pd

from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.folders import FoundPhoto, name_key
from afinn_features.labels.formats import LabelColumns, read_label_file
from afinn_features.labels.joining import match_rows
from afinn_features.tables.cells import MISSING, as_text
from afinn_features.tables.names import listed
from afinn_features.tables.reading import to_frame
from afinn_features.tables.sheet import Sheet
from afinn_torch.screening.models import OLDEST, is_age


def read_ages(
    path: StrPath, photos: Sequence[FoundPhoto], id_column: str | None = None
) -> tuple[list[float | None], list[str]]:
    """Each photo's age, None where the table has no row or a blank, and lines to show the user."""
    file = read_label_file(path, LabelColumns(id_column), {name_key(photo.path.name) for photo in photos})
    sheet = file.sheet
    name = next(filter(is_age, sheet.columns), None)
    if name is None:
        raise InputError(f"{path} has no column called age; it has {listed(sheet.columns)}")
    cells = as_text(sheet.columns[name], (*MISSING, "unknown", "Unknown", "UNKNOWN"))
    ages = to_frame(Sheet(sheet.path, {name: cells}, sheet.rows), numbers=[name])[name].astype(float)
    if (wrong := ages.notna() & ~ages.between(0, OLDEST)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{path}, row {sheet.rows[row]}: the age {ages[row]:g} is not a number of years from 0 to {OLDEST}; "
            "correct it, or leave it blank"
        )
    by_photo = ages.groupby(file.ids.map(name_key, na_action="ignore"))
    if (disputed := by_photo.transform("nunique") > 1).any():
        raise InputError(f"{path} gives several ages for {listed(file.ids[disputed].unique())}; keep one row for each")
    rows, notes = match_rows(file, photos)
    found = by_photo.transform("first").reindex(rows)
    return [None if pd.isna(age) else float(age) for age in found], notes
