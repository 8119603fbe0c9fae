"""A photo at half the working size, as its difference from the skin that would be there without a lesion."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.images import Photo, resize_mask
from afinn_features.morphology import dilate, distance_to, picture_edge
from afinn_features.segmentation.outline import NoLesionError

_SKIN_BAND = 16  # pixels from the edge of the view, where most of the picture is skin
_STIFFNESS = np.diag([1e-6, 0.02, 0.02, 0.02])  # holds the skin surface flat where little skin is seen


@dataclass(frozen=True, eq=False)
class Scene:
    """`difference` is CIELAB minus the fitted skin; `contrast` is its size, counting what pigment does most.

    `view` is what the frame leaves, and `inset` each pixel's distance from the edge of it.
    """

    view: Mask
    inset: Floats
    difference: Floats
    contrast: Floats

    @classmethod
    def of(cls, photo: Photo) -> "Scene":
        size = (photo.frame.shape[1] // 2, photo.frame.shape[0] // 2)
        lab = cv2.medianBlur(cv2.resize(photo.lab, size, interpolation=cv2.INTER_AREA), 3)
        view = ~resize_mask(photo.frame, size)
        inset = distance_to(~view | picture_edge(view.shape))
        difference = (lab - _skin_surface(lab, (inset > 1) & (inset < _SKIN_BAND))) * view[..., None]
        lighter, redder, yellower = cv2.split(difference)
        contrast = np.sqrt(
            np.maximum(-lighter, 0.15 * lighter) ** 2
            + (0.7 * redder) ** 2
            + np.maximum(1.8 * yellower, -0.15 * yellower) ** 2
        )
        violet_ink = dilate((lab[..., 1] > 6) & (lab[..., 2] < 0) & (yellower < -8), 1)
        contrast[violet_ink] *= 0.3
        return cls(view, inset, difference, cv2.GaussianBlur(contrast, (0, 0), 1))


@lru_cache(maxsize=4)
def positions(shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Each pixel's x and y, from -1 to 1 across the picture."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in shape[::-1]))
    return x, y


def _skin_surface(lab: Floats, band: Mask) -> Floats:
    """A tilted, vignetted plane for each channel, fitted to `band` while ignoring what does not fit."""
    x, y = positions(band.shape)
    terms = np.stack([np.ones_like(x), x, y, x * x + y * y], axis=-1)
    sampled = band[::3, ::3]
    if np.count_nonzero(sampled) < 10:
        raise NoLesionError("too little of the picture is lit")
    terms[..., 1:] -= terms[::3, ::3][sampled].mean(axis=0)[1:]
    design, colours = terms[::3, ::3][sampled], lab[::3, ::3][sampled]
    weights = (colours[:, 0] >= np.percentile(colours[:, 0], 30)).astype(float)  # a large lesion reaches the band
    for _ in range(3):
        weighted = design.T * weights
        fit = np.linalg.solve(weighted @ design + _STIFFNESS * weights.sum(), weighted @ colours)
        misfit = np.linalg.norm(colours - design @ fit, axis=1)
        weights = 1 / (1 + (misfit / (1.5 * np.median(misfit) + 0.3)) ** 2) ** 2
    fit[3, 0] = min(fit[3, 0], 0)  # a lens darkens the corners; skin that darkens inwards is the lesion
    return np.asarray(terms.reshape(-1, 4) @ fit.astype(np.float32)).reshape(lab.shape)
