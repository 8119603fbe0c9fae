"""Drawing a feature's evidence on the lesion."""

import cv2
import numpy as np

from afinn_features.arrays import Floats, Pixels
from afinn_features.measures.lesion import Lesion

PICTURE_SIZE = 384
TINT = np.array([0, 230, 255], np.float32)  # cyan is no colour of skin, and survives red-green colour blindness
OPACITY = 0.55


def draw_evidence(lesion: Lesion, strength: Floats, whole: bool = False) -> Pixels:
    """A square close-up with the outline in white, tinted by `strength` (0 to 1, lined up with the mask).

    With `whole`, it shows all of the photo.
    """
    rows, columns = (slice(0, extent) for extent in lesion.mask.shape) if whole else lesion.box
    side = max((1 if whole else 1.25) * max(rows.stop - rows.start, columns.stop - columns.start), 48)
    centre = np.array([columns.start + columns.stop, rows.start + rows.stop]) / 2

    def enlarged(image: Floats) -> Floats:
        scale = np.array(image.shape[1::-1]) / lesion.mask.shape[::-1]
        step = scale * side / PICTURE_SIZE
        placement = np.column_stack([np.diag(step), scale * (centre - side / 2) + step / 2 - 0.5])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, placement, (PICTURE_SIZE, PICTURE_SIZE), flags=flags)

    opacity = OPACITY * np.clip(enlarged(strength), 0, 1)[..., None]
    picture = np.rint(enlarged(lesion.photo.detail) * (1 - opacity) + TINT * opacity).astype(np.uint8)
    inside = enlarged(cv2.GaussianBlur(lesion.mask.astype(np.float32), (0, 0), 0.6)) > 0.5
    outlines, _ = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(picture, outlines, -1, (255, 255, 255), 1, cv2.LINE_AA)
