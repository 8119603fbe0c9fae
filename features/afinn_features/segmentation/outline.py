"""What every segmenter returns, and the checks that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.images import ImageError, Photo, resize_mask
from afinn_features.masks import refuse_unfilled
from afinn_features.morphology import as_bytes, best_region, dilate, erode, picture_edge, signed_distance

UNSURE_BELOW = 0.65  # the Jaccard under which the ISIC 2018 challenge counted an outline as wrong
LEAST_CONTRAST = 4.0  # in CIELAB units
_LIGHTING_DISCOUNT = np.array([0.5, 1, 1], np.float32)
_NOISE_RATIO = 2.0  # of typical fine detail to the SD of the large shapes
MIN_LESION_PIXELS = 12
CUT_OFF_PIXELS = 24  # contact with the frame that is more than a graze
_STRAY_SHARE = 0.01  # of a mask; smaller parts are crumbs along its border
_WHOLE_PICTURE = 0.98


class NoLesionError(ImageError):
    """The photo shows nothing to outline."""

    def __str__(self) -> str:
        return f"no lesion found: {self.args[0]}"


@dataclass(frozen=True, eq=False)
class Outline:
    """A lesion's mask, lined up with `Photo.pixels`.

    `confidence` runs from 0 to 1 and estimates the Jaccard overlap with an expert's outline. `cut_off` says that
    the lesion runs into the frame or the picture's edge. `notes` say what is unusual about a given mask.
    """

    mask: Mask
    confidence: float
    cut_off: bool
    notes: tuple[str, ...] = ()

    @property
    def unsure(self) -> bool:
        return self.confidence < UNSURE_BELOW

    @property
    def leaves_no_skin(self) -> bool:
        return bool(self.mask.mean() > _WHOLE_PICTURE)

    @classmethod
    def of(cls, photo: Photo, mask: Mask, confidence: float = 1.0) -> "Outline":
        """Flag a mask that is cut off; raise NoLesionError for one that is empty or a speck."""
        if np.count_nonzero(mask) < MIN_LESION_PIXELS:
            raise NoLesionError("the outline is empty or a speck")
        limit = dilate(photo.frame, 5) | dilate(picture_edge(mask.shape), 1)  # outlines stop a little short of a frame
        return cls(mask, float(confidence), bool(np.count_nonzero(mask & limit) >= CUT_OFF_PIXELS))

    @classmethod
    def given(cls, photo: Photo, mask: Mask) -> "Outline":
        """The one lesion in a user's mask from `read_mask`: its largest part. It must be filled."""
        refuse_unfilled(mask)
        sizes = cv2.connectedComponentsWithStats(as_bytes(mask))[2][1:, cv2.CC_STAT_AREA]
        parts, notes = int((sizes >= max(MIN_LESION_PIXELS, _STRAY_SHARE * sizes.sum())).sum()), []
        if parts > 1:
            mask = best_region(mask, np.ones(mask.shape))
            notes.append(f"the mask has {parts} separate parts; only the largest was measured")
        outline = cls.of(photo, mask)
        if outline.leaves_no_skin:
            notes.append("the mask covers the whole picture, so no border or skin could be measured")
        return replace(outline, notes=tuple(notes))


class Segmenter(Protocol):
    """Outlines photos in batches. A photo's outline does not depend on the others in its batch."""

    @property
    def method(self) -> str:
        """Its name in extraction settings."""

    @property
    def weights_hash(self) -> str | None:
        """The SHA-256 of the weights file, if there is one."""

    def outline(self, photos: Sequence[Photo]) -> list[Outline | NoLesionError]:
        """An outline for each photo, or the reason for refusing it."""


def refuse_featureless(photo: Photo) -> None:
    """Raise NoLesionError for a blank picture, noise, or skin in which only the lighting varies."""
    size = (photo.frame.shape[1] // 4, photo.frame.shape[0] // 4)
    view = erode(~resize_mask(photo.frame, size), 2)
    colours = cv2.blur(cv2.resize(photo.lab, size, interpolation=cv2.INTER_AREA), (2, 2))[view]
    if view.mean() < 0.05 or np.ptp(colours, axis=0).max() < 1:
        raise NoLesionError("the picture is blank")
    grey = photo.luminance.astype(np.float32)
    coarse = cv2.blur(cv2.blur(grey, (17, 17)), (17, 17))
    lighting = _cubic_terms(view.shape)[view]
    fit = np.linalg.lstsq(lighting.T @ lighting, lighting.T @ colours)[0]
    unexplained = np.linalg.norm(colours - lighting @ fit, axis=1)
    if unexplained.max() < LEAST_CONTRAST:
        raise NoLesionError("the picture is plain skin")
    detail = (grey - coarse)[~photo.frame]
    if np.median(np.abs(detail[::7])) > _NOISE_RATIO * coarse[~photo.frame].std():
        raise NoLesionError("the picture is noise")


@lru_cache(maxsize=4)
def _cubic_terms(shape: tuple[int, ...]) -> Floats:
    x, y = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape[::-1]))
    return np.stack([x**i * y**j for i in range(4) for j in range(4 - i)], axis=-1)


def refuse_indistinct(photo: Photo, mask: Mask) -> None:
    """Raise NoLesionError if `mask` differs from the skin around it no more than plain skin and lighting do."""
    inside = mask & ~photo.frame
    if not inside.any():
        return
    depth = signed_distance(mask)
    around = (depth < 0) & (depth > -max(12, np.sqrt(np.count_nonzero(mask) / np.pi) / 2)) & ~photo.frame
    skin = np.array(cv2.mean(photo.lab, as_bytes(around if around.any() else inside))[:3])
    change = (cv2.blur(photo.lab, (5, 5))[inside] - skin.astype(np.float32)) * _LIGHTING_DISCOUNT
    if np.sqrt(np.square(change).sum() / len(change)) < LEAST_CONTRAST:
        raise NoLesionError("nothing stands out from the skin")
