"""How far the clinical features move when only the photo changes.

    AFINN_DATA=... python benchmarks/steadiness.py

Changes photos of ISIC 2017's train and validation splits, and outlines each afresh. Prints Markdown.
"""

import argparse
import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from afinn_features.arrays import Mask, Pixels
from afinn_features.extraction import ExtractionSettings, Measurement, measure_photo
from afinn_features.images import ImageError, Photo, read_photo
from afinn_features.morphology import distance_to
from afinn_features.segmentation import load_segmenter

Change = Callable[[Pixels, Mask, np.random.Generator], Pixels]
SEGMENTER = load_segmenter("learned-fast")
SETTINGS = ExtractionSettings.of("clinical", SEGMENTER)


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


def measured(photos: Iterable[Photo]) -> list[Measurement | None]:
    found: list[Measurement | None] = []
    for photo in photos:
        try:
            found.append(measure_photo(photo, SETTINGS, segmenter=SEGMENTER))
        except ImageError:
            found.append(None)
    return found


def features(found: Iterable[Measurement | None]) -> pd.DataFrame:
    return pd.DataFrame([each.features if each else {} for each in found])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lesions", type=int, default=150, help="how many lesions to change")
    data = Path(os.environ["AFINN_DATA"]) / "isic2017"
    ids = pd.read_csv(data / "labels.csv").query("split != 'test'").image_id
    probed = ids.sample(parser.parse_args().lesions, random_state=0)
    originals = list(filter(None, measured(read_photo(data / "images" / f"{name}.jpg") for name in probed)))
    before, lesions = features(originals), [each.lesion for each in originals]
    print("| change | measured | median move, SD | largest moves, SD |\n|---|---|---|---|")
    for title, change in CHANGES.items():
        random = np.random.default_rng(0)
        changed = (np.ascontiguousarray(change(lesion.photo.pixels, lesion.mask, random)) for lesion in lesions)
        after = features(measured(map(Photo.from_array, changed)))
        moves = ((after - before) / before.std()).abs().mean()
        largest = ", ".join(f"{move:.2f} `{name}`" for name, move in moves.nlargest(3).items())
        print(f"| {title} | {len(after.dropna())} of {len(after)} | {moves.median():.2f} | {largest} |", flush=True)


if __name__ == "__main__":
    main()
