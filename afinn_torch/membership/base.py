"""The base class of the membership families, and their registry."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.metadata import entry_points
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from afinn_features.errors import InputError

ENTRY_POINT_GROUP = "afinn_torch.membership"
LOG_HALF = math.log(0.5)
SMALLEST_DEGREE = 1e-13
_FARTHEST_HALF = 64.0  # a term that still holds this many widths out is open on that side

Shape = Mapping[str, Tensor]
_REGISTRY: dict[str, type["MembershipFunction"]] = {}
_INSTANCES: dict[type, "MembershipFunction"] = {}  # shared, so that a half-membership range is searched for once


class ShapeParameter(NamedTuple):
    """A value that each term learns besides its centre and width."""

    start: float
    low: float
    high: float


class MembershipFunction:
    """A curve of z = (x - centre) / width, with values in [0, 1].

    A subclass sets `name`, which registers it, and writes `membership` or `log_membership` with torch operations.
    The curve must be at least 0.5 at z = 0 and cross 0.5 at most once on each side. A negative width mirrors a term,
    which is how a rising shoulder becomes a falling one.
    """

    name: ClassVar[str]
    shape_parameters: ClassVar[Mapping[str, ShapeParameter]] = {}

    def __init_subclass__(cls) -> None:
        if "name" in cls.__dict__:
            taken = _REGISTRY.get(cls.name)
            if taken is not None and taken.__module__.startswith("afinn_torch."):
                raise InputError(f"{cls.name!r} is the name of a built-in membership family; choose another")
            _REGISTRY[cls.name] = cls

    def membership(self, z: Tensor, shape: Shape) -> Tensor:
        """The degree at `z`. `shape` holds each shape parameter, ready to broadcast against `z`."""
        if type(self).log_membership is MembershipFunction.log_membership:
            raise NotImplementedError(f"{type(self).__name__} must define membership or log_membership")
        return self.log_membership(z, shape).exp()

    def log_membership(self, z: Tensor, shape: Shape) -> Tensor:
        """The log of the degree. Outside a finite support it falls on from a tiny floor, so that gradients live."""
        degree = self.membership(z, shape)
        return degree.clamp_min(SMALLEST_DEGREE).log() - z.abs() * (degree < SMALLEST_DEGREE)

    def shape_from(self, offsets: Sequence[Tensor]) -> Shape:
        """The shape values for learned offsets from their starts, kept within their bounds."""
        parameters = zip(self.shape_parameters.items(), offsets, strict=False)
        return {name: (offset + p.start).clamp(p.low, p.high) for (name, p), offset in parameters}

    def half_range(self, shape: Mapping[str, float]) -> tuple[float, float]:
        """The values of z between which the degree is at least 0.5; infinite on an open side."""
        return self._search_half_range(shape) if shape else self.starting_half_range

    @cached_property
    def starting_half_range(self) -> tuple[float, float]:
        """`half_range` of a new term."""
        return self._search_half_range({name: parameter.start for name, parameter in self.shape_parameters.items()})

    def _search_half_range(self, shape: Mapping[str, float]) -> tuple[float, float]:
        values = {name: torch.tensor(value, dtype=torch.float64) for name, value in shape.items()}
        grid = torch.linspace(0, 1, 129, dtype=torch.float64)
        inner = torch.zeros(2, 1, dtype=torch.float64)
        if self.membership(inner, values).min() < 0.5 - 1e-12:
            raise InputError(f"the membership family {self.name!r} must be at least 0.5 at z = 0")
        span = torch.tensor([[-_FARTHEST_HALF], [_FARTHEST_HALF]], dtype=torch.float64)
        for _ in range(6):  # each round narrows both crossings 128 times
            holding = (self.membership(inner + span * grid[1:], values) >= 0.5).sum(1, keepdim=True)
            span = span / 128
            inner = inner + span * holding
        low, high = inner.flatten().tolist()
        return (-math.inf if low <= -_FARTHEST_HALF else low, math.inf if high >= _FARTHEST_HALF else high)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


Family = str | MembershipFunction | type[MembershipFunction]


def find_family(family: Family) -> MembershipFunction:
    """Turn a registered name, a class or an instance into an instance. Installed entry points count as registered."""
    if isinstance(family, str):
        if family not in _REGISTRY:
            for entry in entry_points(group=ENTRY_POINT_GROUP, name=family):
                entry.load()
        if family not in _REGISTRY:
            raise InputError(
                f"unknown membership family {family!r}; known: {', '.join(sorted(_REGISTRY))}. "
                "For a family of your own, import its module first (on the command line: --plugin FILE.py)"
            )
        registered = _REGISTRY[family]
        return _INSTANCES.setdefault(registered, registered())
    found = family() if isinstance(family, type) else family
    if not isinstance(found, MembershipFunction) or "name" not in type(found).__dict__:
        raise InputError(f"membership must be a family's name or a MembershipFunction with a `name`, not {family!r}")
    return found
