"""State that says what a module is, rather than what it has learned."""

from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor, nn


class Structured(nn.Module):
    """A module with tensors that move with it and stand in its state_dict, yet are not buffers.

    Weight averaging takes means of buffers, and a mean of two masks is no mask.
    """

    def __init__(self) -> None:
        super().__init__()
        self._structure: list[str] = []

    def register_structure(self, **tensors: Tensor) -> None:
        """Keep each tensor as an attribute."""
        self._structure += tensors
        vars(self).update(tensors)

    def refresh(self) -> None:
        """Bring whatever is derived from the structure up to date."""

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        vars(self).update({name: fn(getattr(self, name)) for name in self._structure})
        self._moved(fn)
        return self

    def _moved(self, fn: Callable[[Tensor], Tensor]) -> None:
        """Give what is derived the same change of device or type."""

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        destination.update({prefix + name: getattr(self, name) for name in self._structure})

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *others: Any) -> None:
        keys = {prefix + name: name for name in self._structure}
        super()._load_from_state_dict({k: v for k, v in state_dict.items() if k not in keys}, prefix, *others)
        with torch.no_grad():
            for key in keys.keys() & state_dict.keys():
                getattr(self, keys[key]).copy_(state_dict[key])
        self.refresh()
