"""What every segmenter returns, and the checks that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from afinn_features.arrays import Mask
from afinn_features.images import ImageError, Photo
from afinn_features.morphology import dilate, picture_edge

UNSURE_BELOW = 0.65  # the Jaccard under which the ISIC 2018 challenge counted an outline as wrong
MIN_LESION_PIXELS = 12
CUT_OFF_PIXELS = 12  # contact with the frame that is more than a graze


class NoLesionError(ImageError):
    """The photo shows nothing to outline."""

    def __str__(self) -> str:
        return f"no lesion found: {self.args[0]}"


@dataclass(frozen=True, eq=False)
class Outline:
    """A lesion's mask, lined up with `Photo.pixels`.

    `confidence` runs from 0 to 1 and estimates the Jaccard overlap with an expert's outline. `cut_off` says that
    the lesion runs into the frame or the picture's edge.
    """

    mask: Mask
    confidence: float
    cut_off: bool

    @property
    def unsure(self) -> bool:
        return self.confidence < UNSURE_BELOW

    @classmethod
    def of(cls, photo: Photo, mask: Mask, confidence: float = 1.0) -> "Outline":
        """Flag a mask that is cut off; raise NoLesionError for one that is empty or a speck."""
        if np.count_nonzero(mask) < MIN_LESION_PIXELS:
            raise NoLesionError("the outline is empty or a speck")
        limit = dilate(photo.frame | picture_edge(mask.shape), 1)
        return cls(mask, float(confidence), bool(np.count_nonzero(mask & limit) >= 2 * CUT_OFF_PIXELS))


class Segmenter(Protocol):
    """Outlines photos in batches. A photo's outline does not depend on the others in its batch."""

    @property
    def weights_hash(self) -> str | None:
        """The SHA-256 of the weights file, if there is one."""

    def outline(self, photos: Sequence[Photo]) -> list[Outline | NoLesionError]:
        """An outline for each photo, or the reason for refusing it."""


def refuse_featureless(photo: Photo) -> None:
    """Raise NoLesionError for a blank picture or noise."""
    view = ~photo.frame
    if view.mean() < 0.05:
        raise NoLesionError("the picture is blank")
    grey = photo.luminance.astype(np.float32)
    smooth = cv2.GaussianBlur(grey, (0, 0), 3)
    if np.ptp(smooth[view]) < 4:
        raise NoLesionError("the picture is blank")
    if (grey - smooth)[view].std() > 3 * smooth[view].std():
        raise NoLesionError("the picture is noise")


def refuse_indistinct(photo: Photo, mask: Mask) -> None:
    """Raise NoLesionError if `mask` holds nothing that stands out from the skin around it."""
    around = dilate(mask, 12) & ~mask & ~photo.frame
    if mask.any() and around.any() and np.linalg.norm(photo.lab[mask].mean(0) - photo.lab[around].mean(0)) < 1.5:
        raise NoLesionError("nothing stands out from the skin")
