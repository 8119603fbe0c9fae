"""One outlined lesion, with the work that feature families share computed once."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.images import Photo
from afinn_features.morphology import as_bytes, dilate, longest_contour, picture_edge, signed_distance

PERIPHERY_SHARE = 0.3
SKIN_RING = (0.04, 0.2)  # distance from the border, in major axes
MIN_SKIN_PIXELS = 30


@dataclass(frozen=True)
class Axes:
    """The ellipse with the lesion's second moments: pixels, and the major axis's angle from x towards y."""

    x: float
    y: float
    major: float
    minor: float
    angle: float

    def project(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Pixel positions as distances from the centre along the major and the minor axis."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return (x - self.x) * cos + (y - self.y) * sin, (y - self.y) * cos - (x - self.x) * sin


@dataclass(frozen=True, eq=False)
class Lesion:
    """A photo and a mask that is not empty. Every array is lined up with `photo.pixels`.

    The regions `tumour`, `periphery`, `interior` and `skin` leave out hair, glare and the frame, and are never empty.
    """

    photo: Photo
    mask: Mask

    @cached_property
    def usable(self) -> Mask:
        """Neither frame, hair nor glare."""
        return ~(self.photo.frame | self.photo.hair | self.photo.glare)

    @cached_property
    def tumour(self) -> Mask:
        return _first_filled(self.mask & self.usable, self.mask)

    @cached_property
    def depth(self) -> Floats:
        """Distance to the border in pixels: positive inside, negative outside."""
        return signed_distance(self.mask)

    @cached_property
    def periphery(self) -> Mask:
        """The band inside the border that holds 30% of the area."""
        depths = self.depth[self.mask]
        rank = int(PERIPHERY_SHARE * len(depths))
        return _first_filled(self.tumour & (self.depth <= np.partition(depths, rank)[rank]), self.tumour)

    @cached_property
    def interior(self) -> Mask:
        return _first_filled(self.tumour & ~self.periphery, self.tumour)

    @cached_property
    def skin(self) -> Mask:
        """A ring of normal skin. Where the lesion fills the view, the lightest twentieth of the view stands in."""
        near, far = (max(share * self.axes.major, least) for share, least in zip(SKIN_RING, (2, 8), strict=True))
        outside = self.usable & ~self.mask
        for region in (outside & (self.depth <= -near) & (self.depth >= -far), outside):
            if np.count_nonzero(region) >= MIN_SKIN_PIXELS:
                return np.asarray(region)
        view = outside | self.tumour
        return np.asarray(view & (self.photo.luminance >= np.percentile(self.photo.luminance[view], 95)))

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def box(self) -> tuple[slice, slice]:
        """The rows and columns that hold the mask."""
        x, y, width, height = cv2.boundingRect(as_bytes(self.mask))
        return slice(y, y + height), slice(x, x + width)

    @cached_property
    def axes(self) -> Axes:
        moments = cv2.moments(as_bytes(self.mask), binaryImage=True)
        xx, yy, xy = (moments[name] / self.area for name in ("mu20", "mu02", "mu11"))
        mean, spread = (xx + yy) / 2 + 1 / 12, np.hypot((xx - yy) / 2, xy)  # 1/12 is a pixel's own variance
        return Axes(
            x=moments["m10"] / self.area,
            y=moments["m01"] / self.area,
            major=4 * float(np.sqrt(mean + spread)),
            minor=4 * float(np.sqrt(mean - spread)),
            angle=float(np.arctan2(2 * xy, xx - yy)) / 2,
        )

    @cached_property
    def contour(self) -> Floats:
        """The (x, y) pixels along the edge of the largest region, in order."""
        return longest_contour(self.mask)

    @cached_property
    def border(self) -> Floats:
        """The points of `contour` that meet skin rather than the frame or the picture's edge. May be empty."""
        cut = dilate(self.photo.frame | picture_edge(self.mask.shape), 1)
        return np.asarray(self.contour[~cut[self.contour[:, 1], self.contour[:, 0]]])

    @cached_property
    def hsv(self) -> Floats:
        """Hue in degrees, saturation from 0 to 1 and value from 0 to 255."""
        return cv2.cvtColor(self.photo.pixels.astype(np.float32), cv2.COLOR_RGB2HSV)


def _first_filled(preferred: Mask, fallback: Mask) -> Mask:
    return preferred if preferred.any() else fallback
