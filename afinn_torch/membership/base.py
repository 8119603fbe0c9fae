"""The base class of the membership families, and their registry."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from importlib.metadata import entry_points
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from afinn_features.errors import InputError

ENTRY_POINT_GROUP = "afinn_torch.membership"
LOG_HALF = math.log(0.5)
SMALLEST_DEGREE = 1e-13
FARTHEST = 1e6  # z goes no further, so that its square stays finite
_FARTHEST_HALF = 64.0  # a term that still holds this many widths out is open on that side
_SHOULDER_FULL = 0.92  # a shoulder never reaches 1; a straight line to here stays within 0.08 of a sigmoid

Shape = Mapping[str, Tensor]
_REGISTRY: dict[str, type["MembershipFunction"]] = {}
_INSTANCES: dict[type, "MembershipFunction"] = {}  # shared, so that a half-membership range is searched for once


class ShapeParameter(NamedTuple):
    """A value that each term learns besides its centre and width."""

    start: float
    low: float
    high: float


class Ramp(NamedTuple):
    """A rising curve as a reader takes it: half true at `half`, starting `reach` before that and full as far after."""

    half: float
    reach: float


class MembershipFunction:
    """A curve of z = (x - centre) / width, with values in [0, 1].

    A subclass sets `name`, which registers it, and writes `membership` or `log_membership` with torch operations.
    The curve must be at least 0.5 at z = 0 and cross 0.5 at most once on each side. A negative width mirrors a term.
    The open forms, "above" and its mirror "below", follow from the curve.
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

    def log_open_membership(self, z: Tensor, shape: Shape) -> Tensor:
        """The "above" form: up the curve to its centre, and level beyond. A shoulder is its own open form."""
        if self.shoulder:
            return self.log_membership(functional.hardtanh(z * self.shoulder, -FARTHEST, FARTHEST), shape)
        return self.log_membership(functional.hardtanh(z, -FARTHEST, 0.0), shape)

    def shape_from(self, offsets: Sequence[Tensor]) -> Shape:
        """The shape values for learned offsets from their starts, kept within their bounds."""
        parameters = zip(self.shape_parameters.items(), offsets[: len(self.shape_parameters)], strict=True)
        return {name: (offset + p.start).clamp(p.low, p.high) for (name, p), offset in parameters}

    @cached_property
    def starting_shape(self) -> dict[str, float]:
        """The shape of a new term."""
        return {name: parameter.start for name, parameter in self.shape_parameters.items()}

    @cached_property
    def shoulder(self) -> int:
        """1 if the curve holds for good above its centre, -1 if below, and 0 if it falls on both sides."""
        low, high = self.half_range({})
        return int(math.isinf(high)) - int(math.isinf(low))

    def half_range(self, shape: Mapping[str, float]) -> tuple[float, float]:
        """The values of z between which the degree is at least 0.5; infinite on an open side."""
        return _range_at(self, tuple((self.starting_shape | dict(shape)).items()), 0.5)

    def ramp(self, shape: Mapping[str, float]) -> Ramp:
        """Where the "above" form is half true, and how far from there it is full, in z."""
        values = tuple((self.starting_shape | dict(shape)).items())
        if self.shoulder:
            half = min(end * self.shoulder for end in self.half_range(shape))
            return Ramp(half, _shoulder_full(self, values) - half)
        half, full = self.half_range(shape)[0], round(_range_at(self, values, None)[0], 3)
        return Ramp(half, max(full - half, 1e-3))

    @cached_property
    def rises_steadily(self) -> bool:
        """Whether the "above" form never falls, which a direction relies on."""
        z = torch.linspace(-8, 8, 1601, dtype=torch.float64)
        logs = self.log_open_membership(z, {name: z.new_tensor(value) for name, value in self.starting_shape.items()})
        return bool((logs.exp().diff() >= -1e-12).all())

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


@lru_cache(maxsize=4096)
def _range_at(
    family: MembershipFunction, shape: tuple[tuple[str, float], ...], degree: float | None
) -> tuple[float, float]:
    """The values of z around 0 between which the curve is at least `degree`, or as high as at its centre."""
    values = {name: torch.tensor(value, dtype=torch.float64) for name, value in shape}
    grid = torch.linspace(0, 1, 129, dtype=torch.float64)
    inner = torch.zeros(2, 1, dtype=torch.float64)
    if (peak := float(family.membership(inner, values).min())) < 0.5 - 1e-12:
        raise InputError(f"the membership family {family.name!r} must be at least 0.5 at z = 0")
    span = torch.tensor([[-_FARTHEST_HALF], [_FARTHEST_HALF]], dtype=torch.float64)
    for _ in range(7):  # each round narrows both crossings 128 times
        holding = (family.membership(inner + span * grid[1:], values) >= (degree or peak)).sum(1, keepdim=True)
        span = span / 128
        inner = inner + span * holding
    low, high = inner.flatten().tolist()
    return (-math.inf if low <= -_FARTHEST_HALF else low, math.inf if high >= _FARTHEST_HALF else high)


@lru_cache(maxsize=4096)
def _shoulder_full(family: MembershipFunction, shape: tuple[tuple[str, float], ...]) -> float:
    z = torch.linspace(0, _FARTHEST_HALF, 6401, dtype=torch.float64)
    degrees = family.log_open_membership(z, {name: z.new_tensor(value) for name, value in shape}).exp()
    return max(0.01, float(z[(degrees >= _SHOULDER_FULL * degrees.max()).int().argmax()]))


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
    _REGISTRY.setdefault(found.name, type(found))  # a class that came in a pickle was made without its name
    return found
