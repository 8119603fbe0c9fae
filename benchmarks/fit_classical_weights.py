"""Fit the classical segmenter's weights on ISIC 2017's train split and print its `weights.py`.

AFINN_DATA=... python benchmarks/fit_classical_weights.py
"""

import csv
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from afinn_features.images import read_mask, read_photo, resize_mask
from afinn_features.segmentation import NoLesionError
from afinn_features.segmentation.classical import mask_from_odds, weigh
from afinn_features.segmentation.classical.core import find_core
from afinn_features.segmentation.classical.growth import border_cues, confidence_cues
from afinn_features.segmentation.classical.scene import Scene

PIXELS_AN_IMAGE = 300


def training_cases():
    folder = Path(os.environ["AFINN_DATA"]) / "isic2017"
    with (folder / "labels.csv").open() as file:
        ids = [row["image_id"] for row in csv.DictReader(file) if row["split"] == "train"]
    for image_id in ids:
        photo = read_photo(folder / "images" / f"{image_id}.jpg")
        with suppress(NoLesionError):
            yield photo, find_core(Scene.of(photo)), read_mask(folder / "masks" / f"{image_id}_segmentation.png", photo)


def jaccard(first, second):
    return (first & second).sum() / (first | second).sum()


def logistic_weights(names, cues, inside, weights):
    model = LogisticRegression(C=10, fit_intercept=False, solver="newton-cholesky").fit(cues, inside, weights)
    return dict(zip(names, model.coef_[0].round(2).tolist(), strict=True))


def fit_border():
    """A pixel counts by its share of the lesion, as in the Jaccard index, and less where the core missed."""
    random = np.random.default_rng(0)
    rows, inside, weights = [], [], []
    for _, core, truth in training_cases():
        truth = resize_mask(truth, core.mask.shape[::-1])
        cues = border_cues(core)
        near = np.flatnonzero((core.depth > -1.2 * core.radius) & core.scene.view)
        chosen = random.choice(near, PIXELS_AN_IMAGE)
        rows.append(np.transpose([np.broadcast_to(cue, truth.shape).flat[chosen] for cue in cues.values()]))
        inside.append(truth.flat[chosen])
        weight = len(near) / (truth | core.mask).sum() * (jaccard(core.mask, truth) + 0.1)
        weights.append(np.full(PIXELS_AN_IMAGE, weight))
    return logistic_weights(cues, np.concatenate(rows), np.concatenate(inside), np.concatenate(weights))


def fit_confidence(border_weights):
    """Each image is a success with the weight of its Jaccard index, and a failure with the rest."""
    rows, overlaps = [], []
    for photo, core, truth in training_cases():
        odds = weigh(border_cues(core), border_weights)
        cues = confidence_cues(core, odds)
        rows.append(list(cues.values()))
        overlaps.append(jaccard(mask_from_odds(photo, odds), truth))
    overlaps = np.array(overlaps)
    return logistic_weights(cues, rows * 2, np.repeat([1, 0], len(rows)), np.concatenate([overlaps, 1 - overlaps]))


if __name__ == "__main__":
    border = fit_border()
    print('"""Logistic weights, fitted on ISIC 2017\'s train split by benchmarks/fit_classical_weights.py."""\n')
    for title, weights in (("BORDER_WEIGHTS", border), ("CONFIDENCE_WEIGHTS", fit_confidence(border))):
        print(f"{title} = {{", *(f'    "{name}": {weight},' for name, weight in weights.items()), "}", sep="\n")
