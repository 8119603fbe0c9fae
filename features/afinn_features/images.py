"""Reading photos and masks, whatever their format, depth, orientation and size."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from afinn_features import artifacts
from afinn_features.arrays import Floats, Mask, Pixels
from afinn_features.decoding import (
    ImageError,
    Size,
    Source,
    fitted,
    opened,
    orientation_of,
    srgb_pixels,
    stored_depth,
    upright,
)
from afinn_features.files import StrPath, written_whole
from afinn_features.masks import lesion_pixels
from afinn_features.morphology import as_bytes

WORKING_SIZE = 256  # the longer side at which lesions are outlined and measured
DETAIL_SIZE = 512
MIN_SIDE = 32
MAX_ASPECT = 8

__all__ = [
    "ImageError",
    "Part",
    "Photo",
    "Size",
    "Source",
    "line_up",
    "read_mask",
    "read_part",
    "read_photo",
    "resize_mask",
    "write_mask",
]


class Part(NamedTuple):
    """A rectangle of an upright picture, in shares of its width and height."""

    left: float
    top: float
    right: float
    bottom: float

    def box(self, size: Size) -> tuple[int, int, int, int]:
        """Its left, top, right and bottom in a picture of `size`."""
        left, top, right, bottom = (round(share * side) for share, side in zip(self, 2 * size, strict=True))
        return left, top, right, bottom


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright RGB photo, with the work that outlining and measuring share computed once.

    `pixels` has a longer side of WORKING_SIZE. `detail` is the same view at up to DETAIL_SIZE, as far as the
    original allows. `size` is the upright original's, and `orientation` the EXIF code that it was turned by.
    """

    pixels: Pixels
    detail: Pixels
    size: Size
    orientation: int = 1

    @classmethod
    def from_array(cls, rgb: Pixels, size: Size | None = None, orientation: int = 1) -> "Photo":
        """Wrap a uint8 (height, width, 3) array; `size` is the original's if `rgb` is already reduced."""
        size = size or (rgb.shape[1], rgb.shape[0])
        detail = _resized(rgb, fitted(size, min(max(*size, WORKING_SIZE), DETAIL_SIZE)))
        return cls(_resized(detail, fitted(size, WORKING_SIZE)), detail, size, orientation)

    @cached_property
    def luminance(self) -> Pixels:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    @cached_property
    def frame(self) -> Mask:
        """The dermoscope's dark surround, and black or white margins."""
        return artifacts.find_frame(self.pixels)

    @cached_property
    def hair(self) -> Mask:
        """Hairs and ruler marks."""
        return artifacts.find_hair(self.pixels) & ~self.frame

    @cached_property
    def glare(self) -> Mask:
        return artifacts.find_glare(self.pixels)

    @cached_property
    def hairless(self) -> Pixels:
        """`pixels` with hair and glare painted over from their surroundings."""
        return artifacts.paint_over(self.pixels, self.hair | self.glare)

    @cached_property
    def lab(self) -> Floats:
        """CIELAB of `hairless`, float32, with L from 0 to 100."""
        return cv2.cvtColor(self.hairless.astype(np.float32) * np.float32(1 / 255), cv2.COLOR_RGB2Lab)


def read_photo(source: Source) -> Photo:
    """Decode a file, or a file's bytes. Raises ImageError with the reason if that cannot be done."""
    with opened(source, "image") as image:
        depth, orientation = stored_depth(image), orientation_of(image)
        turned = orientation in (5, 6, 7, 8) and image.format != "TIFF"  # Pillow gives a TIFF's size already turned
        size = (image.height, image.width) if turned else image.size
        if min(size) < MIN_SIDE or max(size) > MAX_ASPECT * min(size):
            raise ImageError(
                f"image too small or narrow: {size[0]} x {size[1]} pixels; "
                f"each side must be at least {MIN_SIDE}, and at most {MAX_ASPECT} times the other"
            )
        image.draft(None, fitted(image.size, DETAIL_SIZE))  # JPEG can skip most of the decoding
        return Photo.from_array(srgb_pixels(upright(image, orientation), depth, 2 * DETAIL_SIZE), size, orientation)


def read_part(source: Source, part: Part) -> Photo:
    """A part of a file that `read_photo` accepts, with as much detail as a file of its own would give."""
    with opened(source, "image") as image:
        depth, whole = stored_depth(image), upright(image, orientation_of(image))
        cut = whole.crop(part.box(whole.size))
        return Photo.from_array(srgb_pixels(cut, depth, 2 * DETAIL_SIZE), cut.size)


def read_mask(source: Source, photo: Photo | None = None) -> Mask:
    """Decode a mask: at its own size, or lined up with `photo.pixels`. Raises ImageError for what is no mask."""
    with opened(source, "mask") as image:
        mask = lesion_pixels(upright(image, orientation_of(image)))
    if photo is None:
        return mask
    return resize_mask(line_up(mask, photo), (photo.pixels.shape[1], photo.pixels.shape[0]))


def line_up(mask: Mask, photo: Photo) -> Mask:
    """`mask` at its own scale, turned like the photo if it was drawn by a tool that ignores EXIF rotation.

    Where both ways fit the photo's shape, the mask stays as it is unless turning it clearly covers the lesion better.
    """
    ways = [mask]
    if photo.orientation != 1:
        ways.append(np.asarray(upright(Image.fromarray(as_bytes(mask)), photo.orientation)) > 0)
    width, height = photo.size
    fitting = [way for way in ways if abs(np.log(way.shape[1] * height / (way.shape[0] * width))) < 0.02]
    if not fitting:
        raise ImageError(
            f"mask does not fit: it is {mask.shape[1]} x {mask.shape[0]} pixels and the photo {width} x {height}"
        )
    if len(fitting) == 2 and _separation(fitting[1], photo) > 1.05 * _separation(fitting[0], photo):
        return fitting[1]
    return fitting[0]


def _separation(mask: Mask, photo: Photo) -> float:
    inside = resize_mask(mask, (photo.pixels.shape[1], photo.pixels.shape[0]))
    return math.dist(*(cv2.mean(photo.lab, as_bytes(part & ~photo.frame)) for part in (inside, ~inside)))


def resize_mask(mask: Mask, size: Size) -> Mask:
    """Resize to (width, height), with a smooth edge rather than enlarged pixels."""
    if mask.shape == size[::-1]:
        return mask
    grey: Pixels = mask.astype(np.uint8) * np.uint8(255)
    if size[0] > 1.5 * mask.shape[1]:
        grey = cv2.GaussianBlur(grey, (0, 0), 0.7)
    return _resized(grey, size, enlarge=cv2.INTER_LINEAR) > 127


def write_mask(path: StrPath, mask: Mask) -> None:
    """Write a 0/255 greyscale PNG whole."""
    encoded = cv2.imencode(".png", mask.astype(np.uint8) * np.uint8(255))[1]  # several times faster than Pillow
    with written_whole(path) as partial:
        partial.write_bytes(encoded.tobytes())


def _resized(image: Pixels, size: Size, enlarge: int = cv2.INTER_CUBIC) -> Pixels:
    if (image.shape[1], image.shape[0]) == size:
        return image
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if size[0] < image.shape[1] else enlarge)
