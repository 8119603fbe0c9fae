"""The model's own network as an ONNX graph, which computes in float64 whatever the type of its input."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from afinn_features.errors import InputError, import_extra
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput
from afinn_torch.network.records import UNKNOWN_LEVEL
from afinn_torch.rules.exports.levels import level_numbers
from afinn_torch.rules.inference import Engine
from afinn_torch.rules.page import how_to_read
from afinn_torch.rules.schema import Model

OPSET = 18  # the oldest that torch exports
_FLOAT32_STEP = 2.0**-24
_TOLERANCE = 1e-4


class _Whole(torch.nn.Module):
    """From a matrix of all training columns, through the network, to its answers and fitness."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        engine = Engine(model)
        self.model, self.network, self.encoder = model, engine.network, engine.encoder

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        model, x = self.model, inputs.double()
        columns = [self._cells(spec, x[:, model.columns.index(spec.name)], inputs.dtype) for spec in model.inputs]
        cells = torch.stack(columns, 1) if columns else x[:, :1]
        if columns and not model.added:
            low, high, fill = (x.new_tensor(limit.tolist()) for limit in self.encoder.limits)
            cells = torch.where(cells.isnan(), fill, cells.maximum(low).minimum(high))
        always = torch.ones_like(x[:, :1]).T  # without rules, the network's empty tensors do not export in every torch
        firing = self.network.firing(cells) if model.rules else torch.cat([0 * always, always])
        answers = self._linked(self.network.outputs_from(firing))
        return answers.to(inputs.dtype), firing[-len(model.all_rules) :].T.to(inputs.dtype)

    def _cells(self, spec: Input, values: Tensor, dtype: torch.dtype) -> Tensor:
        """One column as the encoder reads it from a table."""
        if not spec.levels:
            for bound in _bounds(self.model, spec.name) if dtype == torch.float32 else ():
                # In float32, 0.1 would no longer be "at most 0.1".
                rounded, exact = values.new_tensor([float(np.float32(bound)), bound])
                values = torch.where(values == rounded, exact, values)
            return values
        numbers = level_numbers(spec)
        places = values.new_tensor([spec.levels.index(level) - UNKNOWN_LEVEL for level in numbers])
        codes = (values[:, None] == values.new_tensor(list(numbers.values()))).double() @ places + UNKNOWN_LEVEL
        if isinstance(spec, NumberInput):
            return torch.where(codes < 0, torch.nan, codes)
        return torch.where(values.isnan(), spec.levels.index(None) if spec.blanks else torch.nan, codes)

    def _linked(self, outputs: Tensor) -> Tensor:
        model = self.model
        if not model.classes:
            return outputs
        if model.positive is not None:
            sides = [outputs, 0 * outputs if model.link == "logistic" else 1 - outputs]
            outputs = torch.cat(sides if model.positive == model.classes[0] else sides[::-1], 1)
        return outputs / outputs.sum(1, keepdim=True) if model.link == "identity" else outputs.softmax(1)


def as_onnx(model: Model, double: bool = False) -> bytes:
    """A graph from "inputs" (rows, columns) to "probabilities" or "predictions", and "fitness"."""
    onnx, script = import_extra("onnx", "onnx"), import_extra("onnxscript", "onnx")
    dtype = torch.float64 if double or needs_float64(model) else torch.float32
    try:
        with _quietly():
            program = torch.onnx.export(
                _Whole(model).eval(),
                (torch.zeros(3, len(model.columns), dtype=dtype),),
                input_names=["inputs"],
                output_names=["probabilities" if model.classes else "predictions", "fitness"],
                dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
                opset_version=OPSET,
                custom_translation_table={torch.ops.aten.index_add.default: _index_add(script.opset18)},
                dynamo=True,
                optimize=False,  # it takes a small constant for zero
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        families = sorted({spec.membership for spec in model.inputs if isinstance(spec, NumberInput)})
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"ONNX cannot express these rules, whose families are {families}: {cause}") from error
    assert program is not None
    script.optimizer.fold_constants(program.model)
    script.optimizer.remove_unused_nodes(program.model)
    proto = program.model_proto
    graph = proto.graph
    del graph.value_info[:]
    for port in (*graph.input, *graph.output):
        port.type.tensor_type.shape.dim[0].dim_param = "rows"
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # these hold the paths of this machine's source files
    proto.producer_name, proto.producer_version, proto.doc_string = "afinn-torch", "", how_to_read(model)
    facts = model.model_dump(include={"columns", "targets", "classes", "positive", "threshold"})
    facts["levels"] = {spec.name: level_numbers(spec) for spec in model.inputs if spec.levels}
    onnx.helper.set_model_props(proto, {key: json.dumps(value, ensure_ascii=False) for key, value in facts.items()})
    return bytes(proto.SerializeToString())


def needs_float64(model: Model) -> bool:
    """Whether float32 inputs could move a probability by 1e-4, as with timestamps, or confuse two levels."""
    codes = np.array([number for spec in model.inputs if spec.levels for number in level_numbers(spec).values()])
    numbers = [spec for spec in model.inputs if not isinstance(spec, CategoryInput)]
    blurred = any(_FLOAT32_STEP * abs(b) > _TOLERANCE * spec.sd for spec in numbers for b in _bounds(model, spec.name))
    # A value near a term is rounded by a step of its own size, which moves the log membership by about step / width.
    shifts = [sum(abs((c.centre or 0) / (c.width or 1)) + 1 for c in rule.conditions) for rule in model.all_rules]
    gain = 1.0 if model.link == "identity" else max(1.0, np.ptp([0, *model.consequents.flat]) / 4)
    moved = _FLOAT32_STEP * max(shifts) / model.root * gain
    return bool(blurred or moved > _TOLERANCE / 2 or (codes.astype(np.float32) != codes).any())


def _bounds(model: Model, name: str) -> list[float]:
    """The ends of the yes-or-no conditions on one input."""
    ends = (end for rule in model.rules for c in rule.conditions if c.input == name for end in (c.low, c.high))
    return sorted({end for end in ends if end is not None})


def _index_add(op: Any) -> Any:
    """torch would use ScatterND, whose threads in ONNX Runtime lose additions to the same place."""

    def translation(total: Any, dim: int, index: Any, source: Any, alpha: float = 1) -> Any:
        places = op.Expand(op.Unsqueeze(index, [1]), op.Shape(source))
        return op.ScatterElements(total, places, source, axis=dim, reduction="add")

    return translation


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own workings, about which a user can do nothing."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
