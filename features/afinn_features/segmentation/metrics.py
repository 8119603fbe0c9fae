"""How well an outline agrees with the truth."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from afinn_features.arrays import Mask
from afinn_features.morphology import distance_to, erode, picture_edge

FAILURE_BELOW = 0.3  # the Jaccard under which an outline has missed the lesion


@dataclass(frozen=True)
class Agreement:
    """Overlap from 0 to 1, and distances between the two borders in pixels."""

    jaccard: float
    dice: float
    precision: float
    recall: float
    hausdorff: float
    hd95: float
    empty: bool = False  # nothing was predicted


@dataclass(frozen=True)
class AgreementSummary:
    """Means over every image, the empty outlines included."""

    mean: Agreement
    images: int
    failures: int
    empty: int


def agreement(predicted: Mask, truth: Mask) -> Agreement:
    """Compare two masks of one shape.

    HD95 is the larger of the two directed 95th percentiles. If only one mask is empty, overlap is 0 and both
    distances are the picture's diagonal, so that a miss can never improve a mean.
    """
    if predicted.shape != truth.shape:
        raise ValueError(f"masks of shapes {predicted.shape} and {truth.shape} cannot be compared")
    predicted, truth = np.asarray(predicted, bool), np.asarray(truth, bool)
    found, wanted, shared = (int(np.count_nonzero(mask)) for mask in (predicted, truth, predicted & truth))
    if not found and not wanted:
        return Agreement(1.0, 1.0, 1.0, 1.0, 0.0, 0.0, empty=True)
    if not found or not wanted:
        diagonal = float(np.hypot(*truth.shape))
        return Agreement(0.0, 0.0, 0.0, 0.0, diagonal, diagonal, empty=not found)
    ours, theirs = _border(predicted), _border(truth)
    directed = distance_to(theirs)[ours], distance_to(ours)[theirs]
    return Agreement(
        jaccard=shared / (found + wanted - shared),
        dice=2 * shared / (found + wanted),
        precision=shared / found,
        recall=shared / wanted,
        hausdorff=max(float(distances.max()) for distances in directed),
        hd95=max(float(np.percentile(distances, 95)) for distances in directed),
    )


def summarise(agreements: Sequence[Agreement]) -> AgreementSummary:
    empty = sum(one.empty for one in agreements)
    means = np.mean([astuple(one)[:-1] for one in agreements], axis=0)
    failures = sum(one.jaccard < FAILURE_BELOW for one in agreements)
    return AgreementSummary(Agreement(*means.tolist()), len(agreements), failures, empty)


def _border(mask: Mask) -> Mask:
    return np.asarray(mask & (~erode(mask, 1) | picture_edge(mask.shape)))
