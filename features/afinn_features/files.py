"""Outputs are written whole or not at all, and never over something else unasked."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from afinn_features.errors import InputError

StrPath = str | os.PathLike[str]


def refuse_existing(path: StrPath, overwrite: bool) -> None:
    """Stop before any work if `path` is a file or a folder with something in it."""
    path = Path(path)
    if not overwrite and (path.is_file() or (path.is_dir() and any(path.iterdir()))):
        raise InputError(f"{path} already exists; choose another name or pass --overwrite")


@contextmanager
def written_whole(path: StrPath) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to write to; it takes the real name only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text whole."""
    with written_whole(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")
