"""How the lesion meets the skin, in windows of eight sizes along the border."""

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.catalogue.paper import BORDER_DIVISORS
from afinn_features.measures.lesion import Lesion
from afinn_features.morphology import as_bytes

SECTORS = 8
_WINDOWS = 64  # along the whole border, at least
_LEAST_SIDE = 2.0  # pixels; a smaller window holds nothing on one side


def measure_border(lesion: Lesion) -> dict[str, float]:
    """Windows are pooled within each sector, then sectors averaged. With no border in view: ratio 1, gradient 0."""
    sides = np.maximum(lesion.axes.major / np.array(BORDER_DIVISORS), _LEAST_SIDE)
    points = lesion.border[:: max(1, len(lesion.border) // _WINDOWS)]
    along, across = lesion.axes.project(points[:, 0], points[:, 1])
    sector = np.floor(np.arctan2(across, along) / (2 * np.pi) * SECTORS) % SECTORS
    pooling = (sector == np.arange(SECTORS)[:, None]).astype(float)
    centres = _on_the_border(lesion, points)
    inside, outside = (
        pooling @ _window_sums(lesion, region, centres, sides)
        for region in (lesion.tumour, lesion.usable & ~lesion.mask)
    )
    seen = (inside[..., 2:] > 0.1) & (outside[..., 2:] > 0.1)  # (side, sector, 1)
    inner, outer = (sums[..., :2] / np.maximum(sums[..., 2:], 0.1) for sums in (inside, outside))
    sectors_seen = np.maximum(seen.sum(axis=1), 1)
    ratio = 1 + ((np.maximum(inner, 1) / np.maximum(outer, 1) - 1) * seen).sum(axis=1) / sectors_seen
    gradient = ((outer - inner) * seen).sum(axis=1) / sectors_seen / (50 * sides / lesion.axes.major)[:, None]
    return {
        f"border_{channel}_{name}{divisor}": table[row, column]
        for name, table in (("ratio", ratio), ("gradient", gradient))
        for row, divisor in enumerate(BORDER_DIVISORS)
        for column, channel in enumerate(("blue", "luminance"))
    }


def _on_the_border(lesion: Lesion, points: Floats) -> Floats:
    """Contour pixels lie inside the mask: step half a pixel outwards, in coordinates where pixel 0 spans 0 to 1."""
    x, y = points.T  # never on the picture's edge
    slope = np.stack([lesion.depth[y, x + 1] - lesion.depth[y, x - 1], lesion.depth[y + 1, x] - lesion.depth[y - 1, x]])
    return np.asarray(points + 0.5 - 0.5 * (slope / np.maximum(np.hypot(*slope), 1e-6)).T)


def _window_sums(lesion: Lesion, region: Mask, centres: Floats, sides: Floats) -> Floats:
    """Blue, luminance and area of `region` in each window, as (side, window, 3).

    Interpolating a summed-area table counts pixels that a window partly covers by the part covered.
    """
    flags = as_bytes(region)
    table = cv2.integral(cv2.merge([lesion.photo.pixels[..., 2] * flags, lesion.photo.luminance * flags, flags]))
    height, width = region.shape
    reach = np.array([-0.5, 0.5])[:, None, None] * sides[:, None]
    x = np.clip(centres[:, 0] + reach, 0, width - 1e-6)[None]
    y = np.clip(centres[:, 1] + reach, 0, height - 1e-6)[:, None]
    right, down = (x % 1)[..., None], (y % 1)[..., None]
    index, flat = y.astype(int) * (width + 1) + x.astype(int), table.reshape(-1, 3)
    upper = flat.take(index, axis=0) * (1 - right) + flat.take(index + 1, axis=0) * right
    lower = flat.take(index + width + 1, axis=0) * (1 - right) + flat.take(index + width + 2, axis=0) * right
    corners = upper * (1 - down) + lower * down
    return np.asarray(corners[1, 1] - corners[1, 0] - corners[0, 1] + corners[0, 0])
