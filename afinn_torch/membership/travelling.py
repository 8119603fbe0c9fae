"""Taking the user's own families along to another process, which has not run the script that defines them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib.machinery import PathFinder
from typing import Any, TypeVar

from afinn_torch.membership.base import _REGISTRY, MembershipFunction

Result = TypeVar("Result")


def with_own_families(function: Callable[..., Result]) -> Callable[..., Result]:
    """`function`, made to register the families known here wherever it is called."""
    return partial(_registered_first, [family for family in _REGISTRY.values() if _can_travel(family)], function)


def script_families(names: Iterable[object]) -> list[type[MembershipFunction]]:
    """Those of the named families that the running script defines, for a pickle to carry."""
    found = [_REGISTRY[name] for name in names if isinstance(name, str) and name in _REGISTRY]
    return [family for family in found if family.__module__ == "__main__" and "<locals>" not in family.__qualname__]


def register(families: Iterable[type[MembershipFunction]]) -> None:
    """Make families that came in a pickle known by name."""
    _REGISTRY.update({family.name: family for family in families})


def _can_travel(family: type[MembershipFunction]) -> bool:
    """A script's class is pickled whole, and a module's by name. A plugin file is loaded by the fit itself."""
    package = family.__module__.partition(".")[0]
    is_whole = package == "__main__" or "<locals>" in family.__qualname__
    return is_whole or (package != "afinn_torch" and PathFinder.find_spec(package) is not None)


def _registered_first(
    families: Sequence[type[MembershipFunction]], function: Callable[..., Result], *arguments: Any
) -> Result:
    register(families)
    return function(*arguments)
