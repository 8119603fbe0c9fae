"""A neural segmenter with shipped weights. Outlining needs torch; only training needs Lightning."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from afinn_features.segmentation.learned.segmenter import LearnedSegmenter

__all__ = ["LearnedSegmenter"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from afinn_features.segmentation.learned.segmenter import LearnedSegmenter  # so that --help need not load torch

    return LearnedSegmenter
