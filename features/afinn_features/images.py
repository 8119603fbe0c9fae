"""Reading photos and masks, whatever their format, depth, orientation and size."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as ExifTag

from afinn_features import artifacts
from afinn_features.arrays import Floats, Mask, Pixels
from afinn_features.errors import InputError
from afinn_features.files import StrPath, written_whole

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
    original allows. `size` is the upright original's.
    """

    pixels: Pixels
    detail: Pixels
    size: Size

    @classmethod
    def from_array(cls, rgb: Pixels, size: Size | None = None) -> "Photo":
        """Wrap a uint8 (height, width, 3) array; `size` is the original's if `rgb` is already reduced."""
        size = size or (rgb.shape[1], rgb.shape[0])
        detail = _resized(rgb, _fitted(size, min(max(*size, WORKING_SIZE), DETAIL_SIZE)))
        return cls(_resized(detail, _fitted(size, WORKING_SIZE)), detail, size)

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
        size = _upright_size(image)
        if min(size) < MIN_SIDE or max(size) > MAX_ASPECT * min(size):
            raise ImageError(
                f"image too small or narrow: {size[0]} x {size[1]} pixels; "
                f"each side must be at least {MIN_SIDE}, and at most {MAX_ASPECT} times the other"
            )
        image.draft(None, _fitted(image.size, DETAIL_SIZE))  # JPEG can skip most of the decoding
        ImageOps.exif_transpose(image, in_place=True)
        return Photo.from_array(_rgb(image), size)


def read_mask(source: Source, photo: Photo | None = None) -> Mask:
    """Decode a mask, cut at half its range: at its own size, or lined up with `photo.pixels`."""
    with _opened(source, "mask") as image:
        ImageOps.exif_transpose(image, in_place=True)
        values = _mask_values(image)
    mask = values > (float(values.min()) + float(values.max())) / 2 if values.min() < values.max() else values > 0
    if photo is None:
        return np.asarray(mask)
    check_lined_up(mask, photo)
    return resize_mask(mask, (photo.pixels.shape[1], photo.pixels.shape[0]))


def check_lined_up(mask: Mask, photo: Photo) -> None:
    """A mask may be a scaled copy, but one of another shape belongs to another picture or orientation."""
    (height, width), (photo_width, photo_height) = mask.shape, photo.size
    if abs(np.log(width * photo_height / (height * photo_width))) > 0.02:
        raise ImageError(
            f"mask does not fit: it is {width} x {height} pixels and the upright photo {photo_width} x {photo_height}"
        )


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
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise ImageError(f"unreadable {kind}: {getattr(error, 'strerror', None) or error}") from error


def _upright_size(image: Image.Image) -> Size:
    # Pillow reports a TIFF's size already turned.
    turned = image.format != "TIFF" and image.getexif().get(ExifTag.Orientation) in (5, 6, 7, 8)
    return (image.height, image.width) if turned else image.size


def _rgb(image: Image.Image) -> Pixels:
    if image.mode[0] in "IF":  # 16-bit, 32-bit or float grey, which convert() would clip to white
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        peak = float(values.max())
        full_scale = 65535 if image.mode.startswith("I;16") or peak > 255 else 255 if peak > 1 else 1
        image = Image.fromarray(np.rint(np.clip(values / full_scale, 0, 1) * 255).astype(np.uint8))
    if image.has_transparency_data:  # what alpha hides turns black, and is then left out like the frame
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    factor = max(image.size) // (2 * DETAIL_SIZE)
    if factor > 1:
        image = image.resize(_fitted(image.size, max(image.size) // factor), Image.Resampling.BOX)
    return np.asarray(image)


def _mask_values(image: Image.Image) -> Floats:
    if image.mode[0] in "IFL1" and not image.has_transparency_data:
        return np.asarray(image)
    rgba = np.asarray(image.convert("RGBA"))
    brightest, alpha = np.maximum(np.maximum(rgba[..., 0], rgba[..., 1]), rgba[..., 2]), rgba[..., 3]
    visible = np.minimum(brightest, alpha)
    return visible if visible.any() or alpha.all() else alpha  # the latter: black paint on a clear layer


def _fitted(size: Size, longer_side: int) -> Size:
    scale = longer_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _resized(image: Pixels, size: Size, enlarge: int = cv2.INTER_CUBIC) -> Pixels:
    if (image.shape[1], image.shape[0]) == size:
        return image
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if size[0] < image.shape[1] else enlarge)
