"""Colour relative to the lesion's own skin, which cancels exposure, colour cast and skin tone."""

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.measures.lesion import Lesion
from afinn_features.morphology import as_bytes, dilate

FLARE = 0.02  # of the skin's brightness, added to each ratio so that noise in black does not rule its logarithm
INK_TINT = 0.12  # optical density in red and green beyond that in blue; melanin's is negative

Window = tuple[slice, slice]


def relative_to_skin(lesion: Lesion, window: Window) -> Floats:
    """Each RGB value in `window` over the skin's, with frame, stickers and ink painted out."""
    pixels = lesion.photo.hairless[window].astype(np.float32)
    ring = lesion.photo.hairless[lesion.skin].astype(np.float32)
    light = np.percentile(ring, 75, axis=0)
    ring = ring[(ring[:, 1] >= light[1]) | ~_is_inky(_over(ring, light))]
    ratio = _over(pixels, np.median(ring, axis=0))
    mask = lesion.mask[window]
    return _painted_out(ratio, _find_ink(ratio, mask) | (lesion.photo.frame[window] & ~mask), mask)


def _over(pixels: Floats, skin: Floats) -> Floats:
    return np.asarray((pixels / np.maximum(skin, 1) + FLARE) / (1 + FLARE), np.float32)


def _is_inky(ratio: Floats) -> Mask:
    red, green, blue = np.moveaxis(ratio, -1, 0)
    return np.asarray((red * green < np.exp(-2 * INK_TINT) * blue * blue) & (green < 0.9))


def _find_ink(ratio: Floats, mask: Mask) -> Mask:
    """Violet or blue marks that lie mostly outside the lesion; a blue-white veil lies inside."""
    inky = _is_inky(ratio)
    count, labels = cv2.connectedComponents(as_bytes(inky))
    is_mark = np.bincount(labels[inky & ~mask], minlength=count) > np.bincount(labels[inky & mask], minlength=count)
    return dilate(np.take(is_mark, np.asarray(labels, int)), 2)


def _painted_out(ratio: Floats, unwanted: Mask, mask: Mask) -> Floats:
    """Fill from the nearby pixels on the same side of the outline, so that no false edge appears."""
    for side in (mask, ~mask):
        hidden, kept = unwanted & side, ~unwanted & side
        if hidden.any() and kept.any():
            weight = kept.astype(np.float32)
            sums = cv2.blur(cv2.merge([ratio * weight[..., None], weight]), (15, 15))[hidden]
            far = np.array(cv2.mean(ratio, as_bytes(kept))[:3])
            ratio[hidden] = (sums[:, :3] + 0.02 * far) / (sums[:, 3:] + 0.02)
    return ratio
