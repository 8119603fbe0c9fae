"""A trained network and its training cases, to a stored model."""

from collections.abc import Iterator

import numpy as np
import torch

from afinn_features.errors import InputError
from afinn_torch.data.cases import Cases, Label
from afinn_torch.data.encoding import Encoder, Floats
from afinn_torch.data.summary import Scaling, describe_inputs
from afinn_torch.network import AFINN
from afinn_torch.rules.conversion import build_network, store_rule
from afinn_torch.rules.links import probabilities, rule_classes
from afinn_torch.rules.schema import Link, Model, StoredRule


def chunk_rows(model: Model) -> int:
    """How many rows to score at once, so that the work stays in the processor's cache."""
    return max(256, (1 << 18) // (len(model.inputs) + len(model.all_rules)))


def model_from_network(
    network: AFINN, cases: Cases, scaling: Scaling, *, link: Link, positive: Label | None, clip: bool
) -> Model:
    """Store a network that reads `cases` in their own units. Only the inputs that its rules use are kept."""
    if network.n_features != len(cases.names) or set(network.levels) != set(cases.levels):
        raise InputError(f"the table's {len(cases.names)} columns do not match the network's {network.n_features}")
    used = network.condition_mask.any(0).nonzero()[:, 0].tolist()
    families = [network.families[i].name for i in used]
    inputs = describe_inputs(cases.keep(used), scaling.keep(used), families, clip=clip)
    by_position = dict(zip(used, inputs, strict=True))
    return Model(
        targets=cases.target_names,
        classes=cases.classes,
        positive=positive,
        threshold=None if positive is None else 0.5,
        link=link,
        root=network.root,
        rules=tuple(store_rule(rule, by_position) for rule in network.rules().values()),
        otherwise=StoredRule(then=tuple(network.consequents[-1].tolist())) if network.otherwise else None,
        inputs=tuple(inputs),
        columns=cases.names,
    )


def with_records(model: Model, cases: Cases) -> Model:
    """The model with each rule's record on `cases`, and the rules that decide most cases first."""
    leaders = np.concatenate([logs.numpy().argmax(0) for logs in _log_firings(model, cases)])
    size = len(model.all_rules)
    led = np.bincount(leaders, cases.counts, size)
    right = (
        np.bincount(leaders, cases.counts * (rule_classes(model)[leaders] == cases.targets), size)
        if model.classes
        else led
    )
    rules = [
        rule.model_copy(
            update={
                "decides": float(led[j] / led.sum()),
                "right": float(right[j] / led[j]) if model.classes and led[j] else None,
            }
        )
        for j, rule in enumerate(model.all_rules)
    ]
    ranked = tuple(rules[j] for j in np.argsort(-led[: len(model.rules)], kind="stable"))
    return model.changed(rules=ranked, otherwise=rules[-1] if model.otherwise else None)


def scores_for(model: Model, cases: Cases) -> Floats:
    """Probabilities, or predicted values, for cases that were encoded together with the model's training cases."""
    then = model.consequents
    outputs = np.concatenate([logs.softmax(0).numpy().T @ then for logs in _log_firings(model, cases)])
    return probabilities(model, outputs) if model.classes else outputs


def _log_firings(model: Model, cases: Cases) -> Iterator[torch.Tensor]:
    """(rules, rows), chunk by chunk."""
    if not model.rules:
        yield torch.zeros(1, len(cases), dtype=torch.float64)
        return
    names = [spec.name for spec in model.inputs]
    columns, encoder, rows = [cases.names.index(name) for name in names], Encoder(model.inputs), chunk_rows(model)
    network = build_network(model, names, torch.float64).requires_grad_(False)
    for start in range(0, len(cases), rows):
        yield network.log_firing(torch.from_numpy(encoder.ready(cases.cells[start : start + rows].take(columns, 1))))
