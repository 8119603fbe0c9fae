"""Skin-corrected colour on a grid of pixels, and findings made on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.morphology import signed_distance

REFERENCE_SKIN = np.array([224, 184, 164], np.float32) / 255
REFERENCE_LIGHTNESS = 77.6  # that skin's CIELAB L
FAINT = 0.02  # an optical density that is lost in the skin's own grain
PALE = 0.25  # a density under which a hue is faded, because it is mostly noise


@dataclass(frozen=True)
class Finding:
    """A feature's value, and a function that shows where it came from: strengths from 0 to 1 on the photo."""

    value: float
    where: Callable[[], Floats]

    def in_doublings(self, faint: float) -> "Finding":
        """log2(1 + value / faint). Contrasts have a long tail, which grades cut at fixed steps would not fit."""
        return Finding(float(np.log2(1 + self.value / faint)), self.where)


@dataclass(frozen=True, eq=False)
class Plate:
    """`ratio` is RGB over the skin's, `mask` is never empty, and `placement` is the affine map to the photo."""

    ratio: Floats
    mask: Mask
    placement: Floats
    photo_shape: tuple[int, ...]

    @cached_property
    def lab(self) -> Floats:
        """CIELAB of the lesion as it would look on the reference skin."""
        return cv2.cvtColor(np.minimum(self.ratio * REFERENCE_SKIN, 1), cv2.COLOR_RGB2Lab)

    @cached_property
    def darkness(self) -> Floats:
        """CIELAB lightness below the skin's."""
        return np.asarray(REFERENCE_LIGHTNESS - self.lab[..., 0])

    @cached_property
    def density(self) -> Floats:
        """Optical density beyond the skin's, as (red, green, blue) planes."""
        return np.asarray(-np.log(np.ascontiguousarray(np.moveaxis(self.ratio, -1, 0))))

    @property
    def pigment(self) -> Floats:
        """Density in blue, where melanin absorbs most."""
        return np.asarray(self.density[2])

    @cached_property
    def redness(self) -> Floats:
        """Density in green beyond that in red, as a share of the density: high for blood, low for grey or black."""
        red, green, _ = self.density
        return np.asarray((green - red) / (np.abs(green) + PALE))

    @cached_property
    def warmth(self) -> Floats:
        """Likewise for blue beyond red: high for brown, 0 for grey, and negative for blue."""
        red, green, blue = self.density
        return np.asarray((blue - red) / (np.abs(green) + PALE))

    @cached_property
    def brown(self) -> Floats:
        """From 0 to 1, how far each pixel is brown: pigmented, and darker in blue than in green."""
        return np.asarray(ramp(self.warmth - self.redness, 0.03, 0.18) * ramp(self.pigment, 0.15, 0.35))

    @cached_property
    def pink(self) -> Floats:
        """From 0 to 1, how far each pixel is pink or red: darkest in green."""
        return np.asarray(ramp(self.warmth - self.redness, 0.1, -0.04) * ramp(self.redness, 0.06, 0.22))

    @cached_property
    def typical_pigment(self) -> float:
        return rms(self.pigment[self.mask]) + FAINT

    @cached_property
    def depth(self) -> Floats:
        """Distance inside the border, in this grid's pixels."""
        return signed_distance(self.mask)

    def band(self, outer: float, inner: float = np.inf) -> Mask:
        """The pixels between two depths, or the whole lesion if there are none."""
        band = (self.depth > outer) & (self.depth < inner)
        return band if band.any() else self.mask

    def finding(self, value: float, evidence: Floats, full: float = 1, region: Mask | None = None) -> Finding:
        """`evidence` is drawn in `region` (the lesion by default), and faintly unless it reaches `full`."""

        def where() -> Floats:
            shown = evidence * (self.mask if region is None else region)
            strength = np.clip(shown / max(full, 0.8 * float(shown.max())), 0, 1)
            return cv2.warpAffine(strength.astype(np.float32), self.placement, self.photo_shape[::-1])

        return Finding(float(value), where)

    def average(self, evidence: Floats, full: float, region: Mask | None = None) -> Finding:
        """The mean of `evidence` over `region`."""
        return self.finding(evidence[self.mask if region is None else region].mean(), evidence, full, region)

    def intensity(self, signal: Floats, full: float, region: Mask) -> Finding:
        """The root mean square of `signal` over `region`."""
        return self.finding(rms(signal[region]), np.abs(signal), full, region)

    def share(self, found: Mask) -> Finding:
        """The percentage of the lesion that `found` covers."""
        return self.finding(100 * np.count_nonzero(found & self.mask) / np.count_nonzero(self.mask), found)

    def cover(self, degree: Floats) -> Finding:
        """The same, where each pixel counts to a degree from 0 to 1."""
        return self.finding(100 * degree[self.mask].mean(), degree)


def ramp(values: Floats, start: float, full: float) -> Floats:
    """0 at `start`, 1 at `full`, straight between them and level beyond."""
    return np.asarray(np.clip((values - np.float32(start)) / np.float32(full - start), 0, 1))


def blur(values: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def slopes(values: Floats) -> tuple[Floats, Floats]:
    """The change a pixel along x and along y."""
    return cv2.Scharr(values, -1, 1, 0, scale=1 / 32), cv2.Scharr(values, -1, 0, 1, scale=1 / 32)


def rms(values: Floats) -> float:
    return float(np.sqrt(np.square(values).mean()))
