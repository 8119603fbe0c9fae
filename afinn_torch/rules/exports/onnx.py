"""The rules as an ONNX graph, which computes in float64 whatever the type of its input."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from afinn_features.errors import import_extra
from afinn_torch.data.inputs import CategoryInput, NumberInput
from afinn_torch.membership import find_family
from afinn_torch.membership.base import LOG_HALF
from afinn_torch.network.firing import EXCLUDED
from afinn_torch.rules.exports.formulas import Replay
from afinn_torch.rules.exports.levels import level_numbers
from afinn_torch.rules.page import how_to_read
from afinn_torch.rules.schema import Model

OPSET, IR_VERSION = 17, 8
_FLOAT32_STEP = 2.0**-24
_TOLERANCE = 1e-4
_MISSING_LEVEL = -np.inf  # NaN equals nothing, so a missing level is compared as this


class _Graph:
    """Collects nodes. An operand is the name of an earlier result, or a constant."""

    def __init__(self) -> None:
        self.onnx = import_extra("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, op: str, *operands: Any, output: str | None = None, **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        output = output or f"{op}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(op, names, [output], **attributes))
        return self("Cast", output, to=self.onnx.TensorProto.DOUBLE) if op in ("Less", "Equal") else output

    def _constant(self, value: Any) -> str:
        """Whole numbers stay whole only in arrays, which serve as indices."""
        array = value if isinstance(value, np.ndarray) else np.array(value, dtype=np.float64)
        self.constants.append(self.onnx.numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return str(self.constants[-1].name)


def as_onnx(model: Model, double: bool = False) -> bytes:
    """A graph from "inputs" (rows, columns) to "probabilities" or "predictions", and "fitness"."""
    graph = _Graph()
    onnx = graph.onnx
    kind = onnx.TensorProto.DOUBLE if double or needs_float64(model) else onnx.TensorProto.FLOAT
    fitness = graph("Softmax", _log_firing(graph, model, graph("Cast", "inputs", to=onnx.TensorProto.DOUBLE)), axis=1)
    outputs = graph("MatMul", fitness, model.consequents)
    answer = "probabilities" if model.classes else "predictions"
    graph("Cast", _linked(graph, model, outputs), to=kind, output=answer)
    graph("Cast", fitness, to=kind, output="fitness")

    widths = {"inputs": model.columns, answer: model.classes or model.targets, "fitness": model.all_rules}
    ports = [onnx.helper.make_tensor_value_info(name, kind, ["rows", len(of)]) for name, of in widths.items()]
    proto = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "rules", ports[:1], ports[1:], graph.constants),
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="afinn-torch",
        doc_string=how_to_read(model),
    )
    facts = model.model_dump(include={"columns", "targets", "classes", "positive", "threshold"})
    facts["levels"] = {spec.name: level_numbers(spec) for spec in model.inputs if isinstance(spec, CategoryInput)}
    onnx.helper.set_model_props(proto, {key: json.dumps(value, ensure_ascii=False) for key, value in facts.items()})
    return bytes(proto.SerializeToString())


def needs_float64(model: Model) -> bool:
    """Whether float32 inputs could move a probability by 1e-4, as with timestamps, or confuse two levels."""
    categorical = [spec for spec in model.inputs if isinstance(spec, CategoryInput)]
    codes = np.array([number for spec in categorical for number in level_numbers(spec).values()])
    # A value near a term is rounded by a step of its own size, which moves the log membership by about step / width.
    shifts = [sum(abs((c.centre or 0) / (c.width or 1)) + 1 for c in rule.conditions) for rule in model.all_rules]
    gain = 1.0 if model.link == "identity" else max(1.0, np.ptp(model.consequents) / 4)
    moved = _FLOAT32_STEP * max(shifts) / model.root * gain
    return bool(moved > _TOLERANCE / 2 or (codes.astype(np.float32) != codes).any())


def _log_firing(graph: _Graph, model: Model, x: str) -> str:
    """(rows, rules), with "otherwise" last."""
    numbers = [spec for spec in model.inputs if isinstance(spec, NumberInput)]
    # Every rule starts at zero for every row, even in a model that is only "otherwise".
    shape = graph("Concat", graph("Shape", x, end=1), np.array([len(model.all_rules)], np.int64), axis=0)
    total = graph("Expand", 0.0, shape)
    for family in dict.fromkeys(spec.membership for spec in numbers):
        total = _add_terms(graph, model, x, total, {s.name: s for s in numbers if s.membership == family})
    total = graph("Div", _add_levels(graph, model, x, total), model.root)
    return graph("Add", total, [0 if rule.conditions else LOG_HALF for rule in model.all_rules])


def _add_terms(graph: _Graph, model: Model, x: str, total: str, inputs: dict[str, NumberInput]) -> str:
    """Add the log memberships of the conditions on `inputs`, which share a family."""
    found = [
        (j, c, inputs[c.input]) for j, rule in enumerate(model.rules) for c in rule.conditions if c.input in inputs
    ]
    if not found:
        return total
    owners, terms, specs = zip(*found, strict=True)
    family = find_family(specs[0].membership)
    values = _read(graph, model, x, [spec.name for spec in specs], [spec.fill for spec in specs])
    values = graph("Max", values, [spec.clip.low if spec.clip else -np.inf for spec in specs])
    values = graph("Min", values, [spec.clip.high if spec.clip else np.inf for spec in specs])
    z = graph("Div", graph("Sub", values, [term.centre for term in terms]), [term.width for term in terms])
    shape = {name: graph("Identity", [term.shape[name] for term in terms]) for name in family.shape_parameters}
    return graph("Add", total, _sum_by_rule(graph, model, Replay(graph).log_membership(family, z, shape), owners))


def _add_levels(graph: _Graph, model: Model, x: str, total: str) -> str:
    """Add EXCLUDED for each categorical condition that a row fails."""
    numbers = {spec.name: level_numbers(spec) for spec in model.inputs if isinstance(spec, CategoryInput)}
    found = [
        (j, condition.input, _MISSING_LEVEL if level is None else numbers[condition.input][level])
        for j, rule in enumerate(model.rules)
        for condition in rule.conditions
        for level in dict.fromkeys(condition.levels or ())
    ]
    if not found:
        return total
    owners, names, wanted = zip(*found, strict=True)
    met = _sum_by_rule(graph, model, graph("Equal", _read(graph, model, x, names, _MISSING_LEVEL), wanted), owners)
    asked = [sum(bool(condition.levels) for condition in rule.conditions) for rule in model.all_rules]
    return graph("Add", total, graph("Mul", graph("Sub", asked, met), EXCLUDED))


def _read(graph: _Graph, model: Model, x: str, names: Sequence[str], fill: Sequence[float] | float) -> str:
    place = {name: i for i, name in enumerate(model.columns)}
    values = graph("Gather", x, np.array([place[name] for name in names], np.int64), axis=1)
    return graph("Where", graph("IsNaN", values), fill, values)


def _sum_by_rule(graph: _Graph, model: Model, values: str, owners: Sequence[int]) -> str:
    """(rows, rules) from (rows, terms), where `owners` gives each term's rule in rising order."""
    counts = np.bincount(owners, minlength=len(model.all_rules))
    slots = np.arange(counts.max())
    terms = np.where(slots < counts[:, None], (counts.cumsum() - counts)[:, None] + slots, len(owners))
    with_zero = graph("Pad", values, np.array([0, 0, 0, 1], np.int64))
    by_rule = graph("Gather", with_zero, terms.astype(np.int64), axis=1)
    return graph("ReduceSum", by_rule, np.array([2], np.int64), keepdims=0)


def _linked(graph: _Graph, model: Model, outputs: str) -> str:
    if not model.classes:
        return outputs
    if model.link == "softmax":
        return graph("Softmax", outputs, axis=1)
    if model.positive is None:
        return graph("Div", outputs, graph("ReduceSum", outputs, np.array([1], np.int64)))
    is_positive = np.array([label == model.positive for label in model.classes], np.float64)
    if model.link == "logistic":
        return graph("Softmax", graph("Mul", outputs, is_positive), axis=1)
    return graph("Add", graph("Mul", outputs, 2 * is_positive - 1), 1 - is_positive)
