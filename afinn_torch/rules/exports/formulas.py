"""A membership family's own torch code, replayed as the arithmetic of another format."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from torch import fx

from afinn_features.errors import InputError
from afinn_torch.membership import MembershipFunction

T = TypeVar("T")

# What a format must provide, under ONNX's names. "Less" gives 1 or 0.
_PRIMITIVES = {
    "add": "Add",
    "sub": "Sub",
    "mul": "Mul",
    "div": "Div",
    "truediv": "Div",
    "pow": "Pow",
    "neg": "Neg",
    "abs": "Abs",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "sin": "Sin",
    "tanh": "Tanh",
    "maximum": "Max",
    "clamp_min": "Max",
    "minimum": "Min",
    "clamp_max": "Min",
    "lt": "Less",
}


class Replay(Generic[T]):
    """`apply(primitive, *operands)` builds one step in the target format; an operand is a float or an earlier step."""

    def __init__(self, apply: Callable[..., T]) -> None:
        self._apply = apply

    def log_membership(self, family: MembershipFunction, z: T, shape: Mapping[str, T | float]) -> T:
        """What `family.log_membership(z, shape)` computes."""
        graph = fx.Graph()
        tracer = fx.proxy.GraphAppendingTracer(graph)
        first, *others = (graph.placeholder(f"operand{k}") for k in range(1 + len(shape)))
        values: dict[fx.Node, Any] = dict(zip([first, *others], [z, *shape.values()], strict=True))
        traced: Any = fx.Proxy(first, tracer), {k: fx.Proxy(n, tracer) for k, n in zip(shape, others, strict=True)}
        try:
            result: Any = family.log_membership(*traced)
            for node in list(graph.nodes)[len(values) :]:
                args, kwargs = fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
                values[node] = self._step(getattr(node.target, "__name__", str(node.target)), *args, **kwargs)
        except (TypeError, NotImplementedError, fx.proxy.TraceError) as error:
            raise InputError(f"the membership family {family.name!r} is more than plain arithmetic: {error}") from None
        formula: T = values[result.node]
        return formula

    def _step(self, name: str, *args: Any, **kwargs: Any) -> T:
        if name in _PRIMITIVES and not kwargs:
            return self._apply(_PRIMITIVES[name], *args)
        op = self._apply
        composites: dict[str, Callable[..., T]] = {
            "detach": lambda a: a,
            "square": lambda a: op("Pow", a, 2),
            "reciprocal": lambda a: op("Div", 1, a),
            "log1p": lambda a: op("Log", op("Add", 1, a)),
            "cos": lambda a: op("Sin", op("Add", a, 1.5707963267948966)),
            "gt": lambda a, b: op("Less", b, a),
            "le": lambda a, b: op("Sub", 1, op("Less", b, a)),
            "ge": lambda a, b: op("Sub", 1, op("Less", a, b)),
            "sign": lambda a: op("Sub", op("Less", 0, a), op("Less", a, 0)),
            "relu": lambda a, inplace=False: op("Max", a, 0),
            "sigmoid": lambda a: op("Div", 1, op("Add", 1, op("Exp", op("Neg", a)))),
            "log_sigmoid": lambda a: op(
                "Sub", op("Min", a, 0), self._step("log1p", op("Exp", op("Neg", op("Abs", a))))
            ),
            "clamp": self._clamp,
            "clip": self._clamp,
        }
        if name not in composites:
            raise NotImplementedError(f"it uses {name}")
        return composites[name](*args, **kwargs)

    def _clamp(self, value: T, min: T | None = None, max: T | None = None) -> T:
        value = value if min is None else self._apply("Max", value, min)
        return value if max is None else self._apply("Min", value, max)
