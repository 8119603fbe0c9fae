"""The model card's figures, after train_screening_model.py. Prints Markdown.

    AFINN_DATA=... python benchmarks/screening.py [--parts PART ...]

The part `test` scores ISIC 2017's test split, and runs only when it is named: nothing may be chosen by it.
"""

import argparse
import io
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from afinn_features.catalogue import FEATURE_SETS
from afinn_features.images import Photo, read_photo
from afinn_torch.evaluation.intervals import resample
from afinn_torch.metrics import auc, calibration
from afinn_torch.screening import Decision, Screener
from afinn_torch.screening.picture_check import DOUBTED_BELOW, REFUSED_BELOW
from checklists import CARCINOMA, CLEAN, HARMLESS, LEFT_OUT, MELANOMA, NEVUS, SMALL, in_contrast, risk_column
from picture_examples import other_pictures, pasted
from train_picture_check import WORK, held_out_chances
from train_screening_model import HELD_OUT


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    headings = list(headings)
    lines = (headings, ["---"] * len(headings), *rows)
    print(*(f"| {' | '.join(map(str, line))} |" for line in lines), "", sep="\n", flush=True)


def print_decisions(groups: Mapping[str, Iterable[Decision]]) -> None:
    counts = {name: Counter(decisions) for name, decisions in groups.items()}
    rows = ([name, own.total(), *(own[decision] for decision in Decision)] for name, own in counts.items())
    print_table(["pictures", "all", *Decision], rows)


def auc_text(truth: pd.Series, risk: pd.Series) -> str:
    """With its 95% interval. A photo without a risk counts as referred, so as the highest."""
    found = resample({"": lambda weight: {"auc": auc(truth, risk.fillna(1), weight)}}, np.arange(len(truth)))
    return f"{found[''].estimates()['auc']:.3f}"


