"""Painting simple lesions at the working size, and measuring their clinical features."""

import numpy as np

from afinn_features.images import Photo
from afinn_features.measures import Lesion
from afinn_features.measures.clinical import measure_clinical

SKIN, TAN, BROWN = (224, 184, 164), (180, 130, 95), (110, 70, 45)
BLACK, WHITE, RED, BLUE = (35, 28, 28), (225, 210, 205), (190, 95, 100), (100, 110, 135)
Y, X = np.mgrid[:192, :256] - np.array([95.5, 127.5])[:, None, None]
R, ANGLE = np.hypot(X, Y), np.arctan2(Y, X)
DISC = R < 60
OVAL = np.hypot(X / 70, Y / 50) < 1


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


def painted(*layers):
    """Skin, then each (cover, colour) in turn."""
    picture = np.full((192, 256, 3), SKIN, float)
    for cover, colour in layers:
        picture += np.clip(cover, 0, 1)[..., None] * (np.array(colour) - picture)
    return np.rint(picture).astype(np.uint8)


def lesion_of(pixels, mask=DISC):
    return Lesion(Photo.from_array(np.ascontiguousarray(pixels)), np.ascontiguousarray(mask))


def features(*layers, mask=DISC):
    return measure_clinical(lesion_of(painted(*layers), mask))


def spots(radius, spacing):
    return np.hypot(X % spacing - spacing / 2, Y % spacing - spacing / 2) < radius


def honeycomb(level):
    """Spots on a hexagonal grid about 9 pixels apart; a higher level makes them smaller."""
    return sum(np.cos(0.8 * R * np.cos(ANGLE - turn * np.pi / 3)) for turn in range(3)) > level


def faded(width):
    return (60 - R) / width + 0.5
