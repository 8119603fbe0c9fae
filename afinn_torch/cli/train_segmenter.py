"""afinn train-segmenter: fit the learned segmenter to photos and their masks."""

import argparse
from pathlib import Path

from afinn_features.segmentation.learned.recipe import LOSSES, SegmenterRecipe
from afinn_torch.cli.output_options import output_file
from afinn_torch.cli.table_options import add_label_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGES", help="a folder, searched recursively, or files")
    parser.add_argument("--masks", required=True, metavar="DIR", help="the folder of true outlines")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the weights to write (safetensors)")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    add_label_options(parser)
    options = parser.add_argument_group("training")

    def add(flag: str, default: float | str, summary: str, choices: tuple[str, ...] | None = None) -> None:
        options.add_argument(
            flag, type=type(default), default=default, choices=choices, help=f"{summary} (default: %(default)s)"
        )

    add("--loss", SegmenterRecipe.loss, "what joins Dice after the warm-up; dice is Dice alone", LOSSES)
    add("--epochs", SegmenterRecipe.epochs, "passes over the photos")
    add("--size", SegmenterRecipe.size, "the side in pixels at which the network sees a photo")
    add("--batch-size", SegmenterRecipe.batch_size, "photos a step")
    add("--learning-rate", SegmenterRecipe.learning_rate, "the encoder's peak rate")
    add("--seed", SegmenterRecipe.seed, "for the decoder's first weights and the augmentation")
    add("--hold-out", 0.05, "the share of lesions kept out of training, to score after each epoch")
    add("--accelerator", "auto", "where to train", ("auto", "cpu", "gpu"))
    options.add_argument("--start", metavar="learned|FILE", help="fine-tune these weights rather than ImageNet's")


def run(args: argparse.Namespace) -> None:
    recipe = SegmenterRecipe(args.loss, args.epochs, args.size, args.batch_size, args.learning_rate, args.seed)

    from afinn_features.folders import find_masks, find_photos
    from afinn_features.labels import label_photos
    from afinn_features.segmentation.learned.dataset import read_dataset
    from afinn_features.segmentation.learned.weights import SHIPPED, SHIPPED_LONGER

    found = find_photos(args.images)
    labels = label_photos(
        found.photos, args.labels, id_column=args.id, label_column=args.label, group_column=args.group
    )
    start = SHIPPED if args.start == "learned" else args.start and Path(args.start)
    masks = find_masks(args.masks, found.photos)
    with output_file(args, [SHIPPED, SHIPPED_LONGER, *(photo.path for photo in found.photos), *masks.values()]):
        dataset = read_dataset(found.photos, args.masks, labels, args.hold_out)
        print(*found.notes, *labels.notes, *dataset.notes, sep="\n", flush=True)

        from afinn_features.segmentation.learned.run import train_segmenter

        logs = train_segmenter(dataset, recipe, start, args.out, args.accelerator)
    print(f"Wrote {args.out}; use it with --segmenter {args.out}\nCurves: tensorboard --logdir {logs}")
