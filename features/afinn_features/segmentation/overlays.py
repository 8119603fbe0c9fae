"""Pictures for checking outlines by eye."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from afinn_features.arrays import Mask, Pixels
from afinn_features.files import written_whole
from afinn_features.images import resize_mask
from afinn_features.morphology import as_bytes

OUTLINE_COLOUR = (0, 200, 255)
TRUTH_COLOUR = (60, 220, 60)
_TILE = (256, 192)
_CAPTION_HEIGHT = 40
_COLUMNS = 6


def draw_outline(pixels: Pixels, mask: Mask, colour: tuple[int, int, int] = OUTLINE_COLOUR) -> Pixels:
    """A copy of `pixels` with the border of `mask`, of any scale, drawn on it."""
    fitted = resize_mask(mask, (pixels.shape[1], pixels.shape[0]))
    contours, _ = cv2.findContours(as_bytes(fitted), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.array(pixels), contours, -1, colour, 2, cv2.LINE_AA)


def write_picture(path: Path, pixels: Pixels) -> None:
    with written_whole(path) as partial:
        Image.fromarray(pixels).save(partial, quality=90, subsampling=0)


def contact_sheet(tiles: Sequence[tuple[Path, str]]) -> Pixels:
    """Picture files in rows, each above its caption of up to two lines."""
    width, height = _TILE[0] + 4, _TILE[1] + _CAPTION_HEIGHT
    sheet = Image.new("RGB", (width * min(len(tiles), _COLUMNS), height * -(-len(tiles) // _COLUMNS)), "white")
    font = ImageFont.load_default(13)
    for number, (path, caption) in enumerate(tiles):
        tile = Image.new("RGB", (_TILE[0], height), "white")
        with Image.open(path) as picture:
            tile.paste(ImageOps.pad(picture, _TILE, color="white"))
        ImageDraw.Draw(tile).text((2, _TILE[1] + 2), caption, fill="black", font=font)
        sheet.paste(tile, (number % _COLUMNS * width + 2, number // _COLUMNS * height))
    return np.asarray(sheet)
