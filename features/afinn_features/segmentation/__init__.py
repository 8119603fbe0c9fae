"""Finding the lesion in a photo."""

from importlib import import_module
from pathlib import Path

from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.segmentation.classical import ClassicalSegmenter
from afinn_features.segmentation.outline import NoLesionError, Outline, Segmenter

__all__ = ["ClassicalSegmenter", "NoLesionError", "Outline", "Segmenter", "load_segmenter"]


def load_segmenter(choice: StrPath = "classical") -> Segmenter:
    """`classical`, `learned` (the shipped weights), or a weights file. Only the last two import torch."""
    if choice == "classical":
        return ClassicalSegmenter()
    if choice != "learned" and not Path(choice).is_file():
        raise InputError(f"the segmenter must be 'classical', 'learned' or a weights file; there is no file {choice}")
    learned = import_module("afinn_features.segmentation.learned").LearnedSegmenter
    segmenter: Segmenter = learned(None if choice == "learned" else Path(choice))
    return segmenter
