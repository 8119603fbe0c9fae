"""How far the clinical features, and a risk learned from them, move when only the photo changes.

    AFINN_DATA=... python benchmarks/steadiness.py TABLE

TABLE is isic2017 after `afinn extract --features clinical`. Rules are trained on its train and validation rows, less
the lesions that are probed. Every changed photo is outlined afresh. Prints Markdown.
"""

import argparse
import io
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from afinn_features.arrays import Mask, Pixels
from afinn_features.extraction import ExtractionSettings, measure_photo
from afinn_features.images import ImageError, Photo, read_photo
from afinn_features.measures import Lesion, measure
from afinn_features.morphology import distance_to
from afinn_features.tables import read_table
from afinn_torch import AFINNClassifier

Change = Callable[[Pixels, Mask, np.random.Generator], Pixels]
SENSITIVITY = 0.85
BLOCK_STARTS = (300, 1500, 9700, 10500, 12000, 13000, 13700, 14400)  # neighbouring image ids mostly share a clinic


def gain(*factors: float) -> Change:
    """Scale the light that reaches each channel; a pixel's value is about that light to the power 1 / 2.2."""
    return lambda rgb, *_: np.clip(np.rint(rgb * np.array(factors) ** (1 / 2.2)), 0, 255).astype(np.uint8)


