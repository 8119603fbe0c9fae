"""`afinn screen`: photos to a risk, a decision and a page of grounds."""

import argparse
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from afinn_features.errors import InputError
from afinn_torch.cli.config_options import add_plugin_option
from afinn_torch.cli.output_options import output_folder
from afinn_torch.cli.workers import add_worker_arguments

if TYPE_CHECKING:
    from afinn_torch.screening import Screener

_LISTED_PHOTOS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGES", help="a folder, searched recursively, or files")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="gets results.csv and <id>.html")
    parser.add_argument("--masks", metavar="DIR", help="use these masks in place of the automatic outlines")
    parser.add_argument("--patients", metavar="TABLE", help="a table with image_id and age, which refines the risks")
    parser.add_argument(
        "--id", metavar="COLUMN", help="the column of --patients that names the photos, if it is unclear"
    )
    add_screener_options(parser)
    add_worker_arguments(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier screening")


def add_screener_options(parser: argparse.ArgumentParser) -> None:
    """--model, and what a model of your own may need."""
    parser.add_argument("--model", metavar="MODEL", help="a rules.json or run folder (default: the shipped model)")
    parser.add_argument("--segmenter", metavar="FILE", help="the weights, if MODEL was trained with your own segmenter")
    parser.add_argument(
        "--close-ups",
        action="store_true",
        help="accept photos taken without a dermoscope, if MODEL was trained on them",
    )
    add_plugin_option(parser)


def screener_from_args(args: argparse.Namespace) -> "Screener":
    from afinn_torch.membership.plugins import load_plugins
    from afinn_torch.screening import Screener

    load_plugins(args.plugin)
    return Screener(args.model, segmenter=args.segmenter, close_ups=args.close_ups)


def run(args: argparse.Namespace) -> None:
    from afinn_features.folders import find_masks, find_photos
    from afinn_features.parallel import Workers
    from afinn_features.segmentation.batch import photo_files

    workers = Workers(args.jobs, args.scheduler)
    found = find_photos(args.images)
    masks = find_masks(args.masks, found.photos) if args.masks else {}
    if args.masks and not masks:
        raise InputError(f"{args.masks} holds no mask named like a photo, such as {found.photos[0].id}_mask.png")

    from afinn_features.segmentation.notes import outcome_notes
    from afinn_torch.rules.page import one_line
    from afinn_torch.screening import Decision
    from afinn_torch.screening.folder import RESULTS, Task, fingerprint, folder_contents, screen_folder
    from afinn_torch.screening.patients import read_ages

    screener = screener_from_args(args)
    if screener.needs_masks and not masks:
        raise InputError("the model was trained on given masks, so it needs them here too: pass --masks DIR")
    if args.patients and screener.model.age_input is None:
        raise InputError("this model does not use the age, so --patients would change nothing; leave it out")
    ages, notes = read_ages(args.patients, found.photos, args.id) if args.patients else ([None] * len(found.photos), [])
    for note in (*found.notes, *notes):
        print(note, flush=True)
    tasks = list(map(Task, (photo.id for photo in found.photos), photo_files(found.photos, masks), ages))
    inputs = [*(photo.path for photo in found.photos), *masks.values()]
    with output_folder(args, folder_contents(tasks, args.out), inputs, fingerprint(tasks, screener)) as folder:
        rows, resumed = screen_folder(tasks, screener, folder, workers, args.plugin)

    if resumed:
        print(f"Resumed: {resumed} images were already done.")
    if len(rows) <= _LISTED_PHOTOS:
        for row in rows:
            print(f"{one_line(row.image_id)}: {one_line(row.summary)}")
    print(*outcome_notes({row.image_id: row for row in rows}, "Assessed"), sep="\n")
    if masks and (automatic := sum(row.outline == "automatic" for row in rows)):
        print(f"  {automatic} without a mask, and so outlined automatically")
    counts = Counter(row.decision for row in rows)
    print(
        f"Decisions: {', '.join(f'{counts[kind]} {kind}' for kind in Decision if counts[kind])}. None is a diagnosis."
    )
    print(f"Wrote {RESULTS} and a page for each photo to {args.out}")
