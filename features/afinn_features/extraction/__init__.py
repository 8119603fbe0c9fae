"""Measuring photos: one at a time, or a whole folder in parallel."""

from afinn_features.extraction.photo import Measurement, measure_photo
from afinn_features.extraction.settings import ExtractionSettings

__all__ = ["ExtractionSettings", "Measurement", "measure_photo"]
