"""Membership families: the shapes that a condition on a number can take."""

from afinn_torch.membership.base import Family, MembershipFunction, Shape, ShapeParameter, find_family
from afinn_torch.membership.families import Bell, Gaussian, Sigmoid, Trapezoidal, Triangular, TwoSidedGaussian

__all__ = [
    "Bell",
    "Family",
    "Gaussian",
    "MembershipFunction",
    "Shape",
    "ShapeParameter",
    "Sigmoid",
    "Trapezoidal",
    "Triangular",
    "TwoSidedGaussian",
    "find_family",
]
