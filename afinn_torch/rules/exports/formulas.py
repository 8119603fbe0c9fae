"""Arithmetic as FuzzyLite formulas, and a membership family's own torch code replayed as one."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import fx

from afinn_features.errors import InputError
from afinn_torch.membership import MembershipFunction
from afinn_torch.membership.base import FARTHEST
from afinn_torch.network import Term

Operand = str | float


def number(value: float) -> str:
    """A formula takes neither a sign nor an exponent as part of a number."""
    digits = np.format_float_positional(abs(float(value)), trim="-")
    return f"(0 - {digits})" if value < 0 else digits


def _form(pattern: str) -> Callable[..., str]:
    def write(*operands: Operand, inplace: bool = False) -> str:
        return pattern.format(*(own if isinstance(own, str) else number(own) for own in operands))

    return write


def _clamp(value: str, min: Operand | None = None, max: Operand | None = None) -> str:
    value = value if min is None else _larger(value, min)
    return value if max is None else _smaller(value, max)


def _hardtanh(value: str, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> str:
    """The far bounds only keep float32 finite, and here they would cost digits."""
    return _clamp(value, *(bound if abs(bound) < FARTHEST else None for bound in (min_val, max_val)))


less = _form("(1 * gt(({1} - {0}) * 10 ^ 200, 0))")  # fuzzylite takes values within 1e-6 as equal
# pyfuzzylite's `max` and `min` take only one row at a time.
_larger, _smaller = _form("(({0} + {1} + abs({0} - {1})) / 2)"), _form("(({0} + {1} - abs({0} - {1})) / 2)")
_FORMULAS: dict[str, Callable[..., str]] = {
    **{name: _form(f"{name}({{}})") for name in ("abs", "exp", "log", "log1p", "sqrt", "sin", "cos", "tanh")},
    **dict.fromkeys(("div", "truediv"), _form("({} / {})")),
    **dict.fromkeys(("maximum", "clamp_min"), _larger),
    **dict.fromkeys(("minimum", "clamp_max"), _smaller),
    **dict.fromkeys(("clamp", "clip"), _clamp),
    "hardtanh": _hardtanh,
    "add": _form("({} + {})"),
    "sub": _form("({} - {})"),
    "mul": _form("({} * {})"),
    "pow": _form("({} ^ {})"),
    "neg": _form("(0 - {})"),
    "detach": _form("{}"),
    "square": _form("({} ^ 2)"),
    "reciprocal": _form("(1 / {})"),
    "relu": _form("(({0} + abs({0})) / 2)"),
    "sigmoid": _form("(1 / (1 + exp(0 - {})))"),
    "log_sigmoid": _form("(({0} - abs({0})) / 2 - log1p(exp(0 - abs({0}))))"),
    "lt": less,
    "gt": lambda a, b: less(b, a),
    "le": lambda a, b: f"(1 - {less(b, a)})",
    "ge": lambda a, b: f"(1 - {less(a, b)})",
    "sign": lambda a: f"({less(0, a)} - {less(a, 0)})",
}


def log_membership_formula(family: MembershipFunction, term: Term) -> str:
    """A term's log membership, as a formula of x."""
    graph = fx.Graph()
    tracer = fx.proxy.GraphAppendingTracer(graph)
    first, *others = (graph.placeholder(f"operand{k}") for k in range(1 + len(term.shape)))
    z = f"((x - {number(term.centre)}) / {number(term.signed_width)})"
    values: dict[fx.Node, Any] = dict(zip([first, *others], [z, *term.shape.values()], strict=True))
    traced: Any = fx.Proxy(first, tracer), {k: fx.Proxy(n, tracer) for k, n in zip(term.shape, others, strict=True)}
    try:
        result: Any = (family.log_open_membership if term.side else family.log_membership)(*traced)
        for node in list(graph.nodes)[len(values) :]:
            args, kwargs = fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
            if (name := getattr(node.target, "__name__", str(node.target))) not in _FORMULAS:
                raise NotImplementedError(f"it uses {name}")
            values[node] = _FORMULAS[name](*args, **kwargs)
    except (TypeError, NotImplementedError, fx.proxy.TraceError) as error:
        raise InputError(f"the membership family {family.name!r} is more than plain arithmetic: {error}") from None
    return str(values[result.node])
