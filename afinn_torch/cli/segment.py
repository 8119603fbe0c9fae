"""`afinn segment`: photos to lesion masks."""

import argparse
from pathlib import Path

from afinn_features.errors import InputError
from afinn_torch.cli.output_options import output_folder
from afinn_torch.cli.workers import add_worker_arguments

_TABLE = "outlines.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGES", help="a folder, searched recursively, or files")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="gets <id>_segmentation.png and outlines.csv"
    )
    parser.add_argument(
        "--segmenter", default="classical", metavar="classical|learned|learned-fast|FILE", help="default: classical"
    )
    parser.add_argument("--truth", type=Path, metavar="MASKS", help="score the outlines against this folder of masks")
    parser.add_argument(
        "--overlays",
        action="store_true",
        help="also draw each outline, and a contact sheet with the least certain first",
    )
    add_worker_arguments(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier outlines")


def run(args: argparse.Namespace) -> None:
    from afinn_features.folders import find_masks, find_photos
    from afinn_features.outputs import Contents
    from afinn_features.parallel import Workers
    from afinn_features.segmentation import load_segmenter
    from afinn_features.segmentation.batch import SegmenterName, photo_files
    from afinn_features.segmentation.folder import segment_folder, written_names
    from afinn_features.segmentation.notes import outcome_notes
    from afinn_features.segmentation.report import outline_table, score_notes
    from afinn_features.tables import write_table

    workers = Workers(args.jobs, args.scheduler)
    found = find_photos(args.images)
    truth = find_masks(args.truth, found.photos) if args.truth else {}
    if args.truth and not truth:
        raise InputError(
            f"{args.truth} holds no mask named like a photo, such as {found.photos[0].id}_segmentation.png"
        )
    segmenter = SegmenterName.of(args.segmenter, load_segmenter(args.segmenter))
    for note in found.notes:
        print(note, flush=True)

    files = dict(zip((photo.id for photo in found.photos), photo_files(found.photos, truth), strict=True))
    names = [*written_names(files, args.overlays), _TABLE]
    contents = Contents("a set of outlines", names, (_TABLE, "image_id,status,confidence,"))
    with output_folder(args, contents, [*(photo.path for photo in found.photos), *truth.values()]) as folder:
        results = segment_folder(files, segmenter, folder.work, args.overlays, workers)
        write_table(outline_table(results), folder.work / _TABLE)
    print(*outcome_notes(results, "Outlined"), *(score_notes(results) if truth else ()), sep="\n")
    print(f"Wrote the masks{', overlays' if args.overlays else ''} and {_TABLE} to {args.out}")
