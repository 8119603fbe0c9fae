"""Dermatologist-like tumour area extraction, a reconstruction of Iyatomi et al.'s four phases.

`core` thresholds the contrast with the skin, cleans up the regions and selects the tumour; `growth` moves its
border to where dermatologists draw it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask
from afinn_features.images import Photo
from afinn_features.morphology import best_region, fill_holes
from afinn_features.segmentation.classical.core import find_core
from afinn_features.segmentation.classical.growth import border_cues, confidence_cues
from afinn_features.segmentation.classical.scene import Scene
from afinn_features.segmentation.classical.weights import BORDER_WEIGHTS, CONFIDENCE_WEIGHTS
from afinn_features.segmentation.outline import NoLesionError, Outline, refuse_featureless, refuse_indistinct


@dataclass(frozen=True)
class ClassicalSegmenter:
    """Outlines lesions with OpenCV and numpy alone."""

    method = "classical"
    weights_hash: None = None

    def outline(self, photos: Sequence[Photo]) -> list[Outline | NoLesionError]:
        outlines: list[Outline | NoLesionError] = []
        for photo in photos:
            try:
                outlines.append(_outline(photo))
            except NoLesionError as refusal:
                outlines.append(refusal)
        return outlines


def _outline(photo: Photo) -> Outline:
    refuse_featureless(photo)
    core = find_core(Scene.of(photo))
    odds = weigh(border_cues(core), BORDER_WEIGHTS)
    mask = mask_from_odds(photo, odds)
    refuse_indistinct(photo, mask)
    confidence = 1 / (1 + np.exp(-weigh(confidence_cues(core, odds), CONFIDENCE_WEIGHTS)))
    return Outline.of(photo, mask, float(confidence))


def weigh(cues: Mapping[str, Floats | float], weights: Mapping[str, float]) -> Floats:
    return np.asarray(sum(weight * cues[name] for name, weight in weights.items()))


def mask_from_odds(photo: Photo, odds: Floats) -> Mask:
    """The strongest region with positive log-odds, at the photo's working size and without holes."""
    enlarged = cv2.resize(cv2.GaussianBlur(odds, (0, 0), 0.7), photo.frame.shape[::-1])
    return fill_holes(best_region((enlarged > 0) & ~photo.frame, enlarged))
