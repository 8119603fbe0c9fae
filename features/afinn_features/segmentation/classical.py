"""Dermatologist-like tumour area extraction."""

from collections.abc import Sequence

import cv2
import numpy as np

from afinn_features.images import Photo
from afinn_features.morphology import as_bytes, dilate, fill_holes
from afinn_features.segmentation.outline import NoLesionError, Outline, refuse_featureless, refuse_indistinct


class ClassicalSegmenter:
    weights_hash = None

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
    blue = cv2.GaussianBlur(photo.hairless[..., 2], (0, 0), 2)
    view = ~photo.frame
    threshold, _ = cv2.threshold(blue[view], 0, 1, cv2.THRESH_OTSU)
    count, labels = cv2.connectedComponents(as_bytes((blue <= threshold) & view))
    rows, columns = np.indices(blue.shape)
    central = np.exp(-((rows / blue.shape[0] - 0.5) ** 2 + (columns / blue.shape[1] - 0.5) ** 2) / 0.05)
    scores = np.bincount(labels.ravel(), central.ravel(), count)
    scores[0] = 0
    mask = dilate(fill_holes(labels == scores.argmax()), 3) & view
    refuse_indistinct(photo, mask)
    return Outline.of(photo, mask)
