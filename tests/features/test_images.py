import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, PngImagePlugin

from afinn_features.drawn import draw_lesion
from afinn_features.images import ImageError, Photo, read_mask, read_photo, resize_mask
from shapes import ellipse, encoded, jaccard, painted, paper_features

PICTURE = draw_lesion(1, melanoma=True, size=(256, 192)).pixels
CORNER_MASK = ellipse(40, 25, x=80, y=60)
# How a camera stores an upright picture for each EXIF code.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


@pytest.mark.parametrize(
    ("mode", "file_format", "error"),
    [
        ("RGB", "PNG", 0),
        ("RGB", "BMP", 0),
        ("RGB", "TIFF", 0),
        ("RGBA", "PNG", 0),
        ("CMYK", "TIFF", 0),
        ("RGB", "JPEG", 3),
        ("CMYK", "JPEG", 3),
        ("RGB", "WEBP", 3),
        ("P", "PNG", 3),
    ],
)
def test_formats_and_modes_give_the_same_pixels(mode, file_format, error):
    image = Image.fromarray(PICTURE).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert np.abs(read_photo(encoded(image, file_format)).pixels - PICTURE.astype(int)).mean() <= error


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("grey", [False, True])
def test_sixteen_bits_are_scaled_not_clipped(suffix, grey):
    expected = PICTURE[..., [1, 1, 1]] if grey else PICTURE
    deep = (expected[..., 0] if grey else expected[..., ::-1]).astype(np.uint16) * 257
    assert np.array_equal(read_photo(cv2.imencode(suffix, deep)[1].tobytes()).pixels, expected)


def test_what_alpha_hides_is_left_out_like_the_frame():
    visible = ellipse(110)
    photo = read_photo(encoded(np.dstack([painted(~visible, (0, 255, 0)), visible.astype(np.uint8) * 255])))
    assert not photo.pixels[~visible].any()
    assert photo.frame[~visible].all()


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same primaries with red and blue exchanged, under another name.
    swapped = srgb.replace(b"rXYZ", b"_XYZ").replace(b"bXYZ", b"rXYZ").replace(b"_XYZ", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "BGR ".encode("utf-16-be"))
    for stored, profile in ((PICTURE[..., ::-1], swapped), (PICTURE, srgb), (PICTURE, b"broken")):
        assert np.abs(read_photo(encoded(stored, icc_profile=profile)).pixels - PICTURE.astype(int)).max() <= 1


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_rotation_and_masks_line_up(orientation, file_format):
    store = STORED[orientation]
    photo = read_photo(encoded(store(painted(CORNER_MASK)), file_format, exif=exif(orientation)))
    assert photo.size == (256, 192)
    assert jaccard(photo.luminance < 140, CORNER_MASK) > 0.98
    upright, tagged = encoded(CORNER_MASK), encoded(store(CORNER_MASK), exif=exif(orientation))
    for mask in (upright, tagged, encoded(store(CORNER_MASK))):
        assert np.array_equal(read_mask(mask, photo), CORNER_MASK)


@pytest.mark.parametrize(
    ("size", "working", "detail"),
    [((3000, 2000), (256, 171), (512, 341)), ((300, 400), (192, 256), (300, 400)), ((64, 48), (256, 192), (256, 192))],
)
def test_any_size_comes_to_the_working_size(size, working, detail):
    photo = read_photo(encoded(Image.new("RGB", size, "tan"), "JPEG"))
    assert (photo.size, photo.pixels.shape[1::-1], photo.detail.shape[1::-1]) == (size, working, detail)


def test_mask_encodings_give_the_same_features():
    disc, pixels = ellipse(50), painted(ellipse(50))
    levels = disc.astype(np.uint8)
    files = [
        encoded(levels),
        encoded(levels * 255),
        encoded(levels.astype(np.uint16) * 65535),
        encoded(painted(disc, (255, 255, 255), (0, 0, 0)), "JPEG"),
        encoded(Image.fromarray(painted(disc, (128, 0, 0), (0, 0, 0))).convert("P")),
        encoded(np.dstack([levels * 0] * 3 + [levels * 255])),
    ]
    expected = paper_features(pixels, disc)
    for file in files:
        assert paper_features(pixels, read_mask(file, Photo.from_array(pixels))) == expected


