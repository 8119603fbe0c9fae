"""Measuring photos: one at a time, or a whole folder in parallel."""

from afinn_features.extraction.photo import Measurement, measure_photo
from afinn_features.extraction.settings import GIVEN_MASKS, ExtractionSettings

__all__ = ["GIVEN_MASKS", "ExtractionSettings", "Measurement", "measure_photo"]
