"""Telling a dermoscopic photo from everything else, on which the rules' answer would mean nothing."""

import numpy as np

from afinn_features.images import ImageError, Photo
from afinn_features.measures import Lesion


class UnfamiliarError(ImageError):
    """The picture is not of the kind that the model learned from."""

    def __str__(self) -> str:
        return f"unlike the training images: {self.args[0]}"


def refuse_unfamiliar_picture(photo: Photo) -> None:
    """Raise UnfamiliarError for a picture without colour."""
    if np.percentile(np.ptp(photo.pixels, axis=2), 99) < 6:
        raise UnfamiliarError("the picture has no colour")


def refuse_unfamiliar_scene(lesion: Lesion) -> None:
    """Raise UnfamiliarError if what surrounds the outline is not skin."""
    if np.median(lesion.photo.lab[lesion.skin][:, 1]) < -15:
        raise UnfamiliarError("what surrounds the outline is not the colour of skin")
