"""Telling the lesion from the background in a mask file, and refusing a picture that is no mask."""

import cv2
import numpy as np
from PIL import Image

from afinn_features.arrays import Floats, Mask
from afinn_features.decoding import ImageError, fitted
from afinn_features.morphology import as_bytes, best_region, distance_to, erode, fill_holes, picture_edge

WHAT_A_MASK_IS = "a mask is a black picture with the whole lesion filled in white"
_CHECKED_SIDE = 256
_MOST_LABELS = 8
# How far blur or JPEG's ringing may reach from the border, in pixels at the checked size, and how much shade may lie
# beyond that, as a share of the step from background to lesion
_GREY_EDGE, _COLOURED_EDGE = (8, 0.05), (2, 0.12)
_LARGEST_HOLE = 0.35  # of the filled shape
_LEAST_SOLID = 0.55  # the share of its convex hull that a lesion fills; 99% of experts' masks fill over 0.75
_MOST_OF_THE_EDGE = 0.9
_THINNEST = 1 / 12  # width over length


def lesion_pixels(image: Image.Image) -> Mask:
    """True on the lesion. Raises ImageError for a photo, an overlay, a negative or a fine line."""
    values = _values(image)
    low, high = float(values.min()), float(values.max())
    if not low < high:
        return np.asarray(values > 0)
    if _is_on_a_light_ground(image, values, (low + high) / 2):
        values, low, high = -values.astype(np.float32), -high, -low
    size = fitted(image.size, min(_CHECKED_SIDE, max(image.size)))
    sample = np.asarray(Image.fromarray(values).resize(size, Image.Resampling.NEAREST), np.float32)
    levels = np.unique(sample)
    if len(levels) <= _MOST_LABELS:  # parts numbered 1, 2, 3 or painted in several colours all count
        high = next((level for level in levels[levels > low] if erode(sample == level, 2).any()), high)
    else:
        colours = np.asarray(image.resize(size, Image.Resampling.NEAREST).convert("RGB"))
        _refuse_photo(sample, (low + high) / 2, is_coloured=int((np.ptp(colours, axis=2) > 12).sum()) > 50)
    mask = np.asarray(values > (low + high) / 2)
    touched = cv2.resize(as_bytes(mask) * np.uint8(255), size, interpolation=cv2.INTER_AREA) > 0
    _refuse_negative(touched)
    if not erode(touched, 2).any():  # a fine line would be lost at the working size, and its reason with it
        refuse_unfilled(touched)
    return mask


def _values(image: Image.Image) -> Floats:
    if image.mode[0] in "IF":
        return np.nan_to_num(np.asarray(image, np.float32))
    if not image.has_transparency_data:
        return np.asarray(image.convert("L"))
    grey, alpha = (np.asarray(band) for band in image.convert("RGBA").convert("LA").split())
    visible = np.minimum(grey, alpha)
    return visible if visible.any() or alpha.all() else alpha  # the latter: black paint on a clear layer


def _is_on_a_light_ground(image: Image.Image, values: Floats, middle: float) -> bool:
    """Colour, or a palette's numbers, can show that the dark part is the paint. Black on white alone does not."""
    if image.mode not in ("P", "RGB", "RGBA"):
        return False
    edge = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    if (light_share := (edge > middle).mean()) <= 0.5:
        return False
    dark = values <= middle
    paint = np.median(np.asarray(image.convert("RGB"))[dark], axis=0)
    is_numbered = image.mode == "P" and light_share > _MOST_OF_THE_EDGE and np.asarray(image)[dark].all()
    return bool((np.ptp(paint) > 40 and values[dark].any()) or is_numbered)


def _refuse_photo(sample: Floats, middle: float, is_coloured: bool) -> None:
    """Away from its border, a mask is flat on both sides. Only a grey one has a wide, soft border."""
    sides = [side for side in (sample <= middle, sample > middle) if side.any()]
    levels = [np.median(sample[side]) for side in sides]
    border, tolerance = _COLOURED_EDGE if is_coloured else _GREY_EDGE
    insides = [erode(side, border) for side in sides]
    shaded = sum(
        np.count_nonzero(abs(sample[inside] - level) > tolerance * np.ptp(levels))
        for inside, level in zip(insides, levels, strict=True)
    )
    if shaded >= 0.1 * min(side.sum() for side in sides):
        raise ImageError(f"not a mask: it has the shades of a photo; {WHAT_A_MASK_IS}")


def _refuse_negative(mask: Mask) -> None:
    is_white_around = mask[picture_edge(mask.shape)].mean() > _MOST_OF_THE_EDGE and (fill_holes(mask) & ~mask).any()
    corners, centre = mask[[0, 0, -1, -1], [0, -1, 0, -1]], mask[len(mask) // 2, mask.shape[1] // 2]
    if is_white_around or (corners.sum() >= 3 and not centre):
        raise ImageError(f"not a mask: it is white all around and black inside; {WHAT_A_MASK_IS}")


def refuse_unfilled(mask: Mask) -> None:
    """Raise ImageError if the largest part is an outline or a line, whose measures would be those of the stroke."""
    part = best_region(mask, np.ones(mask.shape))
    length = max(cv2.boundingRect(as_bytes(part))[2:])
    if length < 8:  # a speck, which has a reason of its own
        return
    if part.sum() < (1 - _LARGEST_HOLE) * fill_holes(part).sum():
        raise ImageError(f"not a mask: it is an unfilled outline; {WHAT_A_MASK_IS}")
    if 2 * distance_to(~np.pad(part, 1)).max() <= max(2, _THINNEST * length):
        raise ImageError(f"not a mask: it is a line; {WHAT_A_MASK_IS}")
    if part.sum() < _LEAST_SOLID * cv2.contourArea(cv2.convexHull(np.argwhere(part))):
        raise ImageError(f"not a mask: it is an outline with a gap; {WHAT_A_MASK_IS}")
