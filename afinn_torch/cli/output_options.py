"""Claiming a command's --out, with everything that its other options name as inputs."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from afinn_features.files import StrPath, file_and_sheet

if TYPE_CHECKING:
    from afinn_features.outputs import Contents, OutputFolder

_FOLDER_OPTIONS = ("images", "masks", "truth")
_MODEL_OPTIONS = ("model", "like")
_FILE_OPTIONS = ("table", "labels", "patients", "config", "given_rules", "plugin", "segmenter", "start")


def output_file(args: argparse.Namespace, inputs: Iterable[StrPath] = ()) -> AbstractContextManager[Path]:
    """Claim the file `args.out`. `inputs` are those that no option names, such as the photos found in a folder."""
    from afinn_features.outputs import claim_file

    return claim_file(args.out, overwrite=args.overwrite, inputs=[*named_inputs(args), *inputs])


def output_folder(
    args: argparse.Namespace, contents: "Contents", inputs: Iterable[StrPath] = (), fingerprint: str | None = None
) -> "AbstractContextManager[OutputFolder]":
    """Claim the folder `args.out`."""
    from afinn_features.outputs import claim_folder

    inputs = [*named_inputs(args), *inputs]
    return claim_folder(args.out, contents, overwrite=args.overwrite, inputs=inputs, fingerprint=fingerprint)


def named_inputs(args: argparse.Namespace) -> Iterator[Path]:
    """The files and folders that the options name."""
    for option in (*_FOLDER_OPTIONS, *_MODEL_OPTIONS, *_FILE_OPTIONS):
        value = getattr(args, option, None) or []
        for path, _ in map(file_and_sheet, value if isinstance(value, list) else [value]):
            if option in _MODEL_OPTIONS and path.is_dir():
                yield path / "rules.json"
            elif option in _FOLDER_OPTIONS or path.is_file():  # `--config paper` does not read a folder called paper
                yield path
