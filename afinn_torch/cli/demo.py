"""`afinn demo`: a real table, then drawn lesions through the whole image pipeline."""

import argparse
import shlex
import shutil
from pathlib import Path

from afinn_features.errors import InputError
from afinn_features.files import refuse_existing, write_text, written_whole

LESIONS = 60
_MARKER = "README.txt"
_ABOUT = "Made by `afinn demo`. The lesions here are drawn by a program, not photographed.\n"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("afinn-demo"), metavar="DIR", help="default: afinn-demo")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier demo")


def run(args: argparse.Namespace) -> None:
    from PIL import Image

    from afinn_features.drawn import draw_lesion, write_drawn_lesions

    out: Path = args.out
    refuse_existing(out, args.overwrite)
    table, drawn = out / "breast-cancer", out / "drawn"
    if (out / _MARKER).is_file() and (out / _MARKER).read_text(encoding="utf-8") == _ABOUT:
        for earlier in (table, drawn):
            shutil.rmtree(earlier, ignore_errors=True)
    elif out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} holds something other than a demo; choose another --out")
    write_text(out / _MARKER, _ABOUT)

    print("1. Rules from a real table: 569 breast biopsies.")
    _afinn("train", "--out", table)

    print(f"\n2. The image pipeline, on {LESIONS} DRAWN lesions. They show the steps, and say nothing about real skin.")
    write_drawn_lesions(drawn, LESIONS)
    images, features, model = drawn / "images", drawn / "features.parquet", drawn / "run"
    _afinn("segment", images, "--truth", drawn / "masks", "--out", drawn / "outlines")
    _afinn("extract", images, "--labels", drawn / "labels.csv", "--features", "clinical", "--out", features)
    _afinn("train", features, "--target", "diagnosis", "--positive", "melanoma", "--out", model)

    print("\n3. Screening a new drawn lesion with those rules.")
    with written_whole(photo := drawn / "new-drawn-lesion.png") as partial:
        Image.fromarray(draw_lesion(LESIONS + 1, melanoma=True).pixels).save(partial)
    _afinn("screen", photo, "--model", model, "--out", drawn / "screening")
    print(f"\nOpen {table / 'report.html'} and {drawn / 'screening' / f'{photo.stem}.html'}.")


def _afinn(*words: object) -> None:
    """Show a command as a user would type it, then run it."""
    from afinn_torch.cli import main

    argv = [str(word) for word in words]
    print(f"\n$ afinn {shlex.join(argv)}", flush=True)
    if code := main(argv):
        raise SystemExit(code)
