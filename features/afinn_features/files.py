"""Naming a file, and writing it whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]
PARTIAL = ".partial-"


def file_and_sheet(path: StrPath) -> tuple[Path, str | None]:
    """`book.xlsx#Visits` names a workbook's sheet."""
    path = Path(path)
    if path.exists() or "#" not in path.name[1:]:
        return path, None
    name, _, title = path.name.rpartition("#")
    return path.with_name(name), title


@contextmanager
def written_whole(path: StrPath) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to write to; it takes the real name only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text whole."""
    with written_whole(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")