class Benchmark:
    def __init__(self, work: Path, data: Path) -> None:
        self.work, self.data, self.screener = work, data, Screener()
        self.scored = pd.read_parquet(work / HELD_OUT)
        self.clean = self.scored[self.scored["source"] == CLEAN]

    def ranking(self) -> None:
        """Beside boosting on every clinical feature, which is fitted to the same rows and folds."""
        features = [name for name in FEATURE_SETS["clinical"] if name not in LEFT_OUT]
        rows = []
        for concern, source, rivals in [
            (MELANOMA, CLEAN, [NEVUS]),
            (MELANOMA, SMALL, [NEVUS, HARMLESS]),
            (CARCINOMA, CLEAN, [NEVUS, HARMLESS]),
        ]:
            fitted = self.scored[in_contrast(self.scored, concern) & (self.scored["status"] == "ok")]
            trees = HistGradientBoostingClassifier(max_depth=3, learning_rate=0.05, max_iter=200, random_state=0)
            boosted = cross_val_predict(
                trees,
                fitted[features],
                fitted["kind"] == concern,
                cv=PredefinedSplit(fitted["fold"]),
                method="predict_proba",
            )
            own = self.scored.assign(boosted=pd.Series(boosted[:, 1], fitted.index))
            own = own[(own["source"] == source) & own["kind"].isin([concern, *rivals])]
            columns = (concern, risk_column(concern, True), "boosted")
            rows.append([concern, source, len(own), *(auc_text(own["kind"] == concern, own[name]) for name in columns)])
        print_table(["AUC for", "source", "photos", "from the photo", "with the age", "boosting, from the photo"], rows)

    def calibration(self) -> None:
        rows = []
        for concern in (MELANOMA, CARCINOMA):
            own = self.clean[in_contrast(self.clean, concern)].dropna(subset=concern)
            for column in (concern, risk_column(concern, True)):
                truth = own["kind"] == concern
                slope = calibration(truth, own[column])["calibration_slope"]
                rows.append([column, f"{own[column].mean():.1%}", f"{truth.mean():.1%}", f"{slope:.2f}"])
        print_table(["risk", "mean", "observed", "calibration slope"], rows)

    def reassurance(self) -> None:
        """The share that gets "low suspicion", without the age and with it."""
        clean, tones = self.clean, {"0 to 2 (darker)": (0, 2), "3": (3, 3), "4 and 5 (lighter)": (4, 5)}
        groups = {"MILK10k": clean} | {
            f"skin tone {k}": clean[clean["skin_tone"].between(*v)] for k, v in tones.items()
        }
        groups |= {"aged under 50": clean[clean["age"] < 50], "ISIC 2017": self.scored[self.scored["source"] == SMALL]}

        def shares(own: pd.DataFrame) -> str:
            return f"{own['low'].mean():.1%}, {own['low_with_age'].mean():.1%} of {len(own):,}" if len(own) else ""

        kinds = (MELANOMA, CARCINOMA, NEVUS, HARMLESS)
        rows = []
        for name, own in groups.items():
            pair = own[own["kind"].isin([MELANOMA, NEVUS])]
            ranked = auc(pair["kind"] == MELANOMA, pair[MELANOMA].fillna(1))
            cells = (shares(own[own["kind"] == kind]) for kind in kinds)
            rows.append([name, *cells, f"{ranked:.2f}", f"{pair['refused'].mean():.1%}"])
        print_table(["low suspicion for", *kinds, "AUC, melanoma against nevus", "of those two, refused"], rows)

    def close_ups(self) -> None:
        """The picture check learned from these, so the held-out one judges, and the checklists score what passes."""
        labels = pd.read_csv(self.data / CLEAN / "close-ups.csv")
        labels = labels.assign(chance=labels["lesion_id"].map(held_out_chances(self.work, "close-ups")))
        unchecked = Screener()
        unchecked.close_ups = True

        def decision(image: str, chance: float) -> Decision:
            if chance < REFUSED_BELOW:
                return Decision.CANNOT_ASSESS
            found = unchecked.screen(self.data / CLEAN / "close-ups" / f"{image}.jpg").decision
            return Decision.INCONCLUSIVE if found == Decision.LOW_SUSPICION and chance < DOUBTED_BELOW else found

        cancer = labels["diagnosis"].str.contains("melanoma|carcinoma")
        groups = {"close-ups of cancers": labels[cancer], "other close-ups": labels[~cancer]}
        print_decisions({name: map(decision, own["image_id"], own["chance"]) for name, own in groups.items()})

    def steadiness(self) -> None:
        """An original against its copy as a JPEG of 256 pixels, and a photo against itself inside something else."""
        rows, random = [], np.random.default_rng(1)
        for name in ("full-size", "uda1"):
            paths = sorted((self.data / name / "images").iterdir())
            same = [
                self.screener.screen(path).decision == self.screener.screen(_small(path)).decision for path in paths
            ]
            rows.append([f"{name} and its small copy", len(same), sum(same), ""])
        pairs = []
        for seed, image in enumerate(self.clean["image_id"].sample(150, random_state=1), 1000):
            photo = read_photo(self.data / CLEAN / "images" / f"{image}.jpg")
            around = other_pictures.screenshot(seed) if seed % 2 else np.full((8, 8, 3), random.integers(256, size=3))
            inside = Photo.from_array(pasted(photo.detail, around.astype(np.uint8), random))
            pairs.append((self.screener.screen(photo).decision, self.screener.screen(inside).decision))
        reassured = sum(pair == (Decision.SUSPICIOUS, Decision.LOW_SUSPICION) for pair in pairs)
        refused = sum(alone != inside == Decision.CANNOT_ASSESS for alone, inside in pairs)
        rest = f"{refused} refused, {reassured} from suspicious to low suspicion"
        rows.append(["shrunk into a screenshot or border", len(pairs), sum(a == b for a, b in pairs), rest])
        print_table(["compared", "lesions", "same decision", "of the rest"], rows)

    def test(self) -> None:
        """The whole of `afinn screen`, frozen, on the official test split."""
        labels = pd.read_csv(self.data / SMALL / "labels.csv").query("split == 'test'")
        cases = (self.screener.screen(self.data / SMALL / "images" / f"{name}.jpg") for name in labels["image_id"])
        labels[["risk", "decision"]] = pd.DataFrame([(case.risk, case.decision) for case in cases], labels.index)
        print_decisions({name: own["decision"] for name, own in labels.groupby("diagnosis")})
        groups = {"assessed": labels.dropna(subset="risk"), "all; a refusal as referred": labels}
        rows = ([name, len(own), auc_text(own["diagnosis"] == MELANOMA, own["risk"])] for name, own in groups.items())
        print_table(["melanoma against the rest", "photos", "AUC"], rows)


def _small(path: Path) -> bytes:
    file = io.BytesIO()
    with Image.open(path) as image:
        image.thumbnail((256, 256))
        image.convert("RGB").save(file, "JPEG", quality=75)
    return file.getvalue()


def main() -> None:
    usual = ["ranking", "calibration", "reassurance", "close_ups", "steadiness"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK, help="the folder that the training scripts wrote")
    parser.add_argument("--parts", nargs="+", choices=[*usual, "test"], default=usual)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    benchmark = Benchmark(args.work, Path(os.environ["AFINN_DATA"]))
    for part in args.parts:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
