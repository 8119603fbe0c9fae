"""`afinn demo`: a real table, then drawn lesions through the whole image pipeline."""

import argparse
import shlex
from functools import partial
from pathlib import Path

from afinn_features.errors import InputError
from afinn_features.files import write_text
from afinn_torch.cli.output_options import output_folder

LESIONS = 60
_MARKER = "README.txt"
_ABOUT = "Made by `afinn demo`. The lesions here are drawn by a program, not photographed.\n"
_NEW_PHOTO = "new-drawn-lesion.png"
_DRAWINGS = ("images/drawn_*", "masks/drawn_*", "labels.csv", _NEW_PHOTO)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("afinn-demo"), metavar="DIR", help="default: afinn-demo")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier demo")


def run(args: argparse.Namespace) -> None:
    from afinn_features.outputs import Contents

    out: Path = args.out
    table, drawn = out / "breast-cancer", out / "drawn"
    if out.is_dir() and any(out.glob("[!.]*")) and not (out / _MARKER).is_file():
        raise InputError(f"{out} holds something other than a demo; choose another --out")
    drawings = [path.relative_to(out).as_posix() for pattern in _DRAWINGS for path in drawn.glob(pattern)]
    with output_folder(args, Contents("a demo", [_MARKER], (_MARKER, _ABOUT), drawings)) as folder:
        _draw(folder.work / drawn.name)
        write_text(folder.work / _MARKER, _ABOUT)
    afinn = partial(_afinn, overwrite=args.overwrite)

    print("1. Rules from a real table: 569 breast biopsies.")
    afinn("train", "--out", table)

    print(f"\n2. The image pipeline, on {LESIONS} DRAWN lesions. They show the steps, and say nothing about real skin.")
    images, features, model = drawn / "images", drawn / "features.parquet", drawn / "run"
    afinn("segment", images, "--truth", drawn / "masks", "--out", drawn / "outlines")
    afinn("extract", images, "--labels", drawn / "labels.csv", "--features", "clinical", "--out", features)
    afinn("train", features, "--target", "diagnosis", "--positive", "melanoma", "--out", model)

    print("\n3. Screening a new drawn lesion with those rules.")
    photo = drawn / _NEW_PHOTO
    afinn("screen", photo, "--model", model, "--out", drawn / "screening")
    print(f"\nOpen {table / 'report.html'} and {drawn / 'screening' / f'{photo.stem}.html'}.")


def _draw(folder: Path) -> None:
    from PIL import Image

    from afinn_features.drawn import draw_lesion, write_drawn_lesions

    write_drawn_lesions(folder, LESIONS)
    Image.fromarray(draw_lesion(LESIONS + 1, melanoma=True).pixels).save(folder / _NEW_PHOTO)


def _afinn(*words: object, overwrite: bool) -> None:
    """Show a command as a user would type it, then run it."""
    from afinn_torch.cli import main

    argv = [str(word) for word in words] + ["--overwrite"] * overwrite
    print(f"\n$ afinn {shlex.join(argv)}", flush=True)
    if code := main(argv):
        raise SystemExit(code)
