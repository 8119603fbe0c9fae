"""Pictures whose features are known from geometry."""

import io

import numpy as np
from PIL import Image

from afinn_features.catalogue import FEATURE_SETS
from afinn_features.images import Photo
from afinn_features.measures import Lesion, measure

SKIN = (220, 180, 160)
BROWN = (120, 80, 60)
ROWS, COLUMNS = np.mgrid[:192, :256]


def ellipse(a, b=None, x=128, y=96, angle=0.0):
    along = (COLUMNS - x) * np.cos(angle) + (ROWS - y) * np.sin(angle)
    across = (ROWS - y) * np.cos(angle) - (COLUMNS - x) * np.sin(angle)
    return np.hypot(along / a, across / (b or a)) <= 1


def painted(mask, colour=BROWN, skin=SKIN):
    return np.where(mask[..., None], colour, skin).astype(np.uint8)


def paper_features(pixels, mask):
    return measure(Lesion(Photo.from_array(pixels), mask), FEATURE_SETS["paper"])


def encoded(image, file_format="PNG", **options):
    buffer = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(buffer, file_format, **options)
    return buffer.getvalue()


def jaccard(first, second):
    return (first & second).sum() / (first | second).sum()
