"""A lesion as the clinical features see it: against its own skin, close up, and on a round chart."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.measures.lesion import Lesion
from afinn_features.morphology import signed_distance

REFERENCE_SKIN = np.array([224, 184, 164], np.float32) / 255
REFERENCE_LIGHTNESS = 77.6
FLARE = 4  # levels added before a ratio, so that noise in black does not rule it
MARGIN = 12  # pixels of skin kept around the close-up
CHART_SIZE = 72
CHART_RADIUS = 24

# Each chart pixel's position in lesion radii.
Y, X = (np.mgrid[:CHART_SIZE, :CHART_SIZE].astype(np.float32) - (CHART_SIZE - 1) / 2) / CHART_RADIUS
RADIUS = np.hypot(X, Y)


@dataclass(frozen=True)
class Finding:
    """A feature's value, and a function that shows where it came from: strengths from 0 to 1 on the photo."""

    value: float
    where: Callable[[], Floats]


@dataclass(frozen=True, eq=False)
class Plate:
    """Skin-corrected colour on one grid of pixels. `placement` is the affine map from that grid to the photo."""

    lab: Floats
    density: Floats
    mask: Mask
    placement: Floats
    photo_shape: tuple[int, ...]

    @cached_property
    def darkness(self) -> Floats:
        """CIELAB lightness below the skin's."""
        return np.asarray(REFERENCE_LIGHTNESS - self.lab[..., 0])

    @cached_property
    def pigment(self) -> Floats:
        """Optical density in blue, where melanin absorbs most."""
        return np.ascontiguousarray(self.density[..., 2])

    @cached_property
    def depth(self) -> Floats:
        return signed_distance(self.mask)

    def mean(self, values: Floats) -> float:
        return float(values[self.mask].mean())

    def finding(self, value: float, evidence: Floats, full: float = 1, within: Mask | None = None) -> Finding:
        """`evidence` on this grid is drawn at full strength from `full` upwards, inside the lesion or `within`."""

        def where() -> Floats:
            strength = np.clip(evidence / np.float32(full), 0, 1) * (self.mask if within is None else within)
            return cv2.warpAffine(strength.astype(np.float32), self.placement, self.photo_shape[::-1])

        return Finding(float(value), where)

    def averaged(self, evidence: Floats, full: float = 1) -> Finding:
        """The finding whose value is the mean of `evidence` over the lesion."""
        return self.finding(self.mean(evidence), evidence, full)


@dataclass(frozen=True, eq=False)
class View:
    """`close_up` is the photo cropped to the lesion. On `chart`, the lesion's ellipse is a circle of fixed size."""

    lesion: Lesion
    close_up: Plate
    chart: Plate

    @classmethod
    def of(cls, lesion: Lesion) -> "View":
        rows, columns = (slice(max(side.start - MARGIN, 0), side.stop + MARGIN) for side in lesion.box)
        skin = np.median(lesion.photo.hairless[lesion.skin], axis=0).astype(np.float32)
        ratio = (lesion.photo.hairless[rows, columns] + np.float32(FLARE)) / (skin + FLARE)
        corner = np.array([[1.0, 0, columns.start], [0, 1, rows.start]])
        close_up = _plate(ratio, lesion.mask[rows, columns], corner, lesion)
        return cls(lesion, close_up, _chart(lesion, ratio, close_up))


def _plate(ratio: Floats, mask: Mask, placement: Floats, lesion: Lesion) -> Plate:
    lab = cv2.cvtColor(np.minimum(ratio * REFERENCE_SKIN, 1), cv2.COLOR_RGB2Lab)
    return Plate(lab, -np.log(ratio), mask, placement, lesion.mask.shape)


def _chart(lesion: Lesion, ratio: Floats, close_up: Plate) -> Plate:
    axes = lesion.axes
    cos, sin = np.cos(axes.angle), np.sin(axes.angle)
    stretch = np.array([[cos, -sin], [sin, cos]]) * [axes.major, axes.minor] / (2 * CHART_RADIUS)
    placement = np.column_stack([stretch, [axes.x, axes.y] - stretch.sum(axis=1) * (CHART_SIZE - 1) / 2])
    to_close_up = placement - close_up.placement * [0, 0, 1]
    step = max(float(np.sqrt(np.linalg.det(stretch))), 1)

    def charted(values: Floats, border: int) -> Floats:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(blur(values, step / 2), to_close_up, X.shape, flags=flags, borderMode=border)

    cover = charted(close_up.mask.astype(np.float32), cv2.BORDER_CONSTANT)
    return _plate(charted(ratio, cv2.BORDER_REPLICATE), cover >= cover.max() / 2, placement, lesion)


def blur(values: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def slopes(values: Floats) -> tuple[Floats, Floats]:
    """The change a pixel along x and along y."""
    return cv2.Scharr(values, -1, 1, 0, scale=1 / 32), cv2.Scharr(values, -1, 0, 1, scale=1 / 32)
