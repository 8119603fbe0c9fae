"""Finding the lesion in a photo."""

from importlib import import_module
from pathlib import Path

from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.segmentation.classical import ClassicalSegmenter
from afinn_features.segmentation.outline import NoLesionError, Outline, Segmenter

__all__ = ["METHODS", "ClassicalSegmenter", "NoLesionError", "Outline", "Segmenter", "load_segmenter"]

METHODS = ("classical", "learned", "learned-fast")


def load_segmenter(choice: StrPath = "classical") -> Segmenter:
    """One of METHODS, or a weights file to use as `learned` uses the shipped one. `classical` imports no torch."""
    if choice == "classical":
        return ClassicalSegmenter()
    if choice not in METHODS and not Path(choice).is_file():
        raise InputError(f"the segmenter must be {', '.join(METHODS)} or a weights file; there is no file {choice}")
    learned = import_module("afinn_features.segmentation.learned.segmenter")
    segmenter: Segmenter = (
        learned.FastLearnedSegmenter()
        if choice == "learned-fast"
        else learned.LearnedSegmenter(None if choice == "learned" else Path(choice))
    )
    return segmenter
