"""Finding a photo that lies inside a screenshot or a border. Lengths are pixels of `Photo.detail`."""

from typing import TypeVar

import cv2
import numpy as np

from afinn_features.arrays import Mask, Pixels
from afinn_features.images import Part, Photo
from afinn_features.morphology import as_bytes

Picture = TypeVar("Picture", Mask, Pixels)

_LEAST_SIDE = 48
_RIVAL = 0.3  # of the largest picture's area; a smaller one is a thumbnail or an icon
_STEP = 6  # colour levels
_MOST = 0.8  # of an edge's length, since other things may lie against it
_NEAR, _FAR = 2, 5  # resizing and JPEG smear an edge as far as the first
_THIN_MARGIN, _HAIRLINE = 0.2, 0.1  # of the picture; outlining copes with this much black or white, and of any colour


def find_inner_pictures(photo: Photo) -> list[Part]:
    """The pictures that end at a straight edge before the photo does, the largest first."""
    pixels = photo.detail
    height, width = pixels.shape[:2]
    blocks = cv2.connectedComponentsWithStats(as_bytes(_textured(pixels)))[2][1:].tolist()
    blocks.sort(key=lambda block: -block[cv2.CC_STAT_AREA])
    parts: list[Part] = []
    for x, y, wide, high, area in blocks:
        if area < _RIVAL * blocks[0][cv2.CC_STAT_AREA] or min(wide, high) < _LEAST_SIDE:
            break
        left, top, right, bottom = _box(pixels, x, y, x + wide, y + high)
        part = Part(left / width, top / height, right / width, bottom / height)
        if min(right - left, bottom - top) >= _LEAST_SIDE and part not in parts and _leaves_a_border(photo, part):
            parts.append(part)
    return parts


def cut_out(picture: Picture, part: Part) -> Picture:
    left, top, right, bottom = part.box((picture.shape[1], picture.shape[0]))
    return np.ascontiguousarray(picture[top:bottom, left:right])


def _leaves_a_border(photo: Photo, part: Part) -> bool:
    view, inner = ~photo.frame, cut_out(~photo.frame, part)
    return bool(inner.size < (1 - _THIN_MARGIN) * view.size or view.sum() - inner.sum() > _HAIRLINE * view.size)


def _textured(pixels: Pixels) -> Mask:
    """Blocks in which colour varies nearly everywhere: photos do, and panels and lines of text do not."""
    red, green, blue = cv2.split(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    varied = cv2.blur(as_bytes(cv2.max(cv2.max(red, green), blue) > 0) * np.uint8(255), (3, 3)) > 128
    return np.asarray(cv2.morphologyEx(as_bytes(varied), cv2.MORPH_OPEN, np.ones((17, 17), np.uint8)) > 0)


def _box(pixels: Pixels, left: int, top: int, right: int, bottom: int) -> tuple[int, int, int, int]:
    """The straight edges around a block's centre. Text may have joined the block, so each pair narrows the search."""
    x, y = (left + right) // 2, (top + bottom) // 2
    for _ in range(2):
        searched = left, top, right, bottom
        left, right = _span(pixels[_central(top, bottom)], x)
        top, bottom = _span(pixels[:, _central(left, right)].swapaxes(0, 1), y)
        if (left, top, right, bottom) == searched:
            break
    return left, top, right, bottom


def _central(start: int, stop: int) -> slice:
    return slice(start + (stop - start) // 5, stop - (stop - start) // 5, max(1, (stop - start) // 50))


def _span(band: Pixels, middle: int) -> tuple[int, int]:
    """The columns of `band` that lie between the straight edges nearest to `middle`."""
    rows, width = np.pad(band.astype(np.int16), [(0, 0), (_FAR, _FAR), (0, 0)], "edge"), band.shape[1]
    far_left, left, right, far_right = (rows[:, _FAR + x : _FAR + x + width] for x in (-_FAR, -_NEAR, _NEAR, _FAR))

    def size(change: Pixels) -> Pixels:
        return np.asarray(np.maximum.reduce([np.abs(change[..., channel]) for channel in range(3)]))

    # At an edge, unlike at a hair or a slope, the colour changes at once, and then stays or has nothing left to show.
    step = size(right - left)
    stays = size(far_right - right + left - far_left) < 0.5 * step
    plain_beyond = np.where(np.arange(width) < middle, size(left - far_left), size(far_right - right)) <= 1
    edges = np.flatnonzero(((step >= _STEP) & (stays | plain_beyond)).mean(axis=0) > _MOST)
    return int(edges[edges < middle].max(initial=-1)) + 1, int(edges[edges > middle].min(initial=width))
