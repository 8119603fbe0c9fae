"""Pictures that are not dermoscopy, made from what scikit-image, scikit-learn and matplotlib ship."""

from collections.abc import Iterator
from pathlib import Path

import matplotlib
import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_sample_image

_SKIMAGE = Path(skimage.data.__file__).parent
_EVERYDAY = ("chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png", "hubble_deep_field.jpg")
_GREY = ("camera.png", "coins.png", "moon.png", "cell.png", "page.png", "text.png", "brick.png")


def _read(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def portraits():
    astronaut = _read(_SKIMAGE / "astronaut.png")
    admiral = _read(Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg"))
    return [astronaut, astronaut[20:220, 130:320], admiral, admiral[100:360, 150:380]]


def everyday():
    return [*(_read(_SKIMAGE / name) for name in _EVERYDAY), *map(load_sample_image, ("china.jpg", "flower.jpg"))]


def other_medical():
    return [_read(_SKIMAGE / name) for name in ("retina.jpg", "ihc.png")]


def greyscale():
    return [_read(_SKIMAGE / name) for name in _GREY]


def document(seed):
    """A letter with a coloured stamp, on white or tinted paper, under uneven light."""
    random = np.random.default_rng(seed)
    paper = [(255, 255, 255), (238, 228, 205), (228, 200, 180), (215, 215, 225)][seed % 4]
    page = Image.new("RGB", (620, 877), paper)
    pen, size = ImageDraw.Draw(page), int(random.integers(11, 22))
    for top in range(60, 800, round(1.6 * size)):
        line = "".join(random.choice(list("etaoinshrdlu   "), 1000 // size))
        pen.text((50, top), line, (30, 30, 50), ImageFont.load_default(size))
    x, y, radius = *random.integers(200, 450, 2), random.integers(40, 110)
    pen.ellipse(
        (x - radius, y - radius, x + radius, y + radius), [(150, 40, 40), (110, 70, 45), (40, 60, 150)][seed % 3]
    )
    light = np.linspace(random.uniform(0.8, 1), 1, 620)[:, None]
    return np.clip(np.asarray(page) * light + random.normal(0, 2, (877, 620, 1)), 0, 255).astype(np.uint8)


def screenshot(seed):
    """Flat panels, labels and a round avatar."""
    random = np.random.default_rng(seed)
    screen = Image.new("RGB", (960, 600), [(250, 250, 250), (32, 33, 40), (240, 222, 205)][seed % 3])
    pen = ImageDraw.Draw(screen)
    for _ in range(random.integers(2, 8)):
        left, top, width, height = random.integers((0, 0, 100, 30), (800, 520, 400, 150))
        pen.rectangle((left, top, left + width, top + height), tuple(random.integers(60, 255, 3).tolist()))
        pen.text((left + 8, top + 6), "Open recent files", "black", ImageFont.load_default(15))
    pen.ellipse((400, 220, 560, 380), (120, 80, 55))
    return np.asarray(screen)


def close_ups(pictures, count, seed=0) -> Iterator[np.ndarray]:
    """Random crops, of a fifth to two thirds of the width."""
    random = np.random.default_rng(seed)
    for number in range(count):
        picture = pictures[number % len(pictures)]
        width = round(random.uniform(0.2, 0.67) * picture.shape[1])
        height = min(3 * width // 4, picture.shape[0])
        top, left = random.integers((picture.shape[0] - height + 1, picture.shape[1] - width + 1))
        yield np.ascontiguousarray(picture[top : top + height, left : left + width])


KINDS = {
    "portraits": portraits,
    "everyday photos": everyday,
    "a retina and a tissue section": other_medical,
    "greyscale pictures": greyscale,
    "documents": lambda: [document(seed) for seed in range(8)],
    "screenshots": lambda: [screenshot(seed) for seed in range(6)],
}
