"""The rows finished so far, kept beside the table so that a killed run can carry on."""

import base64
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from afinn_features.extraction.settings import ExtractionSettings
from afinn_features.segmentation.batch import PhotoFile

_FORMAT = 2


@dataclass(frozen=True, slots=True)
class Row:
    """One image's result. `values` are float64 bytes, and `digest` is None if the photo could not be decoded."""

    status: str
    digest: str | None = None
    values: bytes = b""
    unsure: bool = False
    cut_off: bool = False
    note: str = ""


def row_key(file: PhotoFile, settings: ExtractionSettings) -> str:
    """Changes whenever the photo, its mask or the settings do."""
    facts: list[object] = [_FORMAT, settings, len(settings.feature_names)]
    for path in filter(None, (file.photo, file.mask)):
        facts.append(str(path))
        with suppress(OSError):  # reading it will give the reason
            stat = path.stat()
            facts += [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]  # a copy can keep the first two, not the last
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


class Journal:
    """An append-only file with a line of JSON for each row. A line torn by a kill or a full disk is skipped."""

    def __init__(self, table: Path) -> None:
        self.path = table.with_name(f".{table.name}.progress")

    def read(self) -> Iterator[tuple[str, Row]]:
        if not self.path.exists():
            return
        with self.path.open("rb") as lines:
            for line in lines:
                try:
                    key, status, digest, values, *remarks = json.loads(line)
                except ValueError:
                    continue
                yield key, Row(status, digest, base64.b64decode(values), *remarks)

    def add(self, key: str, row: Row) -> None:
        values = base64.b64encode(row.values).decode()
        record = [key, row.status, row.digest, values, row.unsure, row.cut_off, row.note]
        with self.path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps(record))  # the newline comes first, to close a torn line

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
