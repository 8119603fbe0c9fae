"""From a picture file to upright 8-bit sRGB pixels, or to the reason why not."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as ExifTag

from afinn_features.arrays import Floats, Pixels
from afinn_features.errors import InputError
from afinn_features.files import StrPath

MAX_PIXELS = 120_000_000
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
RAW_SUFFIXES = frozenset({".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2"})

Size = tuple[int, int]  # width, height
Source = StrPath | bytes

_RAW = "a camera's raw file; export it as JPEG from a photo editor"
_OTHER_FORMATS = (  # where a format's mark stands, the mark, and what to do
    (4, b"ftypcrx", _RAW),
    (4, b"ftypavi", "an AVIF file; save it as JPEG or PNG"),
    (4, b"ftyp", "a HEIC file; convert it to JPEG (on an iPhone: Settings, Camera, Formats, Most Compatible)"),
    (128, b"DICM", "a DICOM file; convert it to JPEG or PNG, with your viewer's export or DCMTK's dcmj2pnm"),
)
_SRGB_GAMMA = 1 / 2.2


class ImageError(InputError):
    """One image cannot be measured. The message is the reason, as it appears in a table's `status`."""


@contextmanager
def opened(source: Source, kind: str) -> Iterator[Image.Image]:
    """Open within the pixel limit; whatever a decoder raises, here or in the block, becomes an ImageError."""
    too_large = f"{kind} too large: the limit is {MAX_PIXELS // 10**6} megapixels"
    try:
        if not isinstance(source, bytes) and Path(source).suffix.lower() in RAW_SUFFIXES:
            raise ImageError(f"unreadable {kind}: {_RAW}")
        # Given a path, Pillow maps a turned TIFF into memory with its sides swapped.
        with (
            io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file,
            warnings.catch_warnings(action="ignore"),  # Pillow warns of odd metadata, and of sizes within our limit
            _identified(file, kind) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise ImageError(too_large)
            yield image
    except ImageError:
        raise
    except Image.DecompressionBombError as error:
        raise ImageError(too_large) from error
    except MemoryError as error:
        raise ImageError(f"unreadable {kind}: not enough memory to decode it") from error
    except Exception as error:  # decoders meet damage with errors of a dozen kinds
        raise ImageError(f"unreadable {kind}: {getattr(error, 'strerror', None) or error}") from error


def _identified(file: BinaryIO, kind: str) -> Image.Image:
    try:
        image = Image.open(file, formats=FORMATS)
    except UnidentifiedImageError as error:
        file.seek(0)
        start = file.read(132)
        advice = (advice for place, mark, advice in _OTHER_FORMATS if start.startswith(mark, place))
        reason = next(advice, "empty, damaged, or not a JPEG, PNG, BMP, TIFF or WebP file")
        raise ImageError(f"unreadable {kind}: {reason}") from error
    if getattr(image, "tag_v2", {}).get(ExifTag.NewSubfileType) == 1:  # a raw file is a TIFF led by its thumbnail
        raise ImageError(f"unreadable {kind}: {_RAW}")
    return image


def stored_depth(image: Image.Image) -> int:
    """The bits of a channel in the file. Ask before the pixels are loaded, which cuts colour to 8."""
    if image.format == "TIFF":
        return int(np.max(getattr(image, "tag_v2", {}).get(ExifTag.BitsPerSample, 8)))
    return 16 if image.format == "PNG" and ";16" in str(getattr(image, "tile", "")) else 8


def orientation_of(image: Image.Image) -> int:
    """The EXIF code, from 1 to 8, that turns the picture upright. As in a viewer, unreadable EXIF turns nothing."""
    if image.format == "PNG":
        image.load()  # its EXIF may follow the pixels, whose errors must not pass for EXIF's
    try:
        code = int(image.getexif().get(ExifTag.Orientation, 1))
    except Exception:  # Pillow's EXIF parser has no error of its own
        return 1
    return code if 1 <= code <= 8 else 1


def upright(image: Image.Image, orientation: int) -> Image.Image:
    """The picture turned by an EXIF code."""
    if orientation == 1 or image.format == "TIFF":  # Pillow turns a TIFF as it loads it
        return image
    plain = image.copy()
    plain.info = {key: image.info[key] for key in ("icc_profile", "transparency", "gamma") if key in image.info}
    plain.getexif()[ExifTag.Orientation] = orientation  # alone: Pillow would rewrite every tag, and fail on an odd one
    ImageOps.exif_transpose(plain, in_place=True)
    return plain


def srgb_pixels(image: Image.Image, depth: int, enough_side: int) -> Pixels:
    """8-bit sRGB, reduced before the costly steps if it is far longer than `enough_side`."""
    profile, gamma = image.info.get("icc_profile"), image.info.get("gamma")
    if image.mode[0] in "IF":  # 16-bit, 32-bit or float grey, which convert() would clip to white
        values: Floats = np.asarray(image, np.uint16 if image.mode.startswith("I;16") else np.float32)
        peak = float(np.nanmax(values))
        full_scale = 2**depth - 1 if depth <= 16 else 65535 if peak > 255 else 255 if peak > 1 else 1
        _refuse_other_range(peak, full_scale)
        image = Image.fromarray(cv2.convertScaleAbs(values, alpha=255 / full_scale))
    elif depth == 16 and image.mode != "CMYK":
        _refuse_other_range(256 * int(np.max(image.convert("RGB").getextrema())), 65535)
    mode = "RGBA" if image.has_transparency_data else image.mode if image.mode in ("L", "CMYK") else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    factor = max(image.size) // enough_side
    if factor > 1:
        image = image.resize(fitted(image.size, max(image.size) // factor), Image.Resampling.BOX)
    if image.mode == "RGBA":  # what alpha hides turns black, and is then left out like the frame
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image).convert("RGB")
    if profile is None and gamma and abs(gamma - _SRGB_GAMMA) > 0.02:  # a PNG can state its curve without a profile
        image = image.point(lambda level: round(255 * (level / 255) ** (_SRGB_GAMMA / gamma)))
    to_srgb = _to_srgb(profile, image.mode) if isinstance(profile, bytes) else None
    return np.asarray(to_srgb.apply(image) if to_srgb else image.convert("RGB"))


def _refuse_other_range(peak: float, full_scale: int) -> None:
    """Such a file does not say where white is, and every colour that is measured depends on it."""
    if full_scale == 65535 and not full_scale // 4 < peak <= full_scale:
        raise ImageError(
            "unreadable image: its values do not span the file's 16 bits, as with 12-bit data from a sensor; "
            "export it as an 8-bit JPEG, PNG or TIFF"
        )


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Phones save Display P3, and cameras Adobe RGB. Like a viewer, ignore a profile that is broken."""
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
        return None if "sRGB" in ImageCms.getProfileDescription(source) and _only_rounds(transform, mode) else transform
    except ImageCms.PyCMSError:
        return None


def _only_rounds(transform: ImageCms.ImageCmsTransform, mode: str) -> bool:
    """Makers' copies of sRGB differ by their rounding. A linear profile can bear the name too."""
    colours = np.mgrid[30:256:45, 30:256:45, 30:256:45].reshape(3, 1, -1).T.astype(np.uint8)
    probe = Image.fromarray(colours).convert(mode)
    return bool(np.abs(np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))).mean() < 1)


def fitted(size: Size, longer_side: int) -> Size:
    """The size of the same shape with this longer side."""
    scale = longer_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
