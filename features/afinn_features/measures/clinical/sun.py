"""Sun damage: brown freckling and pink mottling of the skin around the lesion."""

import cv2
import numpy as np

from afinn_features.arrays import Floats
from afinn_features.measures.clinical.plate import Finding, Plate, blur
from afinn_features.measures.clinical.skin import relative_to_skin
from afinn_features.measures.clinical.view import View
from afinn_features.morphology import dilate

STEP = 4  # photo pixels in one of the plate's: finer colour does not survive a small JPEG
LEAST_SKIN = 30  # plate pixels


def find_sun_damage(view: View) -> dict[str, Finding]:
    lesion = view.lesion
    height, width = lesion.mask.shape
    size = round(width / STEP), round(height / STEP)

    def reduced(values: Floats) -> Floats:
        return cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_AREA)

    outside = reduced(lesion.depth < 0) > 0.5
    skin = reduced((lesion.depth < -6) & ~dilate(lesion.photo.frame, 6)) > 0.99
    skin = skin if np.count_nonzero(skin) >= LEAST_SKIN else outside
    if not skin.any():
        return {"sun_damage": view.chart.finding(0, np.zeros_like(view.chart.darkness))}
    steps = np.array([width, height]) / size
    placement = np.column_stack([np.diag(steps), (steps - 1) / 2])
    plate = Plate(
        reduced(relative_to_skin(lesion, (slice(0, height), slice(0, width)))), skin, placement, (height, width)
    )
    _, green, blue = plate.density
    weight = skin.astype(np.float32)
    near, far = (blur((blue - green) * weight, sigma) / (blur(weight, sigma) + 1e-4) for sigma in (1.5, 6))
    mottling = np.abs(near - far)
    # The median, so that one other mole or a dab of ink is not sun damage.
    return {"sun_damage": plate.finding(np.median(mottling[skin]), mottling, 0.04).in_doublings(0.004)}
