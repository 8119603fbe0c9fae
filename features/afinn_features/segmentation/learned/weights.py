"""The weights file: safetensors in half precision, with a format version and the recipe in its metadata."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from afinn_features.errors import InputError
from afinn_features.files import StrPath, written_whole
from afinn_features.segmentation.learned.network import LesionNetwork
from afinn_features.segmentation.learned.recipe import SegmenterRecipe

SHIPPED = Path(__file__).with_name("isic2017.safetensors")
SHIPPED_LONGER = SHIPPED.with_stem("isic2017-longer")  # trained on from those, whose hash stored tables and models hold
FORMAT, FORMAT_VERSION = "afinn-segmenter", "1"


@dataclass(frozen=True)
class Weights:
    """A network ready to use, the recipe that trained it, and its file's SHA-256."""

    network: LesionNetwork
    recipe: SegmenterRecipe
    sha256: str


def write_weights(path: StrPath, network: LesionNetwork, recipe: SegmenterRecipe) -> None:
    """Write the file whole. It names no photo and no folder."""
    tensors = {
        name: (values.half() if values.is_floating_point() else values).contiguous()
        for name, values in network.state_dict().items()
    }
    if not all(values.isfinite().all() for values in tensors.values()):
        raise InputError("training diverged, so no weights were written; lower the learning rate")
    metadata = {"format": FORMAT, "format_version": FORMAT_VERSION, "recipe": json.dumps(asdict(recipe))}
    with written_whole(path) as partial:
        partial.write_bytes(save(tensors, metadata))


def read_weights(path: Path) -> Weights:
    """Load a file that `write_weights` wrote. Nothing in it is run or unpickled."""
    foreign = f"{path} is not a weights file from afinn train-segmenter"
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise InputError(foreign)
            if (version := metadata.get("format_version")) != FORMAT_VERSION:
                raise InputError(f"{path} has format version {version}; this release reads version {FORMAT_VERSION}")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not a dict
    except (SafetensorError, OSError) as error:
        raise InputError(f"{foreign}, or is damaged: {error}") from error
    with torch.random.fork_rng(devices=[]):  # building a network draws from the caller's generator
        network = LesionNetwork()
    try:
        recipe = SegmenterRecipe(**json.loads(metadata["recipe"]))
        network.load_state_dict(tensors)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: its recipe or tensors do not fit the network") from error
    if not all(values.isfinite().all() for values in tensors.values()):
        raise InputError(f"{path} is damaged: some weights are not finite")
    return Weights(network.eval(), recipe, hashlib.sha256(path.read_bytes()).hexdigest())
