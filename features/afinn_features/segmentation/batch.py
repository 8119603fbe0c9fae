"""Reading and outlining a batch of files, where one bad file costs only its own result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from afinn_features.errors import InputError
from afinn_features.images import ImageError, Photo, read_mask, read_photo
from afinn_features.segmentation import METHODS, Outline, Segmenter, load_segmenter

if TYPE_CHECKING:  # it brings pandas, which workers do without
    from afinn_features import folders

CRASHED = "crashed: the process reading this image died twice"


@dataclass(frozen=True)
class PhotoFile:
    """A photo's path, and that of its mask if it has one."""

    photo: Path
    mask: Path | None = None


def photo_files(photos: Sequence["folders.FoundPhoto"], masks: Mapping[str, Path]) -> list[PhotoFile]:
    """Pair photos with their masks, by absolute paths: a worker may run in another folder."""
    return [
        PhotoFile(photo.path.absolute(), masks[photo.id].absolute() if photo.id in masks else None) for photo in photos
    ]


@dataclass(frozen=True)
class Outlined:
    """An outline, or the reason for having none. `photo` is None if the file could not be read."""

    photo: Photo | None
    outline: Outline | ImageError


@dataclass(frozen=True)
class SegmenterName:
    """A segmenter as it travels to workers, each of which loads it once."""

    choice: str
    weights_hash: str | None

    @classmethod
    def of(cls, choice: str, segmenter: Segmenter) -> "SegmenterName":
        return cls(choice if choice in METHODS else str(Path(choice).absolute()), segmenter.weights_hash)

    def load(self) -> Segmenter:
        return _load(self)


@lru_cache(maxsize=2)
def _load(name: SegmenterName) -> Segmenter:
    segmenter = load_segmenter(name.choice)
    if segmenter.weights_hash != name.weights_hash:
        raise InputError(f"a worker found other weights for the segmenter {name.choice} than this run began with")
    return segmenter


def outline_files(files: Sequence[PhotoFile], segmenter: SegmenterName | None) -> list[Outlined]:
    """Outline with `segmenter`, or take each file's mask if it is None."""
    cv2.setNumThreads(1)  # at this size, threads cost more than they save
    photos = [_read(file.photo) for file in files]
    if segmenter is None:
        found = [
            _given(photo, file.mask) for photo, file in zip(photos, files, strict=True) if isinstance(photo, Photo)
        ]
    else:
        found = [*segmenter.load().outline([photo for photo in photos if isinstance(photo, Photo)])]
    outlines = iter(found)
    return [Outlined(photo, next(outlines)) if isinstance(photo, Photo) else Outlined(None, photo) for photo in photos]


def _read(path: Path) -> Photo | ImageError:
    try:
        return read_photo(path)
    except ImageError as error:
        return error


def _given(photo: Photo, mask: Path | None) -> Outline | ImageError:
    if mask is None:
        return ImageError("no mask: the folder of masks has none for this image")
    try:
        return Outline.given(photo, read_mask(mask, photo))
    except ImageError as error:
        return error
