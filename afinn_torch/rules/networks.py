"""From a stored model to a network that takes the same table, and from any network back."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from afinn_features.errors import InputError
from afinn_torch.data.cases import Cases
from afinn_torch.data.encoding import Encoder, Table, as_frame, is_categorical, level_text, read_numbers
from afinn_torch.data.inputs import CategoryInput, NumberInput
from afinn_torch.data.layout import (
    Label,
    Layout,
    encode_table,
    plain_labels,
    read_targets,
    read_weights,
    target_numbers,
)
from afinn_torch.data.splits import group_codes
from afinn_torch.fitting.truth import directed_sign, stated
from afinn_torch.network import AFINN
from afinn_torch.rules.building import model_from_network
from afinn_torch.rules.conversion import build_network
from afinn_torch.rules.records import in_reading_order, with_records
from afinn_torch.rules.schema import Link, Model

_KEPT_OF_AN_INPUT = ("label", "unit", "grades", "counts", "clip", "fill")
_KEPT_OF_A_MODEL = ("threshold", "sensitivity", "extraction", "directions")


class TableNetwork(AFINN):
    """A stored model as a trainable layer. It takes the model's table, or the tensor that `encode` makes of one."""

    source: Model

    def encode(self, X: Table) -> Tensor:
        """(rows, training columns), with levels as their codes. A column of text that no rule uses is all zeros."""
        frame, inputs = as_frame(X, self.source.columns), self.source.inputs
        encoder = Encoder(inputs, self.added)
        used = dict(zip((spec.name for spec in inputs), encoder.ready(encoder.read(frame)).T, strict=True))
        cells = np.zeros((len(frame), self.n_features))
        for i, name in enumerate(self.source.columns):
            if name in used:
                cells[:, i] = used[name]
            elif name in frame and not is_categorical(frame[name]):
                cells[:, i] = read_numbers(frame[name]) if self.added else np.nan_to_num(read_numbers(frame[name]))
        return torch.from_numpy(cells).to(self.consequents)

    def forward(self, x: Table) -> Tensor:
        return super().forward(x if isinstance(x, Tensor) else self.encode(x))

    def fitness(self, x: Table) -> Tensor:
        return super().fitness(x if isinstance(x, Tensor) else self.encode(x))


def table_network(model: Model, dtype: torch.dtype) -> TableNetwork:
    """A network over all training columns, whose points cannot be trained against the model's directions."""
    network = build_network(model, model.columns, dtype, TableNetwork)
    network.source, directions, fixed = model, network.directions.tolist(), stated(network)
    for slot, rule in network.rules().items():
        if (sign := directed_sign(rule.conditions, directions)) and not fixed[slot]:
            network.point_limits[int(sign < 0), slot] = 0
    return network


def layout_of(model: Model, columns: Sequence[str]) -> Layout:
    """What cases with these columns mean, if they are encoded as the model's training cases were."""
    specs = {columns.index(spec.name): spec for spec in model.inputs}
    levels = {i: spec.levels for i, spec in specs.items() if isinstance(spec, CategoryInput)}
    ranks = {i: spec.levels for i, spec in specs.items() if isinstance(spec, NumberInput) and spec.levels}
    return Layout(tuple(columns), levels, ranks, model.targets, model.classes, model.positive)


def cases_for(
    layout: Layout, inputs: Tensor, y: Any, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
) -> Cases:
    """Encoded inputs with their targets, whose labels must be among the layout's classes."""
    targets = read_targets(y)
    if len(targets) != len(inputs) or not len(inputs):
        raise InputError(f"the table has {len(inputs)} rows and {len(targets)} targets")
    if layout.classes:
        places, labels = pd.factorize(plain_labels(targets.iloc[:, 0]))
        codes = {key: code for code, label in enumerate(layout.classes) for key in (label, level_text(label))}
        keys = [label if label in codes else level_text(label) for label in labels.tolist()]
        if others := [key for key in keys if key not in codes]:
            raise InputError(f"the label {others[0]!r} is not one of the model's classes, {list(layout.classes)}")
        truth = np.array([codes[key] for key in keys])[places]
    elif (truth := target_numbers(targets)).shape[1] != len(layout.target_names):
        raise InputError(f"the model predicts {len(layout.target_names)} targets, and y has {truth.shape[1]}")
    shared = None if groups is None else torch.from_numpy(group_codes(groups, len(inputs)))
    weights = torch.from_numpy(read_weights(sample_weight, len(inputs)))
    return Cases(inputs.detach().cpu().double(), layout.targets(truth), weights, shared)


def stored_network(network: AFINN, X: Table, y: Any, link: Link | None, classes: Sequence[Label] | None) -> Model:
    """The same function as `network`, with words and records from its training inputs and targets."""
    if isinstance(network, TableNetwork):
        source = network.source
        layout = layout_of(source, source.columns)
        precise = copy.deepcopy(network).cpu().double()
        cases = cases_for(layout, X if isinstance(X, Tensor) else precise.encode(X), y).canonical()
        known = {spec.name: {k: v for k, v in spec if k in _KEPT_OF_AN_INPUT} for spec in source.inputs}
        model = model_from_network(network, layout, cases, source.link, known)
        model = model.changed(**{name: getattr(source, name) for name in _KEPT_OF_A_MODEL})
        return with_records(model, layout, cases)

    link, frame = link or "identity", as_frame(X)
    if frame.shape[1] != network.n_features:
        raise InputError(f"the table has {frame.shape[1]} columns, and the network reads {network.n_features}")
    layout, cases = encode_table(frame, y, classify=link != "identity" and classes is None)
    if classes is not None:
        layout = replace(layout, classes=tuple(classes), positive=classes[1] if len(classes) == 2 else None)
        cases = cases_for(layout, cases.inputs, y)
    codes = {i: tuple(map(str, range(count))) for i, count in network.levels.items()}
    layout, cases = replace(layout, levels=codes | layout.levels), cases.canonical()
    for i in network.condition_mask.any(0).nonzero()[:, 0].tolist():
        if len(layout.levels.get(i, ())) != network.levels.get(i, 0):
            raise InputError(
                f"{layout.names[i]!r} has {len(layout.levels.get(i, ()))} levels, and the network reads it as "
                f"{f'a category of {network.levels[i]}' if i in network.levels else 'a number'}"
            )
    expected = 1 if link == "logistic" else len(layout.classes or layout.target_names)
    if network.n_outputs != expected or (link == "logistic" and layout.positive is None):
        raise InputError(f"a network of {network.n_outputs} outputs does not suit y with the {link} link")
    if layout.positive is not None and link == "softmax":
        network, link = _with_one_logit(network), "logistic"
    return in_reading_order(with_records(model_from_network(network, layout, cases, link), layout, cases))


def _with_one_logit(network: AFINN) -> AFINN:
    """Two softmax logits say the same as their difference."""
    single = copy.deepcopy(network)
    single.n_outputs, single.consequents = 1, torch.nn.Parameter(network.points.detach().diff(dim=1))
    single.point_limits = torch.stack([single.consequents.detach() + bound for bound in (-torch.inf, torch.inf)])
    return single
