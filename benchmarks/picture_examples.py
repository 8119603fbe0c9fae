"""The pictures that the picture check learns from and is measured on: real ones, and altered copies of them."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from afinn_features.arrays import Pixels
from afinn_features.drawn import draw_lesion, draw_skin
from afinn_features.images import read_photo
from afinn_features.morphology import dilate
from afinn_features.segmentation import NoLesionError, load_segmenter
from afinn_torch.screening.picture_check import Kind

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import other_pictures

DERMOSCOPY, CLOSE_UP, SKIN, OTHER = Kind


class Example(NamedTuple):
    """Examples of one `group` show the same lesion or scene, so they are held out together."""

    pixels: Pixels
    kind: Kind
    source: str
    group: str
    altered: bool = False


def cropped(pixels: Pixels, share: float, random: np.random.Generator) -> Pixels:
    """A part near the centre, with `share` of each side."""
    size = np.array(pixels.shape[:2])
    top, left = ((1 - share) * size * random.uniform(0.3, 0.7, 2)).astype(int)
    height, width = (share * size).astype(int)
    return pixels[top : top + height, left : left + width]


def other_camera(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """Another pose, exposure, cast, contrast, sharpness and compression, so that none of them tells the kind."""
    pixels = np.ascontiguousarray(pixels[:: random.choice([1, -1]), :: random.choice([1, -1])])
    width = int(random.integers(220, 400))
    values = cv2.resize(pixels, (width, 3 * width // 4), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    grey = values.mean(axis=2, keepdims=True)
    values = np.clip(grey + random.uniform(0.7, 1.3) * (values - grey), 0, 1) ** np.exp(random.normal(0, 0.2))
    values *= (np.exp(random.normal(0, 0.09, 3)) * random.uniform(0.7, 1.15)).astype(np.float32)
    values += random.uniform(-0.7, 0.7) * (values - cv2.GaussianBlur(values, (0, 0), 1.2))
    file = io.BytesIO()
    Image.fromarray((255 * values.clip(0, 1)).astype(np.uint8)).save(file, "JPEG", quality=int(random.integers(60, 98)))
    return np.asarray(Image.open(file))


def in_round_field(pixels: Pixels, random: np.random.Generator) -> Pixels:
    height, width = pixels.shape[:2]
    rows, columns = np.indices((height, width))
    reach = np.hypot(rows - height / 2, columns - width / 2) / (width * random.uniform(0.36, 0.6))
    return (pixels * np.clip((1 - reach) / random.uniform(0.01, 0.15), 0.03, 1)[..., None]).astype(np.uint8)


def pasted(pixels: Pixels, backdrop: Pixels, random: np.random.Generator) -> Pixels:
    picture = cv2.resize(backdrop, (512, 384), interpolation=cv2.INTER_AREA)
    width = int(random.integers(130, 400))
    left, top = random.integers((512 - width, 384 - 3 * width // 4))
    picture[top : top + 3 * width // 4, left : left + width] = cv2.resize(
        pixels, (width, 3 * width // 4), interpolation=cv2.INTER_AREA
    )
    return picture


def examples(data: Path) -> Iterator[Example]:
    random = np.random.default_rng(0)
    yield from _dermoscopy(data, random)
    yield from _close_ups(data, random)
    yield from _skin(data, random)
    yield from _others(data, random)
    yield from _drawings(random)


def _labels(data: Path, name: str) -> pd.DataFrame:
    """Without ISIC 2017's test split, and without its copies of uda1's photos."""
    labels = pd.read_csv(data / name / "labels.csv")
    if name == "isic2017":
        labels = labels[(labels["split"] != "test") & ~labels["image_id"].isin(_labels(data, "uda1")["image_id"])]
    return labels.assign(path=[data / name / "images" / f"{image}.jpg" for image in labels["image_id"]])


def _dermoscopy(data: Path, random: np.random.Generator) -> Iterator[Example]:
    for name in ("milk10k", "isic2017", "uda1"):
        for row in _labels(data, name).itertuples():
            pixels = read_photo(row.path).detail
            yield Example(pixels, DERMOSCOPY, name, row.lesion_id)
            if random.random() < 0.6:
                part = cropped(pixels, random.uniform(0.75, 1), random)
                part = in_round_field(part, random) if random.random() < 0.25 else part
                yield Example(other_camera(part, random), DERMOSCOPY, name, row.lesion_id, True)


def _close_ups(data: Path, random: np.random.Generator) -> Iterator[Example]:
    for row in pd.read_csv(data / "milk10k" / "close-ups.csv").itertuples():
        pixels = read_photo(data / "milk10k" / "close-ups" / f"{row.image_id}.jpg").detail
        yield Example(pixels, CLOSE_UP, "close-ups", row.lesion_id)
        for share in (1, 0.75, 0.55):  # zoomed, or a small lesion alone would give a close-up away
            part = other_camera(cropped(pixels, share, random), random)
            yield Example(part, CLOSE_UP, "close-ups", row.lesion_id, True)


def _skin(data: Path, random: np.random.Generator) -> Iterator[Example]:
    """Corners that lie well clear of a nevus and the frame, as they are and mirrored to twice their size."""
    segmenter = load_segmenter("learned-fast")
    for name, count in {"uda1": 390, "milk10k": 400, "isic2017": 250}.items():
        for row in _labels(data, name).query("diagnosis == 'nevus'").sample(count, random_state=0).itertuples():
            photo, whole = read_photo(row.path), np.asarray(Image.open(row.path).convert("RGB"))
            outline = segmenter.outline([photo])[0]
            if isinstance(outline, NoLesionError) or outline.unsure:
                continue
            taken, share = dilate(outline.mask, 12) | photo.frame, random.uniform(0.26, 0.4)
            for rows, columns in random.permutation([(1, 1), (1, -1), (-1, 1), (-1, -1)]):
                if not _corner(taken[::rows, ::columns], share).any():
                    corner = np.ascontiguousarray(_corner(whole[::rows, ::columns], share))
                    mirrored = np.pad(corner, [(0, side) for side in corner.shape[:2]] + [(0, 0)], "symmetric")
                    if name != "isic2017":  # a corner of a small copy would be known by its blur
                        yield Example(corner, SKIN, "skin", row.lesion_id)
                    yield Example(other_camera(mirrored, random), SKIN, "skin", row.lesion_id, True)
                    break


def _corner(picture: Pixels, share: float) -> Pixels:
    height, width = picture.shape[:2]
    return picture[height // 40 : round(share * height), width // 40 : round(share * width)]


def _others(data: Path, random: np.random.Generator) -> Iterator[Example]:
    scenes = [*other_pictures.portraits()[::2], *other_pictures.everyday(), *other_pictures.other_medical()]
    tinted = [(grey * np.array([1, 0.8, 0.65])).astype(np.uint8) for grey in other_pictures.greyscale()]
    for number, scene in enumerate(scenes + tinted):
        yield Example(scene, OTHER, "everyday photos", f"scene {number}")
        for part in [scene] * 6 + [*other_pictures.close_ups([scene], 30, seed=number)]:
            yield Example(other_camera(part, random), OTHER, "everyday photos", f"scene {number}", True)
    for seed in range(30):
        yield Example(other_pictures.document(seed), OTHER, "documents and screenshots", f"document {seed}")
        yield Example(other_pictures.screenshot(seed), OTHER, "documents and screenshots", f"screenshot {seed}")
    for seed, row in enumerate(_labels(data, "milk10k").sample(400, random_state=0).itertuples()):
        if seed % 4 == 0:
            backdrop = other_pictures.screenshot(100 + seed)
        elif seed % 4 == 1:
            backdrop = other_camera(scenes[random.integers(len(scenes))], random)
        else:
            colour = random.uniform(0, 255) + random.normal(0, 25, 3)
            backdrop = np.clip(colour + random.normal(0, 4, (96, 128, 1)), 0, 255).astype(np.uint8)
        yield Example(pasted(read_photo(row.path).detail, backdrop, random), OTHER, "pasted photos", row.lesion_id)


def _drawings(random: np.random.Generator) -> Iterator[Example]:
    """Drawn lesions count as dermoscopy, so that the demo and the manual's examples can be screened."""
    for seed in range(1000, 1240):
        size = [(256, 192), (512, 384)][seed % 3 == 0]
        lesion, skin = draw_lesion(seed, seed % 2 == 1, size), draw_skin(seed, size)
        flat = np.where(lesion.mask[..., None], skin * random.uniform(0.25, 0.75), skin).astype(np.uint8)
        pixels, kind = [*[(lesion.pixels, DERMOSCOPY)] * 3, (flat, DERMOSCOPY), (skin, SKIN)][seed % 5]
        altered = random.random() < 0.5
        yield Example(other_camera(pixels, random) if altered else pixels, kind, "drawings", f"drawn {seed}", altered)
