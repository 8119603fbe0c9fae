"""The page for one photo."""

import base64
import io
from functools import cache, partial

from PIL import Image

from afinn_features.arrays import Pixels
from afinn_features.catalogue import CATALOGUE
from afinn_features.measures.clinical import draw_feature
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
    return _data_url(draw_outline(photo.detail, grounds.measurement.outline.mask, colour))


def _evidence(grounds: Grounds, name: str) -> str | None:
    """Only clinical features have a place on the lesion."""
    return _data_url(draw_feature(grounds.measurement.lesion, name)) if CATALOGUE[name].family == "clinical" else None


def _data_url(pixels: Pixels) -> str:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=85, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
