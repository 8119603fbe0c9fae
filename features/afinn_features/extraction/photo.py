"""From one photo to its features."""

from dataclasses import dataclass

from afinn_features.arrays import Mask
from afinn_features.extraction.settings import ExtractionSettings
from afinn_features.images import Photo
from afinn_features.measures import Lesion, measure
from afinn_features.segmentation import NoLesionError, Outline, Segmenter


@dataclass(frozen=True)
class Measurement:
    outline: Outline
    lesion: Lesion
    features: dict[str, float]


def measure_photo(
    photo: Photo, settings: ExtractionSettings, *, segmenter: Segmenter | None = None, mask: Mask | None = None
) -> Measurement:
    """Outline and measure one photo; raises an ImageError with the reason if that cannot be done.

    A `mask` from `read_mask(source, photo)` takes the segmenter's place. For many photos, pass
    `segmenter=settings.load_segmenter()` so that it is loaded once.
    """
    outline = (
        Outline.given(photo, mask) if mask is not None else (segmenter or settings.load_segmenter()).outline([photo])[0]
    )
    if isinstance(outline, NoLesionError):
        raise outline
    lesion = Lesion(photo, outline.mask)
    return Measurement(outline, lesion, measure(lesion, settings.feature_names))
