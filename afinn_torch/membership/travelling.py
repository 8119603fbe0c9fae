"""Taking the user's own families along to another process, which has not run the script that defines them."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.machinery import PathFinder
from typing import Any, TypeVar

from afinn_torch.membership.base import _REGISTRY, MembershipFunction

Result = TypeVar("Result")


def with_own_families(function: Callable[..., Result]) -> Callable[..., Result]:
    """`function`, made to register the families known here wherever it is called."""
    return partial(_registered_first, [family for family in _REGISTRY.values() if _can_travel(family)], function)


def _can_travel(family: type[MembershipFunction]) -> bool:
    """A script's class is pickled whole, and a module's by name. A plugin file is loaded by the fit itself."""
    package = family.__module__.partition(".")[0]
    is_whole = package == "__main__" or "<locals>" in family.__qualname__
    return is_whole or (package != "afinn_torch" and PathFinder.find_spec(package) is not None)


def _registered_first(
    families: Sequence[type[MembershipFunction]], function: Callable[..., Result], *arguments: Any
) -> Result:
    _REGISTRY.update({family.name: family for family in families})
    return function(*arguments)
