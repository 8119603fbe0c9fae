"""`afinn extract`: photos to a feature table."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from afinn_features.catalogue import FEATURE_SETS
from afinn_features.errors import InputError
from afinn_torch.cli.output_options import output_file
from afinn_torch.cli.table_options import add_label_options
from afinn_torch.cli.workers import add_worker_arguments

if TYPE_CHECKING:
    from afinn_features.extraction import ExtractionSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGES", help="a folder, searched recursively, or files")
    parser.add_argument("--out", required=True, type=Path, metavar="TABLE", help="a .parquet or .csv file to write")
    add_label_options(parser)
    outlines = parser.add_mutually_exclusive_group()
    outlines.add_argument("--masks", metavar="DIR", help="use these masks instead of finding the lesions")
    outlines.add_argument("--segmenter", metavar="classical|learned|learned-fast|FILE", help="default: classical")
    parser.add_argument("--features", choices=list(FEATURE_SETS), help="default: all")
    parser.add_argument("--like", metavar="MODEL", help="use the settings that this model was trained on")
    add_worker_arguments(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace an existing table")


def run(args: argparse.Namespace) -> None:
    from afinn_features.extraction.table import extract_table
    from afinn_features.folders import find_masks, find_photos
    from afinn_features.labels import label_photos
    from afinn_features.parallel import Workers
    from afinn_features.segmentation.batch import photo_files
    from afinn_features.tables import check_table_name

    check_table_name(args.out)
    workers = Workers(args.jobs, args.scheduler)
    settings = _settings_like(args) if args.like else _settings(args)
    found = find_photos(args.images)
    masks = find_masks(args.masks, found.photos) if args.masks else {}
    labels = label_photos(
        found.photos, args.labels or (), id_column=args.id, label_column=args.label, group_column=args.group
    )
    files = photo_files(found.photos, masks)
    with output_file(args, [*(photo.path for photo in found.photos), *masks.values()]):
        for note in (*found.notes, *labels.notes):
            print(note, flush=True)
        extraction = extract_table(files, labels, args.out, settings, args.segmenter, workers)
    print(*extraction.notes, f"Wrote {len(settings.feature_names)} features an image to {args.out}", sep="\n")


def _settings(args: argparse.Namespace) -> "ExtractionSettings":
    from afinn_features.extraction import ExtractionSettings
    from afinn_features.segmentation import load_segmenter

    segmenter = None if args.masks else load_segmenter(args.segmenter or "classical")
    return ExtractionSettings.of(args.features or "all", segmenter)


def _settings_like(args: argparse.Namespace) -> "ExtractionSettings":
    from afinn_features.extraction import GIVEN_MASKS, ExtractionSettings
    from afinn_torch import RuleBase

    record = RuleBase.load(args.like).extraction
    if record is None:
        raise InputError(f"{args.like} records no extraction settings: it was not trained on a table of afinn extract")
    settings = ExtractionSettings.from_dict(record)
    if args.masks and settings.segmenter != GIVEN_MASKS:
        raise InputError(f"{args.like} was trained on the {settings.segmenter} segmenter's outlines; drop --masks")
    if not args.masks:
        settings.load_segmenter(args.segmenter)  # refuses any but the model's own
    if args.features not in (None, "all", settings.features):
        raise InputError(f"{args.like} was trained on the feature set '{settings.features}'; drop --features")
    return replace(settings, features=args.features or settings.features)
