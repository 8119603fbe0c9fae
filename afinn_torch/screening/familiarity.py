"""Telling a dermoscopic photo from everything else, on which the rules' answer would mean nothing.

Cameras differ too much in colour and exposure for those to say much. What they share is softness: skin under a
dermoscope has no objects, and so few hard edges. Each limit lies at or past the extreme of ISIC 2017's training
and validation photos. Lengths are pixels at the working size.
"""

import cv2
import numpy as np

from afinn_features.arrays import Floats, Mask, Pixels
from afinn_features.images import ImageError, Photo
from afinn_features.morphology import erode
from afinn_features.segmentation import Outline

_LEAST_COLOUR = 5  # levels between a pixel's highest and lowest channel
_MOST_FLAT = 0.6  # the share of pixels that equal all their neighbours
_MOST_CHROMA, _LEAST_LIGHTNESS = 60, 20  # CIELAB
_ROUGH, _SMOOTH = 46, 3  # the range of grey levels among neighbours
# The CIELAB step that 3% of the view exceeds. Less is allowed where the outline too suggests that it is no lesion.
_HARD_EDGES, _HARD_EDGES_IF_CUT_OFF, _HARD_EDGES_IF_VAGUE = 30, 25, 15
_VAGUE_BELOW = 0.75


class UnfamiliarError(ImageError):
    """The picture is not of the kind that the model learned from."""

    def __str__(self) -> str:
        return f"unlike the training images: {self.args[0]}"


def refuse_unfamiliar_picture(photo: Photo) -> None:
    """Raise UnfamiliarError for what shows without an outline: no colour, or flat colour."""
    view = ~photo.frame
    if not view.any() or np.ptp(photo.luminance) == 0:
        return  # the segmenter says that it is blank
    red, green, blue = cv2.split(photo.pixels)
    colour = cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)
    if np.percentile(colour[view], 99.5) < _LEAST_COLOUR:
        raise UnfamiliarError("the picture has no colour")
    if np.mean(_local_range(photo.luminance)[view] == 0) > _MOST_FLAT:
        raise UnfamiliarError("the picture is made of flat colours, like a screenshot or a drawing")


def refuse_unfamiliar_scene(photo: Photo, outline: Outline) -> None:
    """Raise UnfamiliarError if the outline does not lie in a close-up of skin."""
    view = _or_everything(erode(~photo.frame, 4))
    around = _or_everything(view & ~outline.mask)
    roughness = _local_range(photo.luminance)
    paper, ink = np.percentile(roughness[around], [25, 80])
    if paper < _SMOOTH and ink > _ROUGH:
        raise UnfamiliarError("the picture looks like a printed page")

    smooth = cv2.medianBlur(photo.pixels, 7)  # without hairs, but with edges as hard as they were
    lab = cv2.cvtColor(smooth.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    edges = np.percentile(np.linalg.norm(_local_range(lab)[view], axis=1), 97)
    if edges > _edge_limit(outline) or np.median(roughness[outline.mask]) > _ROUGH:
        raise UnfamiliarError("the picture has the hard edges of a face, an object or a scene, not of skin close up")
    if np.median(lab[around, 0]) < _LEAST_LIGHTNESS:
        raise UnfamiliarError("the picture is too dark around the outline")
    if np.median(np.linalg.norm(lab[view, 1:], axis=1)) > _MOST_CHROMA:
        raise UnfamiliarError("the picture's colours are too vivid for skin")


def _edge_limit(outline: Outline) -> float:
    if outline.confidence < _VAGUE_BELOW:
        return _HARD_EDGES_IF_VAGUE
    return _HARD_EDGES_IF_CUT_OFF if outline.cut_off else _HARD_EDGES


def _local_range(image: Pixels | Floats) -> Floats:
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))


def _or_everything(region: Mask) -> Mask:
    return region if region.any() else ~region
