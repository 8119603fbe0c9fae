"""Reading photos and masks, whatever their format, depth, orientation and size."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as ExifTag

from afinn_features import artifacts
from afinn_features.arrays import Floats, Mask, Pixels
from afinn_features.errors import InputError
from afinn_features.files import StrPath, written_whole
from afinn_features.morphology import as_bytes

WORKING_SIZE = 256  # the longer side at which lesions are outlined and measured
DETAIL_SIZE = 512
MAX_PIXELS = 120_000_000
MIN_SIDE = 32
MAX_ASPECT = 8
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")

Size = tuple[int, int]  # width, height
Source = StrPath | bytes


class ImageError(InputError):
    """One image cannot be measured. The message is the reason, as it appears in a table's `status`."""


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
        detail = _resized(rgb, _fitted(size, min(max(*size, WORKING_SIZE), DETAIL_SIZE)))
        return cls(_resized(detail, _fitted(size, WORKING_SIZE)), detail, size, orientation)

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
    with _opened(source, "image") as image:
        orientation = image.getexif().get(ExifTag.Orientation, 1)
        turned = orientation in (5, 6, 7, 8) and image.format != "TIFF"  # Pillow gives a TIFF's size already turned
        size = (image.height, image.width) if turned else image.size
        if min(size) < MIN_SIDE or max(size) > MAX_ASPECT * min(size):
            raise ImageError(
                f"image too small or narrow: {size[0]} x {size[1]} pixels; "
                f"each side must be at least {MIN_SIDE}, and at most {MAX_ASPECT} times the other"
            )
        image.draft(None, _fitted(image.size, DETAIL_SIZE))  # JPEG can skip most of the decoding
        ImageOps.exif_transpose(image, in_place=True)
        return Photo.from_array(_rgb(image), size, orientation)


def read_mask(source: Source, photo: Photo | None = None) -> Mask:
    """Decode a mask, cut at half its range: at its own size, or lined up with `photo.pixels`."""
    with _opened(source, "mask") as image:
        ImageOps.exif_transpose(image, in_place=True)
        values = _mask_values(image)
    mask = values > (float(values.min()) + float(values.max())) / 2 if values.min() < values.max() else values > 0
    if photo is None:
        return np.asarray(mask)
    return resize_mask(line_up(mask, photo), (photo.pixels.shape[1], photo.pixels.shape[0]))


def line_up(mask: Mask, photo: Photo) -> Mask:
    """`mask` at its own scale, turned like the photo if it was drawn by a tool that ignores EXIF rotation.

    Where both ways fit the photo's shape, the mask stays as it is unless turning it clearly covers the lesion better.
    """
    ways = [mask]
    if photo.orientation != 1:
        image = Image.fromarray(as_bytes(mask))
        image.getexif()[ExifTag.Orientation] = photo.orientation
        ways.append(np.asarray(ImageOps.exif_transpose(image)) > 0)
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


@contextmanager
def _opened(source: Source, kind: str) -> Iterator[Image.Image]:
    """Open within the pixel limit; whatever a decoder raises, here or in the block, becomes an ImageError."""
    too_large = f"{kind} too large: the limit is {MAX_PIXELS // 10**6} megapixels"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns of odd metadata, and of sizes within our limit
            with Image.open(
                io.BytesIO(source) if isinstance(source, bytes) else Path(source), formats=FORMATS
            ) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise ImageError(too_large)
                yield image
    except ImageError:
        raise
    except Image.DecompressionBombError as error:
        raise ImageError(too_large) from error
    except UnidentifiedImageError as error:
        raise ImageError(f"unreadable {kind}: empty, damaged, or not a JPEG, PNG, BMP, TIFF or WebP file") from error
    except MemoryError as error:
        raise ImageError(f"unreadable {kind}: not enough memory to decode it") from error
    except Exception as error:  # decoders meet damage with errors of a dozen kinds
        raise ImageError(f"unreadable {kind}: {getattr(error, 'strerror', None) or error}") from error


def _rgb(image: Image.Image) -> Pixels:
    """8-bit sRGB, reduced before the costly steps if it is far larger than needed."""
    profile = image.info.get("icc_profile")
    if image.mode[0] in "IF":  # 16-bit, 32-bit or float grey, which convert() would clip to white
        values: Floats = np.asarray(image, np.uint16 if image.mode.startswith("I;16") else np.float32)
        peak = float(np.nanmax(values))
        full_scale = 65535 if values.dtype == np.uint16 or peak > 255 else 255 if peak > 1 else 1
        image = Image.fromarray(cv2.convertScaleAbs(values, alpha=255 / full_scale))
    mode = "RGBA" if image.has_transparency_data else image.mode if image.mode in ("L", "CMYK") else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    factor = max(image.size) // (2 * DETAIL_SIZE)
    if factor > 1:
        image = image.resize(_fitted(image.size, max(image.size) // factor), Image.Resampling.BOX)
    if image.mode == "RGBA":  # what alpha hides turns black, and is then left out like the frame
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image).convert("RGB")
    to_srgb = _to_srgb(profile, image.mode) if isinstance(profile, bytes) else None
    return np.asarray(to_srgb.apply(image) if to_srgb else image.convert("RGB"))


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Phones save Display P3, and cameras Adobe RGB. Like a viewer, ignore a profile that is broken."""
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        if "sRGB" in ImageCms.getProfileDescription(source):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None


def _mask_values(image: Image.Image) -> Floats:
    if not image.has_transparency_data:
        return np.asarray(image if image.mode[0] in "IF" else image.convert("L"))
    grey, alpha = (np.asarray(band) for band in image.convert("RGBA").convert("LA").split())
    visible = np.minimum(grey, alpha)
    return visible if visible.any() or alpha.all() else alpha  # the latter: black paint on a clear layer


def _fitted(size: Size, longer_side: int) -> Size:
    scale = longer_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _resized(image: Pixels, size: Size, enlarge: int = cv2.INTER_CUBIC) -> Pixels:
    if (image.shape[1], image.shape[0]) == size:
        return image
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if size[0] < image.shape[1] else enlarge)
