"""Outlining photos with a trained network."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import v2

from afinn_features.arrays import Floats, Mask, Pixels
from afinn_features.images import Photo
from afinn_features.morphology import as_bytes, fill_holes
from afinn_features.segmentation.learned.network import fold_batch_norms, has_fast_bfloat16
from afinn_features.segmentation.learned.weights import SHIPPED, SHIPPED_LONGER, read_weights
from afinn_features.segmentation.outline import NoLesionError, Outline, refuse_featureless, refuse_indistinct

Pose = tuple[bool, int]  # whether the picture is mirrored, and its quarter turns after that

_EVERY_POSE = [(flip, turns) for flip in (False, True) for turns in range(4)]
# For each corner in reading order, the two poses that bring it to the top left. They mirror each other diagonally.
_CORNER_POSES = [
    [(False, 0), (True, 1)],
    [(False, 1), (True, 0)],
    [(False, 3), (True, 2)],
    [(False, 2), (True, 3)],
]
_REFUSE_BELOW = 0.4  # a confidence at which under a tenth of the outline is certain
_CLOSEST, _WIDEST = 0.35, 0.85  # a close-up's side, as a share of the photo's


class LearnedSegmenter:
    """Averages a network's answers over a photo's eight flips and quarter turns, so none of them changes the outline.

    `weights` is a file from `afinn train-segmenter`; None stands for the shipped one.
    """

    method = "learned"

    def __init__(self, weights: Path | None = None) -> None:
        self._weights = read_weights(weights or SHIPPED)

    @property
    def weights_hash(self) -> str:
        return self._weights.sha256

    def outline(self, photos: Sequence[Photo]) -> list[Outline | NoLesionError]:
        """An outline for each photo, or the reason for refusing it."""
        outlines: list[Outline | NoLesionError] = []
        for photo in photos:
            try:
                outlines.append(self._outline(photo))
            except NoLesionError as refusal:
                outlines.append(refusal)
        return outlines

    def _outline(self, photo: Photo) -> Outline:
        refuse_featureless(photo)
        poses, close_up_poses = self._poses(photo)
        probabilities = self._probabilities(photo.pixels, poses)
        mask = _main_region(probabilities)
        if window := _close_up(mask):
            closer = self._probabilities(photo.pixels[window], close_up_poses)
            probabilities[window] = (probabilities[window] + closer) / 2
            mask = _main_region(probabilities)
        outline = Outline.of(photo, mask, _confidence(probabilities, mask))
        if outline.confidence < _REFUSE_BELOW:
            raise NoLesionError("the network sees no more than a trace of one")
        if outline.unsure:  # when it is sure, the network tells a faint lesion from skin better than contrast does
            refuse_indistinct(photo, mask)
        return outline

    def _poses(self, photo: Photo) -> tuple[Sequence[Pose], Sequence[Pose]]:
        """The poses for the whole photo, and those for a close-up."""
        return _EVERY_POSE, _EVERY_POSE

    def _logits(self, squares: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bfloat16(squares.device)):
            logits: Tensor = self._weights.network(squares)
        return logits

    @torch.inference_mode()
    def _probabilities(self, pixels: Pixels, poses: Sequence[Pose]) -> Floats:
        """Each pixel's probability of being lesion, averaged over the poses."""
        side = self._weights.recipe.size
        square = v2.functional.resize(torch.from_numpy(pixels / np.float32(255)).permute(2, 0, 1), [side, side])
        squares = torch.stack([(square.flip(2) if flip else square).rot90(turns, (1, 2)) for flip, turns in poses])
        answers = self._logits(squares)[:, 0].sigmoid()
        total = torch.zeros(side, side)
        for answer, (flip, turns) in zip(answers, poses, strict=True):
            total += answer.rot90(-turns).flip(1) if flip else answer.rot90(-turns)
        return np.asarray(cv2.resize(total.numpy() / len(poses), pixels.shape[1::-1]))


class FastLearnedSegmenter(LearnedSegmenter):
    """Longer-trained weights in two poses instead of eight, and in float32 on every processor.

    The poses follow the photo's brightest corner, so a flipped or turned copy shows the network the same pictures.
    """

    method = "learned-fast"

    def __init__(self) -> None:
        super().__init__(SHIPPED_LONGER)
        fold_batch_norms(self._weights.network)

    def _poses(self, photo: Photo) -> tuple[Sequence[Pose], Sequence[Pose]]:
        light = photo.luminance
        height, width = (side // 2 for side in light.shape)
        lower, right = light[-height:].sum() > light[:height].sum(), light[:, -width:].sum() > light[:, :width].sum()
        corner = 2 * int(lower) + int(right)
        return _CORNER_POSES[corner], _CORNER_POSES[3 - corner]  # other poses make other mistakes

    def _logits(self, squares: Tensor) -> Tensor:
        logits: Tensor = self._weights.network(squares)
        return logits


def _main_region(probabilities: Floats) -> Mask:
    """The connected region that holds the most probability, without holes."""
    likely = probabilities > 0.5
    if not likely.any():
        raise NoLesionError("the network sees only skin")
    regions = cv2.connectedComponents(as_bytes(likely))[1]
    return fill_holes(regions == np.bincount(regions[likely], probabilities[likely]).argmax())


def _close_up(mask: Mask) -> tuple[slice, slice] | None:
    """A window of the photo's own shape around a small lesion, twice its size; None for a large one."""
    left, top, width, height = cv2.boundingRect(as_bytes(mask))
    share = max(_CLOSEST, 2 * height / mask.shape[0], 2 * width / mask.shape[1])
    if share > _WIDEST:
        return None

    def span(start: int, length: int, extent: int) -> slice:
        margin = round((share * extent - length) / 2)  # the same on both sides, or a flip would move the window
        first = min(max(start - margin, 0), extent - length - 2 * margin)
        return slice(first, first + length + 2 * margin)

    return span(top, height, mask.shape[0]), span(left, width, mask.shape[1])


def _confidence(probabilities: Floats, mask: Mask) -> float:
    """The Jaccard index to expect, from the overlap of the strictest and the loosest plausible outline.

    The line was fitted on photos held out from training. Poses that disagree widen the gap between the two.
    """
    certain, possible = mask & (probabilities > 0.8), mask | (probabilities > 0.2)
    return 0.34 + 0.64 * int(certain.sum()) / int(possible.sum())
