"""The live conditions as index tensors, so that a forward pass never waits on the device for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from afinn_torch.membership import Gaussian, MembershipFunction


class Kind(IntEnum):
    """What a slot's condition on a feature is."""

    BAND = 0
    OPEN = 1
    SPAN = 2
    LEVELS = 3


class Run(NamedTuple):
    """Neighbouring conditions that are computed alike."""

    kind: Kind
    family: MembershipFunction
    at: slice


def is_plain_gaussian(run: Run) -> bool:
    """Whether one matrix product can compute the run. Not a property, which torch 2.6 cannot compile."""
    return run.kind == Kind.BAND and type(run.family) is Gaussian


@dataclass(frozen=True)
class Wiring:
    """Terms come first, family by family, then spans, then sets of levels."""

    places: Tensor  # flat (slot, feature) positions
    slots: Tensor
    features: Tensor
    runs: tuple[Run, ...]
    n_terms: int

    @classmethod
    def of(cls, live: Tensor, kinds: Tensor, families: Sequence[MembershipFunction]) -> Self:
        """From the (slots, features) mask and kinds, and each feature's family."""
        places = np.flatnonzero(live.cpu().numpy())
        distinct = list(dict.fromkeys(families))
        kind = kinds.cpu().numpy().ravel()[places].astype(np.int64)
        family = np.array([distinct.index(own) for own in families])[places % len(families)]
        keys = kind * len(distinct) + family * (kind <= Kind.OPEN)
        counts = np.bincount(keys).tolist()
        runs = tuple(
            Run(Kind(key // len(distinct)), distinct[key % len(distinct)], slice(start := sum(counts[:key]), start + n))
            for key, n in enumerate(counts)
            if n
        )
        places = places[np.argsort(keys, kind="stable")]
        indices = torch.from_numpy(np.stack([places, *np.divmod(places, len(families))])).to(live.device)
        return cls(indices[0], indices[1], indices[2], runs, int((kind <= Kind.OPEN).sum()))

    def moved(self, fn: Callable[[Tensor], Tensor]) -> Self:
        """With `fn` applied to each tensor."""
        return replace(self, places=fn(self.places), slots=fn(self.slots), features=fn(self.features))
