"""The extraction settings that travel with a feature table: in Parquet's metadata, or in a file beside any other."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from afinn_features.errors import InputError

FORMAT_VERSION = 1
PARQUET_KEY = b"afinn.extraction"
_MAX_RECORD_BYTES = 2**20


def sidecar(path: Path) -> Path:
    """Where the settings of a table that is not Parquet are kept."""
    return path.with_name(f"{path.name}.extraction.json")


def extraction_record(extraction: Mapping[str, Any]) -> str:
    """The settings as they are stored."""
    return json.dumps({"format_version": FORMAT_VERSION, "extraction": extraction}, indent=2) + "\n"


def stored_extraction(path: Path, is_parquet: bool) -> dict[str, Any] | None:
    """The settings that a table was written with, if it has any."""
    if is_parquet:
        from pyarrow import parquet

        source, stored = path, (parquet.read_schema(path).metadata or {}).get(PARQUET_KEY)
    elif (source := sidecar(path)).is_file():
        with source.open("rb") as file:
            stored = file.read(_MAX_RECORD_BYTES)
    else:
        stored = None
    if stored is None:
        return None
    try:
        record = json.loads(stored)
        version, extraction = record["format_version"], dict(record["extraction"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{source}: the record of extraction settings is damaged; extract the table again") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{source} records its settings in format {version}; upgrade afinn-torch to read it")
    return extraction


def refuse_other_extraction(table: pd.DataFrame, extraction: Mapping[str, Any] | None) -> None:
    """Refuse a table that was measured in another way than a model's training table.

    The choice of feature set may differ, since it changes no feature's value.
    """
    found = table.attrs.get("extraction") or {}
    conflicts = [
        f"{key} is {found[key]!r} here and {value!r} for the model"
        for key, value in json.loads(json.dumps(dict(extraction or {}))).items()
        if key != "features" and key in found and found[key] != value
    ]
    if conflicts:
        raise InputError(
            f"{table.attrs.get('source', 'the table')} was extracted with other settings than the model's: "
            f"{'; '.join(conflicts)}. Extract it again with --like MODEL"
        )
