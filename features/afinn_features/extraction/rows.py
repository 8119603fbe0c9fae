"""The workers' side of an extraction. It imports no pandas, so that they start quickly."""

import hashlib
from collections.abc import Sequence

import numpy as np

from afinn_features.extraction.journal import Row
from afinn_features.images import ImageError
from afinn_features.measures import Lesion, measure
from afinn_features.segmentation.batch import Outlined, PhotoFile, SegmenterName, outline_files


def measure_files(files: Sequence[PhotoFile], segmenter: SegmenterName | None, names: Sequence[str]) -> list[Row]:
    return [_row(outlined, names) for outlined in outline_files(files, segmenter)]


def _row(outlined: Outlined, names: Sequence[str]) -> Row:
    photo, outline = outlined.photo, outlined.outline
    if photo is None:
        return Row(str(outline))
    digest = hashlib.sha256(photo.pixels.tobytes()).hexdigest()[:32]
    if isinstance(outline, ImageError):
        return Row(str(outline), digest)
    values = np.array(list(measure(Lesion(photo, outline.mask), names).values()))
    return Row("ok", digest, values.tobytes(), outline.unsure, outline.cut_off, "; ".join(outline.notes))
