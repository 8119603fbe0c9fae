"""The shipped learned segmenter: its accuracy, its steadiness when a photo is changed, and its speed.

    AFINN_DATA=... python benchmarks/learned_segmenter.py accuracy|steadiness|speed [--segmenter learned|learned-fast]

Only `accuracy` reads the test split. A refused photo counts as Jaccard 0.
"""

import argparse
import io
import os
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from PIL import Image, ImageEnhance, ImageOps

from afinn_features.images import Photo, read_mask, read_photo, resize_mask
from afinn_features.segmentation import METHODS, Outline, load_segmenter
from afinn_features.segmentation.metrics import agreement, summarise

DATA = Path(os.environ["AFINN_DATA"])


def with_masks(collection):
    return sorted(path.stem.removesuffix("_segmentation") for path in (DATA / collection / "masks").iterdir())


def photo_path(collection, name):
    return DATA / collection / f"images/{name}.jpg"


def mask_of(outline, photo):
    return outline.mask if isinstance(outline, Outline) else np.zeros(photo.pixels.shape[:2], bool)


def accuracy(segmenter):
    test = pd.read_csv(DATA / "isic2017/labels.csv").query("split == 'test'").image_id
    print("| photos | count | Jaccard | Dice | HD95, pixels | failures | refused |\n|---|---|---|---|---|---|---|")
    for title, collection, names in [
        ("UDA-1, every fourth (seen in training at 256 x 192)", "uda1", with_masks("uda1")[::4]),
        ("3,000-pixel originals (validation split)", "full-size", with_masks("full-size")),
        ("ISIC 2017 test split", "isic2017", test),
    ]:
        outlines, scores = [], []
        for name in names:
            photo = read_photo(photo_path(collection, name))
            outlines += segmenter.outline([photo])
            truth = read_mask(DATA / collection / f"masks/{name}_segmentation.png", photo)
            scores.append(agreement(mask_of(outlines[-1], photo), truth))
        summary, refused = summarise(scores), sum(not isinstance(outline, Outline) for outline in outlines)
        figures = f"{summary.mean.jaccard:.3f} | {summary.mean.dice:.3f} | {summary.mean.hd95:.1f}"
        print(f"| {title} | {len(scores)} | {figures} | {summary.failures / len(scores):.1%} | {refused} |")

    rows = [
        (o.confidence, o.unsure, s.jaccard) for o, s in zip(outlines, scores, strict=True) if isinstance(o, Outline)
    ]
    frame = pd.DataFrame(rows, columns=["confidence", "unsure", "jaccard"])
    print(f"\nOn the test split, rank correlation of confidence and Jaccard: {frame.corr('spearman').iloc[0, 2]:.2f}")
    print(frame.groupby("unsure").agg(["size", "mean"]).round(3))


def recompressed(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=50)
    return Image.open(file)


def steadiness(segmenter):
    changes = {  # each change to the photo, and what undoes it for the mask
        "flipped": (ImageOps.mirror, np.fliplr),
        "a quarter turn": (lambda image: image.rotate(90, expand=True), lambda mask: np.rot90(mask, -1)),
        "a quarter of the resolution": (lambda image: image.reduce(4), np.asarray),
        "squeezed to half the width": (lambda image: image.resize((image.width // 2, image.height)), np.asarray),
        "JPEG quality 50": (recompressed, np.asarray),
        "30% darker": (lambda image: ImageEnhance.Brightness(image).enhance(0.7), np.asarray),
        "red 10% down, blue 10% up": (
            lambda image: image.convert("RGB", (0.9, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1.1, 0)),
            np.asarray,
        ),
    }
    unseen = pd.read_csv(DATA / "uda1/labels.csv").query("isic2017_split.isna()").image_id[:60]
    overlaps = {name: [] for name in changes}
    for name in unseen:
        image = Image.open(photo_path("uda1", name))
        photo = Photo.from_array(np.asarray(image))
        before = mask_of(segmenter.outline([photo])[0], photo)
        for title, (change, undo) in changes.items():
            changed = Photo.from_array(np.asarray(change(image)))
            after = np.ascontiguousarray(undo(mask_of(segmenter.outline([changed])[0], changed)))
            overlaps[title].append(agreement(resize_mask(after, before.shape[::-1]), before).jaccard)
    print("| change | mean Jaccard with the unchanged photo's outline | 5th percentile |\n|---|---|---|")
    for title, values in overlaps.items():
        print(f"| {title} | {np.mean(values):.3f} | {np.percentile(values, 5):.3f} |")


def speed(_):
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    print("| segmenter | ms a photo on one core, after decoding |\n|---|---|")
    for choice in METHODS:
        segmenter = load_segmenter(choice)
        photos = [read_photo(photo_path("isic2017", name)) for name in with_masks("isic2017")[::27]]
        segmenter.outline(photos[:2])
        start = time.process_time()
        segmenter.outline(photos[2:])
        print(f"| {choice} | {1000 * (time.process_time() - start) / len(photos[2:]):.0f} |")


if __name__ == "__main__":
    tables = {"accuracy": accuracy, "steadiness": steadiness, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--segmenter", default="learned-fast")
    args = parser.parse_args()
    tables[args.table](load_segmenter(args.segmenter))
