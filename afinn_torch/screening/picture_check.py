"""Telling a dermoscopic photo from everything else, on which a checklist's answer would mean nothing.

The first three stages of an ImageNet ResNet-18 describe the picture, and a logistic regression names its kind. It
only ever withholds an answer: no score depends on it. benchmarks/train_picture_check.py learns the weights.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models import resnet18

from afinn_features.arrays import Pixels
from afinn_features.images import ImageError, Photo

WEIGHTS = Path(__file__).parent / "model" / "picture_check.safetensors"
# Chances that a picture is dermoscopy. Between the two, it can raise an alarm but never reassure.
REFUSED_BELOW, DOUBTED_BELOW = 0.4, 0.6
_SIZE = (160, 128)
_IMAGENET_MEAN, _IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_LEAST_COLOUR = 5  # levels between a pixel's highest and lowest channel


class Kind(IntEnum):
    DERMOSCOPY = 0
    CLOSE_UP = 1
    SKIN = 2
    OTHER = 3


_LOOKS = {
    Kind.CLOSE_UP: "a photo taken without a dermoscope",
    Kind.SKIN: "plain skin",
    Kind.OTHER: "something other than a dermoscopic photo that fills the frame",
}


class UnfamiliarError(ImageError):
    """The picture is not of the kind that the model learned from."""

    def __str__(self) -> str:
        return f"unlike the training images: {self.args[0]}"


class PictureNetwork(nn.Module):
    """From RGB bytes of shape (batch, height, width, 3) to a logit for each Kind."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = resnet18()
        del self.encoder.layer4, self.encoder.fc
        self.head = nn.Linear(2 * (64 + 64 + 128 + 256), len(Kind))

    def describe(self, pictures: Tensor) -> Tensor:
        """The root of each channel's mean and SD over the picture, at four depths."""
        encoder = self.encoder
        maps = ((pictures / 255 - torch.tensor(_IMAGENET_MEAN)) / torch.tensor(_IMAGENET_SD)).permute(0, 3, 1, 2)
        stem = nn.Sequential(encoder.conv1, encoder.bn1, encoder.relu, encoder.maxpool)
        summaries = []
        for stage in (stem, encoder.layer1, encoder.layer2, encoder.layer3):
            maps = stage(maps)
            mean = maps.mean((2, 3), keepdim=True)
            summaries += [mean.flatten(1), (maps - mean).square().mean((2, 3)).sqrt()]
        return torch.cat(summaries, dim=1).sqrt()

    def forward(self, pictures: Tensor) -> Tensor:
        logits: Tensor = self.head(self.describe(pictures))
        return logits


@dataclass(frozen=True)
class Impression:
    """The chance of each Kind, in order."""

    chances: tuple[float, ...]

    def as_dermoscopy(self) -> "Impression":
        """For a model that was trained on close-ups, to which they are as good as dermoscopy."""
        dermoscopy, close_up, *others = self.chances
        return Impression((dermoscopy + close_up, 0.0, *others))

    @property
    def refusal(self) -> ImageError | None:
        if self.chances[Kind.DERMOSCOPY] >= REFUSED_BELOW:
            return None
        if self._rival == Kind.SKIN:
            return ImageError(f"no lesion found: the picture looks like {_LOOKS[Kind.SKIN]}")
        return UnfamiliarError(f"the picture looks like {_LOOKS[self._rival]}")

    @property
    def doubt(self) -> str | None:
        if self.chances[Kind.DERMOSCOPY] >= DOUBTED_BELOW:
            return None
        return f"This may be {_LOOKS[self._rival]}, on which the score would mean nothing."

    @property
    def _rival(self) -> Kind:
        return max(_LOOKS, key=self.chances.__getitem__)


def look_at(photo: Photo) -> Impression:
    """What the picture seems to be."""
    with torch.inference_mode():
        logits = _network()(torch.from_numpy(thumbnail(photo))[None])
    return Impression(tuple(logits[0].softmax(0).tolist()))


def thumbnail(photo: Photo) -> Pixels:
    """The network's input, with the photo's longer side across."""
    pixels = photo.pixels if photo.pixels.shape[1] >= photo.pixels.shape[0] else cv2.transpose(photo.pixels)
    return cv2.resize(pixels, _SIZE, interpolation=cv2.INTER_AREA)


def refuse_colourless(photo: Photo) -> None:
    """Most measures are of colour, so a grey picture cannot be measured, whatever it shows."""
    red, green, blue = cv2.split(photo.pixels)
    colour = cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)
    if np.ptp(photo.luminance) == 0:
        raise ImageError("no lesion found: the picture is blank")
    if np.mean(colour >= _LEAST_COLOUR) < 0.005:
        raise UnfamiliarError("the picture has no colour")


@cache
def _network() -> PictureNetwork:
    with torch.device("meta"):  # no time, and none of the caller's random numbers, is spent on first weights
        network = PictureNetwork()
    network.load_state_dict(load_file(WEIGHTS), assign=True)
    return network.float().eval().to(memory_format=torch.channels_last)
