"""A folder of photos to a feature table, in parallel and resumably."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from afinn_features.arrays import Floats
from afinn_features.extraction.journal import Journal, Row, row_key
from afinn_features.extraction.rows import measure_files
from afinn_features.extraction.settings import GIVEN_MASKS, ExtractionSettings
from afinn_features.files import StrPath
from afinn_features.labels import Labels, mark_identical
from afinn_features.parallel import ALL_CORES, Workers, map_batches
from afinn_features.segmentation.batch import CRASHED, PhotoFile, SegmenterName
from afinn_features.segmentation.notes import outcome_notes
from afinn_features.tables import write_table
from afinn_features.tables.names import listed


@dataclass(frozen=True)
class Extraction:
    """The table as written, and what the user should be told about it."""

    table: pd.DataFrame
    notes: tuple[str, ...]


def extract_table(
    files: Sequence[PhotoFile],
    labels: Labels,
    out: StrPath,
    settings: ExtractionSettings,
    segmenter: str | None = None,
    workers: Workers = ALL_CORES,
) -> Extraction:
    """Measure `files`, whose rows are `labels.frame`, and write the table to `out`.

    Rows that an interrupted run finished are reused if their files and the settings are unchanged. `segmenter` is
    needed only to say where a weights file is.
    """
    name = None
    if settings.segmenter != GIVEN_MASKS:
        name = SegmenterName.of(segmenter or settings.segmenter, settings.load_segmenter(segmenter))
    keys = [row_key(file, settings) for file in files]
    results = _Results(keys, len(settings.feature_names))
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    journal = Journal(Path(out))
    for key, row in journal.read():
        results.put(key, row)
    resumed = len(results.rows)

    waiting = {key: file for key, file in zip(keys, files, strict=True) if key not in results.rows}
    measure = partial(measure_files, segmenter=name, names=settings.feature_names)
    rows = map_batches(measure, list(waiting.values()), workers, "Measuring", on_crash=lambda _: Row(CRASHED))
    for key, row in zip(waiting, rows, strict=True):
        results.put(key, row)
        if row.digest:  # a crash or an unreadable file may be the machine's fault, so the next run tries it again
            journal.add(key, row)

    ordered = [results.rows[key] for key in keys]
    marked = mark_identical(labels, [row.digest for row in ordered])
    features = pd.DataFrame(results.values, columns=list(settings.feature_names), copy=False)
    table = pd.concat([marked.frame.drop(columns=features.columns, errors="ignore"), features], axis=1)
    table.insert(1, "status", [row.status for row in ordered])
    noted = [image_id for image_id, row in zip(table["image_id"], ordered, strict=True) if row.note]
    if noted:
        table.insert(2, "mask_note", [row.note or None for row in ordered])
    table.attrs["extraction"] = settings.to_dict()
    write_table(table, out)
    journal.remove()

    notes = [f"Resumed: {resumed} images were already done."] if resumed else []
    notes += marked.notes[len(labels.notes) :]
    notes += outcome_notes(dict(zip(table["image_id"], ordered, strict=True)), "Measured")
    if noted:
        notes.append(f"  {len(noted)} with a note on the mask, in the column 'mask_note': {listed(noted, 3)}")
    return Extraction(table, tuple(notes))


class _Results:
    """Values go straight into the table's array, so that they are never held twice."""

    def __init__(self, keys: Sequence[str], features: int) -> None:
        self._positions: Mapping[str, int] = {key: position for position, key in enumerate(keys)}
        self.values: Floats = np.full((len(keys), features), np.nan, order="F")
        self.rows: dict[str, Row] = {}

    def put(self, key: str, row: Row) -> None:
        if key in self._positions:
            self.rows[key] = replace(row, values=b"")
            if row.values:
                self.values[self._positions[key]] = np.frombuffer(row.values)