def test_a_resized_mask_is_cut_at_half_its_range():
    grey = Image.fromarray(ellipse(50).astype(np.uint8) * 255).resize((1024, 768), Image.Resampling.BILINEAR)
    assert read_mask(encoded(grey)).sum() == pytest.approx(np.pi * 200**2, rel=0.01)
    assert resize_mask(ellipse(50), (1024, 768)).sum() == pytest.approx(np.pi * 200**2, rel=0.01)


def test_a_mask_of_another_shape_is_refused():
    with pytest.raises(ImageError, match="mask does not fit: it is 192 x 256"):
        read_mask(encoded(CORNER_MASK.T), Photo.from_array(PICTURE))


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "BMP", "TIFF", "WEBP"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.95])
def test_truncated_files_get_their_reason(file_format, kept):
    whole = encoded(PICTURE, file_format)
    with pytest.raises(ImageError, match="unreadable image"):
        read_photo(whole[: int(kept * len(whole))])


@pytest.mark.parametrize("side", [11_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    whole = encoded(PICTURE)
    with pytest.raises(ImageError, match="limit is 120 megapixels"):
        read_photo(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])


@pytest.mark.parametrize("size", [(1, 1), (31, 100), (2000, 100)])
def test_specks_and_strips_are_refused(size):
    with pytest.raises(ImageError, match="too small or narrow"):
        read_photo(encoded(Image.new("RGB", size)))


@given(st.sampled_from(["JPEG", "PNG", "TIFF"]), st.integers(0, 400), st.integers(0, 255))
def test_a_damaged_byte_gives_a_photo_or_a_reason(file_format, position, value):
    file = bytearray(encoded(PICTURE[:48, :64], file_format))
    file[position] = value
    try:
        assert max(read_photo(bytes(file)).pixels.shape) == 256
    except ImageError as error:
        assert "image" in str(error)


@pytest.mark.parametrize("mode", ["L", "RGBA", "RGB", "P", "CMYK"])
@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_a_turned_tiff_opened_by_path_is_upright(tmp_path, mode, orientation):
    plain = Image.fromarray(painted(CORNER_MASK, (0, 0, 0), (255, 255, 255)))
    Image.fromarray(STORED[orientation](np.asarray(plain))).convert(mode).save(
        tmp_path / "a.tif", exif=exif(orientation)
    )
    assert np.array_equal(read_photo(tmp_path / "a.tif").pixels, plain)


def test_odd_exif_costs_no_photo():
    def entry(tag, kind, count, value):
        return struct.pack("<HHI4s", tag, kind, count, value)

    # Orientation 6, beside a resolution that is stored as text
    tags = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + entry(0x112, 3, 1, b"\x06") + entry(0x11A, 2, 3, b"72") + bytes(4)
    for file_format in ("JPEG", "PNG", "WEBP"):
        photo = read_photo(encoded(STORED[6](painted(CORNER_MASK)), file_format, exif=tags))
        assert jaccard(photo.luminance < 140, CORNER_MASK) > 0.98
        assert read_photo(encoded(PICTURE, file_format, exif=b"Exif\0\0junk junk")).size == (256, 192)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("channels", [1, slice(None)])
def test_fewer_bits_than_the_file_declares_are_refused(suffix, bits, channels):
    with pytest.raises(ImageError, match="12-bit data"):
        read_photo(cv2.imencode(suffix, PICTURE[..., channels].astype(np.uint16) << bits - 8)[1].tobytes())


def test_linear_light_is_converted_whatever_its_profile_is_called():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    curve = profile.index(b"para")
    linear = profile[: curve + 8] + struct.pack(">HHI", 0, 0, 1 << 16) + profile[curve + 16 :]
    gamma = PngImagePlugin.PngInfo()
    gamma.add(b"gAMA", struct.pack(">I", 100_000))
    for options in ({"icc_profile": linear}, {"pnginfo": gamma}):
        grey = read_photo(encoded(Image.new("RGB", (64, 64), (55, 55, 55)), **options)).pixels
        assert grey.mean() == pytest.approx(128, abs=1)  # sRGB's middle grey is 21.6% of the light


@pytest.mark.parametrize(
    ("file", "advice"),
    [
        (b"\0\0\0\x18ftypheic" + bytes(200), "HEIC file; convert"),
        (bytes(128) + b"DICM" + bytes(200), "DICOM file; convert"),
        (encoded(PICTURE, "TIFF", tiffinfo={254: 1}), "raw file; export"),
    ],
    ids=["heic", "dicom", "raw"],
)
def test_other_formats_get_advice(file, advice):
    with pytest.raises(ImageError, match=advice):
        read_photo(file)
