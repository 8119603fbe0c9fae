"""Random views of a photo as another clinic might have taken it: framing, camera colour, focus and a dark frame."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import masks_to_boxes
from torchvision.transforms import v2

from afinn_features.arrays import Mask, Pixels

_SKIN_SHARE = 0.05  # views of plain skin teach the network to outline nothing
_WHOLE_SHARE = 0.35
_OFF_CENTRE_SHARE = 0.15  # these often cut the lesion off
_CAMERA = v2.Compose(
    [
        v2.RandomApply([v2.ColorJitter(brightness=0.25, contrast=0.3, saturation=0.35)], p=0.7),
        v2.RandomApply([v2.GaussianBlur(3, sigma=(0.4, 1.2))], p=0.1),
        v2.RandomAdjustSharpness(2.5, p=0.15),
    ]
)

Span = tuple[int, int]  # first pixel and length, along one axis


@dataclass(frozen=True)
class Example:
    """A photo and its mask as the uint8 channels R, G, B and 0/255, and the lesion's (left, top, right, bottom)."""

    pixels: Tensor
    box: tuple[float, ...]

    @classmethod
    def of(cls, photo: Pixels, mask: Mask) -> "Example":
        """The mask must not be empty."""
        pixels = torch.from_numpy(np.dstack([photo, mask * np.uint8(255)])).permute(2, 0, 1)
        return cls(pixels, tuple(masks_to_boxes(pixels[3:])[0].tolist()))


def plain_batch(examples: Sequence[Example], side: int) -> tuple[Tensor, Tensor]:
    """Whole photos and soft masks, squeezed to a square, in [0, 1]."""
    pixels = torch.stack([v2.functional.resize(example.pixels, [side, side]) for example in examples]) / 255
    return pixels[:, :3], pixels[:, 3:]


def augmented_batch(examples: Sequence[Example], side: int) -> tuple[Tensor, Tensor]:
    """One random square view of each example, as photos and soft masks in [0, 1]."""
    pixels = _turned(torch.stack([_cropped(example, side) for example in examples]) / 255)
    masks = pixels[:, 3:].clamp(0, 1)
    photos = torch.stack([_CAMERA(photo) for photo in _flattened(pixels[:, :3], masks)])
    return _framed(_tinted(photos), masks).clamp_(0, 1), masks


def _cropped(example: Example, side: int) -> Tensor:
    height, width = example.pixels.shape[1:]
    left, top, right, bottom = example.box
    draw = random.random()
    rows, columns = (0, height), (0, width)
    if draw < _SKIN_SHARE and (skin := _plain_skin(example, side)) is not None:
        return skin
    if draw > 1 - _OFF_CENTRE_SHARE:
        share = random.uniform(0.45, 0.8)
        row, column = random.triangular(top, bottom), random.triangular(left, right)
        rows, columns = _around(row, row, share, height), _around(column, column, share, width)
    elif draw > _SKIN_SHARE + _WHOLE_SHARE:
        closest = min(0.85, max(0.3, 1.1 * (right - left) / width, 1.1 * (bottom - top) / height))
        share, stretch = closest ** random.random(), math.exp(random.uniform(-0.2, 0.2))
        rows, columns = _around(top, bottom, share * stretch, height), _around(left, right, share / stretch, width)
    view: Tensor = v2.functional.resized_crop(example.pixels, rows[0], columns[0], rows[1], columns[1], [side, side])
    return view


def _around(start: float, stop: float, share: float, extent: int) -> Span:
    """A span of that share of the extent, which holds start..stop or is held by it."""
    length = min(extent, max(1, round(share * extent)))
    first = random.uniform(start, stop - length)
    return min(max(round(first), 0), extent - length), length


def _plain_skin(example: Example, side: int) -> Tensor | None:
    """A view of a patch well clear of the lesion, if a few tries find one."""
    height, width = example.pixels.shape[1:]
    left, top, right, bottom = example.box
    gap = 0.06 * max(height, width)
    for _ in range(10):
        share = random.uniform(0.2, 0.45)
        rows, columns = math.ceil(share * height), math.ceil(share * width)
        row, column = random.randint(0, height - rows), random.randint(0, width - columns)
        if max(left - column - columns, column - right, top - row - rows, row - bottom) > gap:
            # Enlarged patches alone would teach that blur means skin, so most are kept smaller and mirrored outwards.
            kept = random.choice([side, side // 2, side // 2])
            patch = v2.functional.resized_crop(example.pixels, row, column, rows, columns, [kept, kept])
            view: Tensor = v2.functional.pad(patch, [(side - kept) // 2], padding_mode="symmetric")
            return view
    return None


def _turned(pixels: Tensor) -> Tensor:
    """Flip and turn every view: half by quarter turns, which keep the frame, and half by any angle."""
    count = len(pixels)
    free = torch.rand(count) < 0.5
    angle = (torch.randint(4, (count,)) + free * torch.rand(count)) * math.pi / 2
    flip = torch.randint(2, (count,)) * 2 - 1
    cosine, sine = angle.cos(), angle.sin()
    rotation = torch.stack([flip * cosine, -sine, flip * sine, cosine], dim=1).view(count, 2, 2)
    grid = functional.affine_grid(functional.pad(rotation, (0, 1)), list(pixels.shape), align_corners=False)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)


def _flattened(photos: Tensor, masks: Tensor) -> Tensor:
    """Paint a few lesions in one even colour of their own; a structureless lesion would else pass for a sticker."""
    for photo, mask in zip(photos, masks, strict=True):
        if random.random() < 0.04 and 0 < mask.mean() < 0.7:
            colour = (photo * mask).sum((1, 2), keepdim=True) / mask.sum() * random.uniform(0.35, 0.9)
            photo.lerp_(colour, mask)
    return photos


def _tinted(photos: Tensor) -> Tensor:
    """Vary white balance, tone curve and sensor noise."""
    count = len(photos)
    gains = (torch.tensor([0.07, 0.03, 0.08])[:, None, None] * torch.randn(count, 3, 1, 1)).exp()
    gamma = (0.15 * torch.randn(count, 1, 1, 1)).exp()
    noise = 0.02 * torch.rand(count, 1, 1, 1) ** 3 * torch.randn(photos.shape[1:])
    return (photos.clamp(min=1e-3).log_() * gamma).exp_() * gains + noise


def _framed(photos: Tensor, masks: Tensor) -> Tensor:
    """Put a dermoscope's dark ring, or the black or white bars of a padded photo, around some views."""
    axis = torch.linspace(-1, 1, photos.shape[-1])
    for photo, mask in zip(photos, masks, strict=True):
        draw = random.random()
        if draw < 0.05:
            offset = random.choice([axis[:, None], axis]).abs().expand_as(mask[0])
            inner = max(random.uniform(0.65, 0.97), float((offset * mask).max()))
            photo.masked_fill_(offset > inner, random.choice([0, 0, 1]))
        elif draw < 0.17:
            distance = torch.hypot(axis[:, None], axis * math.exp(random.uniform(-0.4, 0.4)))
            lesion_reach = float((distance * mask).max())
            radius = max(random.uniform(0.8, 1.3), lesion_reach + 0.05)
            photo *= torch.sigmoid((radius - distance) / random.uniform(0.01, 0.07))
    return photos
