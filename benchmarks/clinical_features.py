"""What each clinical feature tells of melanoma and carcinoma, and how far it moves in a small JPEG copy.

    AFINN_DATA=... python benchmarks/clinical_features.py [--work DIR]

The features were chosen on 60% of MILK10k and on ISIC 2017's train and validation splits. The AUCs here are on the
other 40% of MILK10k. ISIC 2017's test split is not scored.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from afinn_features.catalogue import CATALOGUE, FEATURE_SETS
from afinn_features.catalogue.clinical import ABCD_FEATURES
from afinn_torch import cli

DATA = Path(os.environ["AFINN_DATA"])
NAMES = list(FEATURE_SETS["clinical"])
NOISY = {"red_mottling", "red_scatter", "red_asymmetry"}
MAGNIFIED = {"lesion_size", "dot_count", "streak_count", "network_area"}
SHRINKAGE = 20


def measured(work: Path, name: str, images: Path) -> pd.DataFrame:
    """The collection's labels, in their file's order, with the features of each photo."""
    if not (table := work / f"{name}.parquet").exists():
        options = ["--features", "clinical", "--segmenter", "learned-fast", "--out", str(table)]
        assert cli.main(["extract", str(images), *options]) == 0
    labels = pd.read_csv(DATA / name.removesuffix("-256") / "labels.csv", index_col="image_id")
    return labels.join(pd.read_parquet(table).set_index("image_id")[NAMES])


def small_copies(work: Path) -> Path:
    if not (folder := work / "uda1-256").exists():
        folder.mkdir(parents=True)
        for path in (DATA / "uda1/images").iterdir():
            with Image.open(path) as image:
                image.thumbnail((256, 256), Image.Resampling.LANCZOS)
                image.save(folder / path.name)
    return folder


def task(table: pd.DataFrame, cancer: str) -> tuple[pd.DataFrame, pd.Series]:
    """Melanoma against nevus, or carcinoma against everything benign."""
    table = table.dropna(subset=NAMES)
    is_melanoma = table.diagnosis == "melanoma"
    table = table[is_melanoma | (table.diagnosis == "nevus")] if cancer == "melanoma" else table[~is_melanoma]
    return table, table.diagnosis.str.contains(cancer)


def fit_directed(tables: list[pd.DataFrame], cancer: str, names: list[str]):
    """Logistic regression with an intercept a collection, whose weights keep to the catalogue's directions."""
    parts = [task(table, cancer) for table in tables]
    rows, truth = (pd.concat(each) for each in zip(*parts, strict=True))
    low, high = rows[names].quantile(0.02), rows[names].quantile(0.98)
    signs = [getattr(CATALOGUE[name], cancer) for name in names]

    def scaled(table):
        values = table[names].clip(low, high, axis=1)
        return (signs * (values - rows[names].mean()) / rows[names].clip(low, high, axis=1).std()).to_numpy()

    collection = np.repeat(np.eye(len(parts)), [len(part) for part, _ in parts], axis=0)
    inputs, penalty = np.hstack([scaled(rows), collection]), SHRINKAGE * np.r_[np.ones(len(names)), [0] * len(parts)]

    def loss(weights):
        logits = inputs @ weights
        value = (np.logaddexp(0, logits) - truth * logits).sum() + penalty @ weights**2 / 2
        return value, inputs.T @ (expit(logits) - truth.to_numpy()) + penalty * weights

    bounds = [(0, None)] * len(names) + [(None, None)] * len(parts)
    weights = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x[: len(names)]
    return lambda table: scaled(table) @ weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/clinical"), help="where the feature tables are kept")
    work = parser.parse_args().work
    milk, isic, large = (measured(work, name, DATA / name / "images") for name in ("milk10k", "isic2017", "uda1"))
    small = measured(work, "uda1-256", small_copies(work))
    both = large[NAMES].notna().all(axis=1) & small[NAMES].notna().all(axis=1)
    large, small = large[both], small[both]
    chosen_on, held = train_test_split(milk, train_size=0.6, stratify=milk.diagnosis, random_state=0)
    training = {"melanoma": [chosen_on, isic[isic.split != "test"]], "carcinoma": [chosen_on]}
    tasks = {cancer: task(held, cancer) for cancer in training}

    print("| feature | melanoma AUC | carcinoma AUC | mean move in a copy, SD |\n|---|---|---|---|")
    for name in NAMES:
        aucs = " | ".join(f"{roc_auc_score(truth, rows[name]):.2f}" for rows, truth in tasks.values())
        print(f"| `{name}` | {aucs} | {(large[name] - small[name]).abs().mean() / milk[name].std():.2f} |")

    print("\n| cancer | features | AUC | same side of 90% sensitivity in a copy |\n|---|---|---|---|")
    sets = {"ABCD and pattern": [each.name for each in ABCD_FEATURES], "all": [n for n in NAMES if n not in NOISY]}
    for cancer, (rows, truth) in tasks.items():
        for title, names in sets.items():
            directed = [name for name in names if getattr(CATALOGUE[name], cancer) and name not in MAGNIFIED]
            score = fit_directed(training[cancer], cancer, directed)
            threshold = np.quantile(score(rows)[truth], 0.1)
            same = np.mean((score(large) > threshold) == (score(small) > threshold))
            print(f"| {cancer} | {title} | {roc_auc_score(truth, score(rows)):.3f} | {same:.1%} |")


if __name__ == "__main__":
    main()
