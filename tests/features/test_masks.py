"""A mask must be a mask."""

import cv2
import numpy as np
import pytest
from PIL import Image

from afinn_features.drawn import draw_lesion
from afinn_features.images import ImageError, Photo, read_mask
from afinn_features.segmentation import Outline
from shapes import COLUMNS, ROWS, ellipse, encoded, jaccard, painted

LESION = draw_lesion(1, melanoma=True, size=(256, 192))
PHOTO = Photo.from_array(LESION.pixels)
DISC, RING = ellipse(50), ellipse(50) & ~ellipse(47)


def with_palette(numbers, *colours):
    image = Image.fromarray(numbers.astype(np.uint8))
    image.putpalette([channel for colour in colours for channel in colour])
    return image


NO_MASKS = {
    "photo": (LESION.pixels, "shades of a photo"),
    "grey photo": (LESION.pixels[..., 1], "shades of a photo"),
    "drawn on": (np.where(RING[..., None], np.uint8([0, 255, 0]), LESION.pixels), "shades of a photo"),
    "cut out": (LESION.pixels * ellipse(85)[..., None], "shades of a photo"),
    "outline": (RING, "unfilled outline"),
    "thick outline": (DISC & ~ellipse(38), "unfilled outline"),
    "red outline on white": (painted(RING, (255, 0, 0), (255, 255, 255)), "unfilled outline"),
    "open outline": (RING & (COLUMNS < 170), "a line"),
    "thick open outline": (DISC & ~ellipse(40) & ((abs(ROWS - 96) > 4) | (COLUMNS < 128)), "outline with a gap"),
    "line": ((ROWS == 90) & (abs(COLUMNS - 128) < 20), "a line"),
    "large diagonal": (np.eye(1536, 2048, dtype=bool), "a line"),
    "negative": (~DISC, "white all around"),
    "negative cut off": (~ellipse(110, 105), "white all around"),
}
MASKS = {
    "palette on white": with_palette(DISC, (255, 255, 255), (255, 0, 0)),
    "black in a palette on white": with_palette(DISC, (255, 255, 255), (0, 0, 0)),
    "white first in a palette": with_palette(~DISC, (255, 255, 255), (0, 0, 0)),
    "blue on white": painted(DISC, (0, 0, 255), (255, 255, 255)),
    "numbered parts": DISC * np.where(COLUMNS < 128, 1, 2).astype(np.uint8),
    "blurred": cv2.GaussianBlur(DISC * np.uint8(255), (0, 0), 4),
    "yellow on purple": painted(DISC, (253, 231, 37), (68, 1, 84)),
}


@pytest.mark.parametrize("name", NO_MASKS)
def test_what_is_no_mask_is_refused_with_what_a_mask_is(name):
    picture, reason = NO_MASKS[name]
    with pytest.raises(ImageError, match=f"not a mask: .*{reason}.*filled in white"):
        Outline.given(PHOTO, read_mask(encoded(picture), PHOTO))


@pytest.mark.parametrize("name", MASKS)
def test_the_lesion_is_found_however_it_is_painted(name):
    assert jaccard(read_mask(encoded(MASKS[name]), PHOTO), DISC) > 0.98


@pytest.mark.parametrize("name", ["blue on white", "yellow on purple", "blurred"])
def test_jpeg_does_not_make_a_mask_a_photo(name):
    assert jaccard(read_mask(encoded(MASKS[name], "JPEG", quality=50), PHOTO), DISC) > 0.98


def test_of_separate_parts_the_largest_is_the_lesion():
    outline = Outline.given(PHOTO, ellipse(20, x=40) | DISC)
    assert np.array_equal(outline.mask, DISC)
    assert "2 separate parts" in outline.notes[0]
    assert not Outline.given(PHOTO, ellipse(1, x=40) | DISC).notes


def test_a_mask_of_the_whole_picture_is_noted():
    assert "whole picture" in Outline.given(PHOTO, read_mask(encoded(np.ones_like(DISC)), PHOTO)).notes[0]
