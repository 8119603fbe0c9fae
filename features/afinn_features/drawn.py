"""Drawn lesions with known outlines, for the demo and the tests. They are cartoons, not clinical data."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from afinn_features.arrays import Floats, Mask, Pixels
from afinn_features.files import StrPath, write_text, written_whole
from afinn_features.images import Size, write_mask

_SKIN = np.array([222, 180, 160])
_BROWN = np.array([140, 92, 62])
_PATCHES = {"black": (48, 34, 32), "blue-grey": (104, 112, 134), "red": (176, 88, 88)}


@dataclass(frozen=True, eq=False)
class DrawnLesion:
    pixels: Pixels
    mask: Mask


def draw_skin(seed: int, size: Size = (512, 384)) -> Pixels:
    """Plain, unevenly lit skin."""
    random = np.random.default_rng(seed)
    return _photographed(_skin(random, size), random)


def draw_lesion(seed: int, melanoma: bool = False, size: Size = (512, 384), hairs: int | None = None) -> DrawnLesion:
    """A round, even brown lesion, or with `melanoma` a larger, ragged, many-coloured one. The two kinds overlap."""
    random = np.random.default_rng([seed, melanoma])
    atypia = random.uniform(0.35, 1) if melanoma else random.uniform(0, 0.45)
    width, height = size
    unit = min(size)
    x = (np.arange(width, dtype=np.float32) - width * random.uniform(0.45, 0.55)) / unit
    y = (np.arange(height, dtype=np.float32)[:, None] - height * random.uniform(0.45, 0.55)) / unit
    radius = random.uniform(0.16, 0.24) + 0.09 * atypia
    angles = np.linspace(-np.pi, np.pi, 361)
    edge = np.ones_like(angles)
    for lobes in range(2, 9):
        strength = random.uniform(0.3, 1) * (0.1 if lobes == 2 else 0.3 * atypia / lobes)
        edge += strength * np.cos(lobes * angles + random.uniform(0, 2 * np.pi))
    reach = np.hypot(x, y) / (radius * np.interp(np.arctan2(y, x), angles, edge).astype(np.float32))

    shade = (0.8 + 0.25 * reach**2 + (0.03 + 0.08 * atypia) * _clouds(random, size, 28)) * random.uniform(0.85, 1.15)
    pigment = (_BROWN + random.normal(0, 6, 3)).astype(np.float32) * shade[..., None]
    for colour in _PATCHES.values():
        centre_x, centre_y = random.uniform(-0.55, 0.55, 2) * radius
        patch = np.exp(-((x - centre_x) ** 2 + (y - centre_y) ** 2) / (0.42 * radius) ** 2)
        pigment = _blend(pigment, np.array(colour, np.float32), patch * 1.6 * atypia**2)
    picture = _blend(_skin(random, size), pigment, (1.0 - reach) / (0.2 - 0.12 * atypia) + 0.15)

    for _ in range(int(random.integers(3)) if hairs is None else hairs):
        start, bend, end = random.uniform(0, 1, (3, 2)) * size
        step = np.linspace(0, 1, 40)[:, None]
        curve = (1 - step) ** 2 * start + 2 * step * (1 - step) * bend + step**2 * end
        cv2.polylines(picture, [curve.astype(np.int32)], False, (50, 38, 32), max(1, round(unit / 250)))
    return DrawnLesion(_photographed(picture, random), reach < 1)


def write_drawn_lesions(folder: StrPath, count: int, seed: int = 0) -> None:
    """Write `images/`, `masks/` and `labels.csv` for `count` lesions, every third a melanoma."""
    folder = Path(folder)
    rows = ["image_id,diagnosis"]
    for number in range(count):
        name, melanoma = f"drawn_{number:03}", number % 3 == 2
        lesion = draw_lesion(seed * 1_000_003 + number, melanoma)
        with written_whole(folder / "images" / f"{name}.jpg") as partial:
            Image.fromarray(lesion.pixels).save(partial, quality=92)
        write_mask(folder / "masks" / f"{name}_segmentation.png", lesion.mask)
        rows.append(f"{name},{'melanoma' if melanoma else 'nevus'}")
    write_text(folder / "labels.csv", "\n".join(rows) + "\n")


def _clouds(random: np.random.Generator, size: Size, cells: int) -> Floats:
    grid = random.standard_normal((max(2, cells * size[1] // size[0]), cells), dtype=np.float32)
    return cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC)


def _skin(random: np.random.Generator, size: Size) -> Floats:
    tone = (_SKIN * random.uniform(0.85, 1.05) + random.normal(0, 4, 3)).astype(np.float32)
    light = 1 + 0.012 * _clouds(random, size, 3) + 0.008 * _clouds(random, size, 48)
    return np.asarray(tone * light[..., None])


def _blend(under: Floats, over: Floats, opacity: Floats) -> Floats:
    return np.asarray(under + (over - under) * np.clip(opacity, 0, 1).astype(np.float32)[..., None])


def _photographed(picture: Floats, random: np.random.Generator) -> Pixels:
    grain = 2 * random.standard_normal((*picture.shape[:2], 1), dtype=np.float32)
    return np.asarray(np.clip(picture + grain, 0, 255), dtype=np.uint8)
