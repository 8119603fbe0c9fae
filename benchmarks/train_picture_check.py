"""Train the picture check that ships in the package, and measure it on pictures that it did not learn from.

    AFINN_DATA=... python benchmarks/train_picture_check.py

Downloads the ImageNet ResNet-18 once. Writes each real photo's held-out chance of dermoscopy, for the other scripts.
"""

import argparse
import os
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from afinn_features.arrays import Floats
from afinn_features.images import Photo
from afinn_features.segmentation.learned.training import pretrained_network
from afinn_torch.screening.picture_check import DOUBTED_BELOW, REFUSED_BELOW, WEIGHTS, Kind, PictureNetwork, thumbnail
from picture_examples import Example, examples

WORK = Path("runs/screening")
HELD_OUT = "picture_check.csv"


def held_out_chances(work: Path, *sources: str) -> pd.Series:
    """By lesion, the chance of dermoscopy that its photo got from a check that had not learned from it."""
    table = pd.read_csv(work / HELD_OUT)
    return table[table["source"].isin(sources)].groupby("group")["dermoscopy"].min()


def classifier() -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=500))


@torch.inference_mode()
def describe(network: PictureNetwork, data: Path) -> tuple[pd.DataFrame, Floats]:
    rows, descriptions = [], []
    for example in examples(data):
        picture = thumbnail(Photo.from_array(np.ascontiguousarray(example.pixels)))
        descriptions.append(network.describe(torch.from_numpy(picture)[None])[0].numpy())
        rows.append(example[1:])
    return pd.DataFrame(rows, columns=Example._fields[1:]), np.array(descriptions)


def install(network: PictureNetwork, fitted: Pipeline) -> None:
    """The scaling is folded into the head, which needs single precision; the encoder does with half."""
    scaler, regression = fitted
    weight = regression.coef_ / scaler.scale_
    head = {"weight": weight, "bias": regression.intercept_ - weight @ scaler.mean_}
    tensors = {f"head.{name}": torch.tensor(values, dtype=torch.float32) for name, values in head.items()}
    for name, values in network.encoder.state_dict().items():
        tensors[f"encoder.{name}"] = values.half() if values.is_floating_point() else values
    save_file({name: values.contiguous() for name, values in tensors.items()}, WEIGHTS)


def print_rates(table: pd.DataFrame, chances: pd.Series) -> None:
    for (source, kind), own in chances.groupby([table["source"], table["kind"]]):
        refused, doubted = (own < REFUSED_BELOW).mean(), own.between(REFUSED_BELOW, DOUBTED_BELOW).mean()
        print(f"| {source}: {Kind(kind).name.lower()} | {len(own)} | {refused:.1%} | {doubted:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK, help=f"the folder for {HELD_OUT}")
    work = parser.parse_args().work
    cv2.setNumThreads(1)
    network = PictureNetwork()
    network.encoder = pretrained_network().encoder.half().float()  # as it will be stored
    table, descriptions = describe(network.eval(), Path(os.environ["AFINN_DATA"]))
    kinds = table["kind"].to_numpy(int)
    install(network, classifier().fit(descriptions, kinds))

    held_out = cross_val_predict(
        classifier(), descriptions, kinds, groups=table["group"], cv=GroupKFold(5), method="predict_proba"
    )
    table["dermoscopy"] = held_out[:, Kind.DERMOSCOPY]
    work.mkdir(parents=True, exist_ok=True)
    table[~table["altered"]].to_csv(work / HELD_OUT, index=False)
    print("| pictures, in five folds by lesion or scene | all | refused | doubted |\n|---|---|---|---|")
    shown = table[~table["altered"] | (table["kind"] != Kind.DERMOSCOPY)]
    print_rates(shown.assign(source=shown["source"] + np.where(shown["altered"], ", altered", "")), shown["dermoscopy"])
    print("\n| a whole source held out | all | refused | doubted |\n|---|---|---|---|")
    for source in ("uda1", "milk10k", "isic2017"):
        own = table[(table["source"] == source) & ~table["altered"]]
        known = ~table["group"].isin(own["group"]) | (table["kind"] == Kind.CLOSE_UP)
        chances = classifier().fit(descriptions[known], kinds[known]).predict_proba(descriptions[own.index])
        print_rates(own, pd.Series(chances[:, Kind.DERMOSCOPY], own.index))


if __name__ == "__main__":
    main()
