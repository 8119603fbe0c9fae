"""What in a photo is not skin: the frame, hair and glare. Lengths are pixels at the working size."""

from functools import cache

import cv2
import numpy as np

from afinn_features.arrays import Mask, Pixels
from afinn_features.morphology import as_bytes, dilate


def find_frame(pixels: Pixels) -> Mask:
    """Dark regions that reach a corner, outside the convex field of view."""
    red, green, blue = cv2.split(pixels)
    brightest = cv2.max(cv2.max(red, green), blue)
    dark = brightest < 60
    _, labels = cv2.connectedComponents(as_bytes(dark))
    corners = np.unique(labels[[0, 0, -1, -1], [0, -1, 0, -1]])
    frame = np.isin(labels, corners[corners > 0])
    return dilate(frame, 3)


@cache
def _lines(length: int, count: int) -> list[Pixels]:
    lines = []
    for angle in np.arange(count) * np.pi / count:
        half = length // 2
        x, y = round(half * np.cos(angle)), round(half * np.sin(angle))
        lines.append(cv2.line(np.zeros((length, length), np.uint8), (half - x, half - y), (half + x, half + y), (1,)))
    return lines


def find_hair(pixels: Pixels) -> Mask:
    """Dark lines that are thin (grey closing removes them, as in DullRazor) and long (unlike dots and network)."""
    red = cv2.extractChannel(pixels, 0)  # pigment is faintest in red
    darkness = cv2.morphologyEx(red, cv2.MORPH_BLACKHAT, np.ones((5, 5), np.uint8))
    thin = as_bytes(darkness > 10)
    hair = np.zeros_like(thin)
    for line in _lines(9, 12):
        hair |= cv2.morphologyEx(thin, cv2.MORPH_OPEN, line)
    return dilate(hair.view(bool), 1)


def find_glare(pixels: Pixels) -> Mask:
    """Small, nearly white spots that are much brighter than their surroundings."""
    red, green, blue = cv2.split(pixels)
    whiteness = cv2.min(cv2.min(red, green), blue)
    excess = cv2.morphologyEx(whiteness, cv2.MORPH_TOPHAT, np.ones((7, 7), np.uint8))
    return dilate((excess > 45) & (whiteness > 180), 1)


def paint_over(pixels: Pixels, unwanted: Mask) -> Pixels:
    """Replace thin regions by the mean of the other pixels nearby."""
    if not unwanted.any():
        return pixels
    kept = as_bytes(~unwanted)
    total = cv2.boxFilter(cv2.bitwise_and(pixels, pixels, mask=kept), cv2.CV_16U, (9, 9), normalize=False)
    count = cv2.boxFilter(kept, cv2.CV_16U, (9, 9), normalize=False)
    mean = cv2.divide(total, cv2.merge([count] * 3), dtype=cv2.CV_8U)
    return cv2.copyTo(mean, as_bytes(unwanted & (count > 0)), pixels.copy())
