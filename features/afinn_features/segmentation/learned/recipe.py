"""The settings of a training run. Light enough for the command line to read its defaults from."""

from dataclasses import dataclass

from afinn_features.errors import InputError

LOSSES = ("dice", "cross-entropy", "distance", "one-sided", "erosion", "circular")


@dataclass(frozen=True)
class SegmenterRecipe:
    """How to train. After a warm-up on Dice + cross-entropy, `loss` names what joins Dice; "dice" is Dice alone."""

    loss: str = "cross-entropy"
    epochs: int = 60
    size: int = 128
    batch_size: int = 16
    learning_rate: float = 1e-3
    seed: int = 0

    def __post_init__(self) -> None:
        if self.loss not in LOSSES:
            raise InputError(f"loss must be one of {', '.join(LOSSES)}, not {self.loss!r}")
        if not isinstance(self.size, int) or self.size not in range(32, 257, 16):
            raise InputError(f"size must be a multiple of 16 from 32 to 256, not {self.size}")
        if min(self.epochs, self.batch_size) < 1:
            raise InputError(f"epochs and batch size must be at least 1, not {self.epochs} and {self.batch_size}")
        if not 0 < self.learning_rate < 1:
            raise InputError(f"learning rate must lie between 0 and 1, not {self.learning_rate}")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"seed must be from 0 to {2**32 - 1}, not {self.seed}")
