"""The page's pictures, as data URLs."""

import base64

import cv2
import numpy as np

from afinn_features.arrays import Mask, Pixels
from afinn_features.catalogue import CATALOGUE
from afinn_features.images import DETAIL_SIZE
from afinn_features.measures import Lesion
from afinn_features.measures.clinical import draw_feature
from afinn_features.measures.clinical.picture import draw_evidence
from afinn_features.segmentation.overlays import OUTLINE_COLOUR, draw_outline
from afinn_torch.screening.result import ScreeningRecord

DOUBTFUL_COLOUR = (255, 190, 0)


def photo_url(screening: ScreeningRecord) -> str | None:
    """The photo, with its outline if it has one."""
    photo, grounds = screening.photo, screening.grounds
    if photo is None:
        return None
    if grounds is None:
        return _data_url(photo.detail)
    colour = DOUBTFUL_COLOUR if grounds.outline_doubt else OUTLINE_COLOUR
    scale = DETAIL_SIZE / max(photo.detail.shape)  # so that the line is as thin on a small photo
    enlarged = cv2.resize(photo.detail, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    return _data_url(draw_outline(enlarged, grounds.measurement.outline.mask, colour))


def evidence_url(lesion: Lesion, name: str) -> str:
    """A clinical feature is tinted where it was found, any other over the region that it sums up."""
    if CATALOGUE[name].family == "clinical":
        return _data_url(draw_feature(lesion, name))
    return _data_url(draw_evidence(lesion, _region(lesion, name).astype(np.float32) * np.float32(0.6)))


def _region(lesion: Lesion, name: str) -> Mask:
    """The paper's features are named after their region."""
    place = name.partition("_")[0]
    if place.startswith("dark"):
        return lesion.tumour & (lesion.photo.luminance <= int(place.removeprefix("dark")))
    regions = {"periphery": lesion.periphery, "skin": lesion.skin, "border": np.abs(lesion.depth) < 3}
    return regions.get(place, lesion.tumour)


def _data_url(pixels: Pixels) -> str:
    encoded = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"
