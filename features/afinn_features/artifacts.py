"""What in a photo is not skin: the frame, hair and glare. Lengths are pixels at the working size."""

import math
from functools import cache

import cv2
import numpy as np

from afinn_features.arrays import Mask, Pixels
from afinn_features.morphology import as_bytes, dilate


def find_frame(pixels: Pixels) -> Mask:
    """The dermoscope's dark surround, black or white margins, and coloured stickers at the picture's edge."""
    return dilate(~_field_of_view(pixels) | _stickers(pixels), 3)


def _field_of_view(pixels: Pixels) -> Mask:
    """The convex hull of what is lit, so that a black lesion which touches the surround stays in view."""
    red, green, blue = cv2.split(pixels)
    brightest, whiteness = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    lit = brightest > min(70, 0.45 * np.percentile(brightest[::4, ::4], 90))
    white = whiteness > 245
    margin = white.all(axis=0) | white.all(axis=1, keepdims=True)
    if np.count_nonzero(white & ~margin) < 0.05 * np.count_nonzero(~margin):  # otherwise the skin itself is white
        lit &= ~margin
    solid = cv2.morphologyEx(as_bytes(lit), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    contours, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    large = [contour for contour in contours if cv2.contourArea(contour) > 0.005 * lit.size]
    view = np.zeros(lit.shape, np.uint8)
    if large:
        cv2.fillConvexPoly(view, cv2.convexHull(np.concatenate(large)), (1,))
    return view.view(bool)


def _stickers(pixels: Pixels) -> Mask:
    """Crisp, vivid patches beside the lesion: green or blue, or orange or yellow and no darker than the skin."""
    hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)  # hue in steps of 2°
    _, usual_saturation, usual_value = np.median(hsv[::8, ::8].reshape(-1, 3), axis=0).tolist()
    warm = cv2.inRange(hsv, np.array([8, max(140, usual_saturation + 50), usual_value]), np.array([34.0, 255, 255]))
    vivid = cv2.bitwise_or(warm, cv2.inRange(hsv, np.array([35, 70, 90]), np.array([114, 255, 255])))
    found = np.zeros(vivid.shape, bool)
    if not 100 < cv2.countNonZero(vivid) < 0.5 * vivid.size:  # more than that is a colour cast
        return found
    height, width = vivid.shape
    for contour in cv2.findContours(vivid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, wide, high = cv2.boundingRect(contour)
        if cv2.contourArea(contour) > 100 and min(x, y, width - x - wide, height - y - high) < 12:
            patch = cv2.fillConvexPoly(np.zeros_like(vivid), cv2.convexHull(contour), (1,)).view(bool)
            if not patch[height // 2, width // 2] and _has_crisp_edge(pixels, patch):
                found |= patch
    return found


def _has_crisp_edge(pixels: Pixels, patch: Mask) -> bool:
    """Paper ends abruptly; a blue nevus or a tinted corner fades."""
    around = dilate(patch, 4) & ~patch
    rim = dilate(around, 3) & patch
    return bool(np.linalg.norm(pixels[rim].mean(axis=0) - pixels[around].mean(axis=0)) > 40)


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
    thin = as_bytes(darkness > cv2.convertScaleAbs(cv2.blur(darkness, (15, 15)), alpha=0.8, beta=6))
    straight = np.zeros_like(thin)
    for line in _lines(11, 16):
        straight |= cv2.morphologyEx(thin, cv2.MORPH_OPEN, line)
    strokes, _ = cv2.findContours(straight, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    long = [stroke for stroke in strokes if math.hypot(*cv2.boundingRect(stroke)[2:]) >= 24]
    hair = straight & cv2.drawContours(np.zeros_like(thin), long, -1, (1,), cv2.FILLED)
    return dilate(dilate(hair.view(bool), 2) & thin.view(bool), 1)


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
