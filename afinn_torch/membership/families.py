"""The built-in families. In each, z = (x - centre) / width."""

from collections.abc import Mapping
from typing import ClassVar

from torch import Tensor

from afinn_torch.membership.base import MembershipFunction, Shape, ShapeParameter


class Gaussian(MembershipFunction):
    """exp(-z²). The network computes all Gaussian conditions in one matrix product."""

    name = "gaussian"

    def log_membership(self, z: Tensor, shape: Shape) -> Tensor:
        return -z.square()


class TwoSidedGaussian(MembershipFunction):
    """A Gaussian that is exp(skew) times as wide above its centre, and exp(-skew) times as wide below."""

    name = "two_sided_gaussian"
    shape_parameters: ClassVar[Mapping[str, ShapeParameter]] = {"skew": ShapeParameter(0.0, -2.0, 2.0)}

    def log_membership(self, z: Tensor, shape: Shape) -> Tensor:
        return -(z * (-shape["skew"] * z.detach().sign()).exp()).square()


class Bell(MembershipFunction):
    """The generalised bell, 1 / (1 + |z|^(2 slope))."""

    name = "bell"
    shape_parameters: ClassVar[Mapping[str, ShapeParameter]] = {"slope": ShapeParameter(1.5, 1.0, 4.0)}

    def log_membership(self, z: Tensor, shape: Shape) -> Tensor:
        return _log_sigmoid(
            -shape["slope"] * (z.square() + 1e-20).log()
        )  # the offset keeps the centre's gradient finite


class Triangular(MembershipFunction):
    """max(0, 1 - |z|)."""

    name = "triangular"

    def membership(self, z: Tensor, shape: Shape) -> Tensor:
        return (1 - z.abs()).clamp_min(0)


class Trapezoidal(MembershipFunction):
    """1 where |z| <= plateau, falling straight to 0 at |z| = 1."""

    name = "trapezoidal"
    shape_parameters: ClassVar[Mapping[str, ShapeParameter]] = {"plateau": ShapeParameter(0.15, 0.0, 0.6)}

    def membership(self, z: Tensor, shape: Shape) -> Tensor:
        return ((1 - z.abs()) / (1 - shape["plateau"])).clamp(0, 1)


class Sigmoid(MembershipFunction):
    """The shoulder 1 / (1 + exp(-z)): it holds above its centre, or below it when the width is negative."""

    name = "sigmoid"

    def log_membership(self, z: Tensor, shape: Shape) -> Tensor:
        return _log_sigmoid(z)


def _log_sigmoid(z: Tensor) -> Tensor:
    """torch's own takes several times as long on a CPU."""
    size = z.abs()
    return (z - size) / 2 - (1 + (-size.clamp_max(40)).exp()).log()
