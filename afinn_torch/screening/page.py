"""The page for one photo."""

import base64
import io
from functools import cache, partial

import cv2
import numpy as np
from PIL import Image

from afinn_features.arrays import Mask, Pixels
from afinn_features.catalogue import CATALOGUE
from afinn_features.images import DETAIL_SIZE
from afinn_features.measures import Lesion
from afinn_features.measures.clinical import draw_feature
from afinn_features.measures.clinical.picture import draw_evidence
from afinn_features.segmentation.overlays import OUTLINE_COLOUR, draw_outline
from afinn_torch.plots.pages import environment
from afinn_torch.screening.result import Decision, Grounds, Screening

DOUBTFUL_COLOUR = (255, 190, 0)


def render_case(screening: Screening, *, fragment: bool = False) -> str:
    """A whole page, or with `fragment` only its content. Pictures are inline, and carry no metadata."""
    return (
        environment("afinn_torch.screening")
        .get_template("case.html")
        .render(
            case=screening,
            photo=_outlined_photo(screening),
            evidence=cache(partial(_evidence, screening.grounds)) if screening.grounds else None,
            catalogue=CATALOGUE,
            Decision=Decision,
            fragment=fragment,
        )
    )


def _outlined_photo(screening: Screening) -> str | None:
    photo, grounds = screening.photo, screening.grounds
    if photo is None:
        return None
    if grounds is None:
        return _data_url(photo.detail)
    colour = DOUBTFUL_COLOUR if grounds.outline_doubt else OUTLINE_COLOUR
    scale = DETAIL_SIZE / max(photo.detail.shape)  # so that the line is as thin on a small photo
    enlarged = cv2.resize(photo.detail, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    return _data_url(draw_outline(enlarged, grounds.measurement.outline.mask, colour))


def _evidence(grounds: Grounds, name: str) -> str:
    """A clinical feature is tinted where it was found, any other over the region that it sums up."""
    lesion = grounds.measurement.lesion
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
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=85, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
