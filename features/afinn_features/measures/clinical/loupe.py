"""The lesion under a loupe: light and dark spots and lines, at one and a half times the working size."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.measures.clinical.plate import blur, slopes
from afinn_features.measures.clinical.view import View
from afinn_features.measures.lesion import Lesion
from afinn_features.morphology import as_bytes, dilate

ZOOM = 1.5
MARGIN = 8  # working pixels
EDGE_DISCOUNT = 0.7  # the least that cancels a sharp edge at any distance from it


@dataclass(frozen=True)
class Marks:
    """How strongly each pixel lies on a spot or line of one width, in percent of the skin's brightness.

    They come from the two principal curvatures of brightness: a spot curves both ways, and a line one way only.
    `curvature` holds the Hessian's (xx + yy) / 2, (xx - yy) / 2 and xy, which give the curvature in any direction.
    `edge` is the slope at twice the scale.
    """

    dark_spots: Floats
    dark_lines: Floats
    light_spots: Floats
    light_lines: Floats
    curvature: tuple[Floats, ...]
    edge: Floats

    def without_edges(self) -> "Marks":
        """Brightness also curves beside a plain edge. There it slopes too, which cancels the false line."""
        line, spot = EDGE_DISCOUNT * self.edge, EDGE_DISCOUNT / 3 * self.edge
        return replace(
            self,
            dark_spots=np.maximum(self.dark_spots - spot, 0),
            dark_lines=np.maximum(self.dark_lines - line, 0),
            light_spots=np.maximum(self.light_spots - spot, 0),
            light_lines=np.maximum(self.light_lines - line, 0),
        )


class Loupe:
    """Brightness from the photo's detail. Colour stays at the working size, where a small JPEG still has it."""

    def __init__(self, view: View) -> None:
        lesion, photo = view.lesion, view.lesion.photo
        self._shape = view.close_up.mask.shape
        self._box = tuple(
            slice(max(side.start - MARGIN - outer.start, 0), min(side.stop + MARGIN - outer.start, extent))
            for side, outer, extent in zip(lesion.box, view.window, self._shape, strict=True)
        )
        rows, columns = self._box
        self._size = columns.stop - columns.start, rows.stop - rows.start
        size = np.rint(ZOOM * np.array(self._size)).astype(int)
        scale = np.array(photo.detail.shape[1::-1]) / lesion.mask.shape[::-1]
        step = scale * self._size / size
        corner = scale * (view.window[1].start + columns.start, view.window[0].start + rows.start)
        placement = np.column_stack([np.diag(step), corner + step / 2 - 0.5])
        detail = cv2.cvtColor(photo.detail, cv2.COLOR_RGB2GRAY).astype(np.float32)
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        grey = cv2.warpAffine(detail, placement, tuple(size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        # The root keeps marks inside dark pigment visible, without magnifying the noise in black as a logarithm would.
        self._brightness = 200 * np.sqrt(np.maximum(grey, 0) / max(float(np.median(photo.luminance[lesion.skin])), 1))
        self._clear = ~dilate((_real_hair(lesion) | photo.frame)[view.window][self._box], 2)

    def marks(self, sigma: float) -> Marks:
        """Those about 2.5 `sigma` working pixels wide, lined up with the close-up. Hair and the frame show none."""
        sigma *= ZOOM
        smooth = blur(self._brightness, sigma) * np.float32(sigma**2)
        xx, yy = (cv2.Sobel(smooth, -1, dx, 2 - dx, ksize=1) for dx in (2, 0))
        xy = cv2.Sobel(smooth, -1, 1, 1, scale=1 / 4)
        mean, stretch = (xx + yy) / 2, (xx - yy) / 2
        spread = cv2.magnitude(stretch, xy)
        most, least = mean + spread, mean - spread
        strengths = (least, most - np.abs(least), -most, -least - np.abs(most))
        dark_spots, dark_lines, light_spots, light_lines = (self._placed(np.maximum(each, 0)) for each in strengths)
        edge = self._placed(2 * sigma * cv2.magnitude(*slopes(blur(self._brightness, 2 * sigma))))
        curvature = tuple(map(self._placed, (mean, stretch, xy)))
        return Marks(dark_spots, dark_lines, light_spots, light_lines, curvature, edge)

    def _placed(self, values: Floats) -> Floats:
        placed = np.zeros(self._shape, np.float32)
        placed[self._box] = cv2.resize(values, self._size, interpolation=cv2.INTER_AREA) * self._clear
        return placed


def _real_hair(lesion: Lesion) -> Mask:
    """`Photo.hair` also takes in a bold network. A hair runs on over the skin, or is dark even in red light."""
    photo = lesion.photo
    count, strands = cv2.connectedComponents(as_bytes(photo.hair))
    on_skin, in_all = (np.bincount(strands[part], minlength=count) for part in (photo.hair & ~lesion.mask, photo.hair))
    dark = photo.pixels[..., 0] < 0.8 * photo.hairless[..., 0]
    return np.asarray(photo.hair & (np.take(on_skin > 0.2 * in_all, np.asarray(strands, int)) | dilate(dark, 1)))