def tilted(rgb: Pixels, *_: object) -> Pixels:
    height, width = rgb.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), 20, 1)
    return cv2.warpAffine(rgb, turn, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def coarse(rgb: Pixels, *_: object) -> Pixels:
    file = io.BytesIO()
    Image.fromarray(cv2.resize(rgb, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)).save(file, "JPEG")
    return np.asarray(Image.open(file))


def hairy(rgb: Pixels, _: Mask, random: np.random.Generator) -> Pixels:
    cover = np.zeros((3 * rgb.shape[0], 3 * rgb.shape[1]), np.uint8)
    step = np.linspace(0, 1, 40)[:, None]
    for start, bend, end in random.uniform(-0.2, 1.2, (8, 3, 2)) * cover.shape[::-1]:
        curve = (1 - step) ** 2 * start + 2 * step * (1 - step) * bend + step**2 * end
        cv2.polylines(cover, [curve.astype(np.int32)], False, (255,), 2)
    return stained(rgb, cv2.resize(cover, rgb.shape[1::-1], interpolation=cv2.INTER_AREA) / 255, (0.3, 0.27, 0.27))


def inked(rgb: Pixels, mask: Mask, random: np.random.Generator) -> Pixels:
    """A broken ring of gentian violet around the lesion."""
    dashes = cv2.resize(random.uniform(size=(6, 8)), rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC) > 0.4
    ring = dashes & (np.abs(distance_to(mask) - 14) < 5)
    return stained(rgb, cv2.GaussianBlur(ring.astype(float), (0, 0), 1), (0.55, 0.42, 0.9))


def ruled(rgb: Pixels, *_: object) -> Pixels:
    cover = np.zeros(rgb.shape[:2])
    cover[-25, 70:181] = cover[-30:-25, 70:181:5] = cover[-34:-25, 70:181:25] = 1
    return stained(rgb, cv2.GaussianBlur(cover, (0, 0), 0.5), (0.3, 0.3, 0.3))


def stickered(rgb: Pixels, mask: Mask, random: np.random.Generator) -> Pixels:
    rows, columns = np.indices(mask.shape)
    sticker = (np.hypot(rows - mask.shape[0] / 2, columns - mask.shape[1]) < 55) & (distance_to(mask) > 8)
    colours = np.array([(70, 170, 165), (225, 200, 40), (215, 40, 35), (70, 100, 190)], np.uint8)
    return np.where(sticker[..., None], random.choice(colours), rgb)


def stained(rgb: Pixels, cover: Pixels, transmission: tuple[float, float, float]) -> Pixels:
    return np.asarray(np.rint(rgb * (1 - cover[..., None] * (1 - np.array(transmission)))), np.uint8)


CHANGES: dict[str, Change] = {
    "flip": lambda rgb, *_: rgb[:, ::-1],
    "quarter turn": lambda rgb, *_: np.rot90(rgb),
    "turn of 20°": tilted,
    "192 pixels, JPEG again": coarse,
    "one stop darker": gain(0.5, 0.5, 0.5),
    "a third of a stop lighter": gain(1.26, 1.26, 1.26),
    "warm cast": gain(1, 0.85, 0.65),
    "cool cast": gain(0.65, 0.85, 1),
    "eight hairs": hairy,
    "ink ring": inked,
    "ruler": ruled,
    "sticker": stickered,
}


class Probe:
    """Measures photos as the table was measured, and scores them with rules that never saw them."""

    def __init__(self, table: pd.DataFrame, training: pd.DataFrame) -> None:
        self.settings = ExtractionSettings.from_dict({**table.attrs["extraction"], "features": "clinical"})
        self.segmenter = self.settings.load_segmenter()
        self.names = list(self.settings.feature_names)
        self.spread = training[self.names].std()
        self.model = AFINNClassifier(max_rules=12, sensitivity=SENSITIVITY, random_state=0)
        self.model.fit(training[self.names], training["diagnosis"] == "melanoma")

    def measured(self, photos: Iterable[Photo]) -> pd.DataFrame:
        rows = []
        for photo in photos:
            try:
                rows.append(measure_photo(photo, self.settings, segmenter=self.segmenter).features)
            except ImageError:
                rows.append({})
        return pd.DataFrame(rows, columns=self.names)

    def report(self, title: str, before: pd.DataFrame, after: pd.DataFrame) -> None:
        kept = after.notna().all(axis=1).to_numpy()
        before, after = (rows.loc[kept, self.names].reset_index(drop=True) for rows in (before, after))
        moves = ((after - before) / self.spread).abs().mean()
        first, second = (pd.Series(self.model.predict_proba(rows)[:, 1]) for rows in (before, after))
        same = np.mean(self.model.predict(before) == self.model.predict(after))
        print(
            f"| {title} | {kept.sum()} of {len(kept)} | {moves.median():.2f} | {moves.max():.2f} `{moves.idxmax()}` "
            f"| {first.corr(second, method='spearman'):.3f} | {(second - first).mean():+.3f} | {same:.0%} |",
            flush=True,
        )


def auc_across_blocks(rows: pd.DataFrame, names: list[str]) -> float:
    """Melanoma against nevus, with each block of image ids held out in turn."""
    rows = rows[rows["diagnosis"].isin(["melanoma", "nevus"])]
    blocks = np.searchsorted(BLOCK_STARTS, rows["image_id"].str.removeprefix("ISIC_").astype(int))
    truth, model = rows["diagnosis"] == "melanoma", AFINNClassifier(max_rules=12, random_state=0)
    risks = cross_val_predict(model, rows[names], truth, groups=blocks, cv=LeaveOneGroupOut(), method="predict_proba")
    return float(roc_auc_score(truth, risks[:, 1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--lesions", type=int, default=150, help="how many lesions to change")
    args = parser.parse_args()
    data = Path(os.environ["AFINN_DATA"])
    table = read_table(args.table)
    rows = table[(table["split"] != "test") & (table["status"] == "ok")]
    originals = {path.stem: path for path in (data / "uda1" / "images").iterdir()}
    twins, probed = rows[rows["image_id"].isin(originals)], rows.sample(args.lesions, random_state=0)

    print(
        "| change | measured | median move, SD | largest move, SD | risk rank correlation | mean change of risk ",
        end="",
    )
    print("| same decision |\n" + "|---" * 7 + "|")
    probe = Probe(table, rows[~rows["lesion_id"].isin(twins["lesion_id"])])
    probe.report("uda1's copy", twins, probe.measured(read_photo(originals[name]) for name in twins["image_id"]))

    probe = Probe(table, rows[~rows["lesion_id"].isin(probed["lesion_id"])])
    photos = [read_photo(data / "isic2017" / "images" / f"{name}.jpg") for name in probed["image_id"]]
    lesions = [measure_photo(photo, probe.settings, segmenter=probe.segmenter).lesion for photo in photos]
    start = time.process_time()
    before = pd.DataFrame([measure(Lesion(lesion.photo, lesion.mask), probe.names) for lesion in lesions])
    seconds = time.process_time() - start
    for title, change in CHANGES.items():
        random = np.random.default_rng(0)
        changed = (np.ascontiguousarray(change(lesion.photo.pixels, lesion.mask, random)) for lesion in lesions)
        probe.report(title, before, probe.measured(map(Photo.from_array, changed)))
    print(f"\n{len(probe.names)} features take {1000 * seconds / len(lesions):.1f} ms of CPU a lesion.")
    print(f"AUC with blocks of image ids held out: {auc_across_blocks(rows, probe.names):.3f}")


if __name__ == "__main__":
    main()
