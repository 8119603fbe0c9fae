"""Score a segmenter against ISIC 2017's expert masks, beside Otsu's threshold. A refusal counts as Jaccard 0.

AFINN_DATA=... python benchmarks/outlines.py [--segmenter classical|learned|FILE] [--test]
"""

import argparse
import os
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from afinn_features.images import Photo, read_mask, read_photo
from afinn_features.morphology import best_region, dilate, fill_holes
from afinn_features.parallel import map_batches
from afinn_features.segmentation import Outline, load_segmenter
from afinn_features.segmentation.metrics import FAILURE_BELOW, agreement

DATA = Path(os.environ["AFINN_DATA"])


def otsu(photo):
    """The baseline: the most central dark region of the blue channel."""
    blue = cv2.GaussianBlur(photo.pixels[..., 2], (0, 0), 2)
    dark = cv2.threshold(blue, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1].view(bool)
    rows, columns = np.indices(blue.shape) / np.reshape(blue.shape, (2, 1, 1)) - 0.5
    return dilate(fill_holes(best_region(dark, np.exp(-20 * (rows**2 + columns**2)))), 3)


def score(ids, choice):
    photos = [read_photo(DATA / "isic2017" / "images" / f"{name}.jpg") for name in ids]
    rows = []
    for name, photo, outline in zip(ids, photos, load_segmenter(choice).outline(photos), strict=True):
        truth = read_mask(DATA / "isic2017" / "masks" / f"{name}_segmentation.png")
        found = isinstance(outline, Outline)
        scores = agreement(outline.mask if found else np.zeros_like(truth), truth)
        rows.append({**vars(scores), "otsu": agreement(otsu(photo), truth).jaccard, "unsure": found and outline.unsure})
    return rows


def skin_crops():
    """Corners of UDA-1's photos, a third as wide and high, that lie clear of the expert's outline."""
    for path in sorted((DATA / "uda1" / "masks").iterdir()):
        mask = read_mask(path)
        height, width = (side // 3 for side in mask.shape)
        if not mask[: height + 40, : width + 40].any():
            pixels = cv2.imread(DATA / "uda1" / "images" / f"{path.stem.removesuffix('_segmentation')}.jpg")
            yield Photo.from_array(np.ascontiguousarray(pixels[:height, :width, ::-1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--segmenter", default="classical")
    parser.add_argument("--test", action="store_true", help="also score the test split; choose nothing by it")
    args = parser.parse_args()
    table = pd.read_csv(DATA / "isic2017" / "labels.csv")
    table = table[(table.split != "test") | args.test].reset_index()
    scores = map_batches(partial(score, choice=args.segmenter), table.image_id.tolist(), batch_size=64)
    table = table.join(pd.DataFrame(scores))

    print("| split | images | Jaccard | Dice | HD95, px | failures | refused | unsure | Otsu's Jaccard |")
    print("|---" * 9 + "|")
    tuning = table[table.split != "test"]
    for name, part in [("train + validation", tuning), *table.groupby("split", sort=False)]:
        print(
            f"| {name} | {len(part):,} | {part.jaccard.mean():.3f} | {part.dice.mean():.3f} | {part.hd95.mean():.1f} "
            f"| {(part.jaccard < FAILURE_BELOW).mean():.1%} | {part['empty'].sum()} | {part.unsure.mean():.1%} "
            f"| {part.otsu.mean():.3f} |"
        )
    flagged = tuning.unsure | tuning["empty"]
    print(
        f"\nOn train + validation, unsure or refused outlines have a Jaccard of {tuning.jaccard[flagged].mean():.2f}"
        f" and the others {tuning.jaccard[~flagged].mean():.2f}; "
        f"{flagged[tuning.jaccard < FAILURE_BELOW].mean():.0%} of the failures are flagged."
    )
    outlines = load_segmenter(args.segmenter).outline(list(skin_crops()))
    found = [outline for outline in outlines if isinstance(outline, Outline)]
    print(
        f"Of {len(outlines)} corners without the lesion, {len(outlines) - len(found)} are refused "
        f"and {sum(outline.unsure for outline in found)} flagged unsure."
    )


if __name__ == "__main__":
    main()
