"""Jaccard and HD95 of the learned segmenter under each loss, over three seeds of a short schedule.

    AFINN_DATA=... python benchmarks/loss_ablation.py

It reads only the train and validation splits of isic2017, and scores lesions held out from them. Runs of one seed
share their initial weights, views and warm-up, so their differences are paired.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from afinn_features.images import read_mask, read_photo
from afinn_features.segmentation import Outline
from afinn_features.segmentation.learned import LearnedSegmenter
from afinn_features.segmentation.learned.augmentation import Example
from afinn_features.segmentation.learned.recipe import LOSSES, SegmenterRecipe
from afinn_features.segmentation.learned.training import fit
from afinn_features.segmentation.learned.weights import write_weights
from afinn_features.segmentation.metrics import agreement, summarise

SEEDS, EPOCHS, SIZE, HELD_OUT = 3, 3, 64, 300


def read_cases():
    """A photo and its mask for each lesion that has no photo in the test split, shuffled."""
    folder = Path(os.environ["AFINN_DATA"]) / "isic2017"
    labels = pd.read_csv(folder / "labels.csv")
    labels = labels[~labels.lesion_id.isin(labels.lesion_id[labels.split == "test"])].drop_duplicates("lesion_id")
    return [
        (read_photo(folder / f"images/{name}.jpg"), read_mask(folder / f"masks/{name}_segmentation.png"))
        for name in labels.image_id.sample(frac=1, random_state=0)
    ]


def score(network, recipe, cases):
    with tempfile.TemporaryDirectory() as folder:
        write_weights(Path(folder, "weights"), network, recipe)
        outlines = LearnedSegmenter(Path(folder, "weights")).outline([photo for photo, _ in cases])
    summary = summarise(
        [
            agreement(outline.mask if isinstance(outline, Outline) else np.zeros_like(truth), truth)
            for outline, (_, truth) in zip(outlines, cases, strict=True)
        ]
    )
    return summary.mean.jaccard, summary.mean.hd95, 100 * summary.failures / summary.images


def main():
    cases = read_cases()
    examples = [Example.of(photo.pixels, mask) for photo, mask in cases[HELD_OUT:]]
    scores = {loss: [] for loss in LOSSES}
    for seed in range(SEEDS):
        for loss in LOSSES:
            recipe = SegmenterRecipe(loss, EPOCHS, SIZE, seed=seed)
            scores[loss].append(score(fit(examples, [], recipe, logger=False), recipe, cases[:HELD_OUT]))
            print(seed, loss, np.round(scores[loss][-1], 4), file=sys.stderr)

    print("| `--loss` | Jaccard | HD95, pixels | failures, % |\n|---|---|---|---|")
    for loss, runs in scores.items():
        cells = zip(np.mean(runs, axis=0), np.std(runs, axis=0, ddof=1), (3, 1, 1), strict=True)
        print(f"| {loss} |", *(f"{mean:.{digits}f} ± {sd:.{digits}f} |" for mean, sd, digits in cells))


if __name__ == "__main__":
    main()
