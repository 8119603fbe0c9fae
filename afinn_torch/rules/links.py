"""From raw outputs to probabilities and answers."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from afinn_torch.data.encoding import Floats
from afinn_torch.rules.schema import Model


def probabilities(model: Model, outputs: Floats) -> Floats:
    """(rows, classes) from (rows, outputs)."""
    if model.link == "softmax":
        return torch.from_numpy(outputs).softmax(1).numpy()
    if model.link == "logistic":
        sides = torch.from_numpy(np.hstack([-outputs, outputs])).sigmoid_().numpy()
    else:
        outputs = outputs.clip(0, 1)
        if model.n_outputs > 1:
            shares: Floats = outputs / outputs.sum(1, keepdims=True)
            return shares
        sides = np.hstack([1 - outputs, outputs])
    return sides if model.positive == model.classes[1] else sides[:, ::-1].copy()


def decide(model: Model, probability: Floats) -> NDArray[np.intp]:
    """Each row's answer as a position in the model's classes."""
    if model.threshold is None:
        return np.asarray(probability.argmax(1))
    positive = model.classes.index(model.positive)
    return np.where(probability[:, positive] >= model.threshold, positive, 1 - positive)


def answers(model: Model, outputs: Floats) -> NDArray[Any]:
    """Each row's class, or its value (values, for several targets)."""
    if model.classes:
        labels = np.array(model.classes, dtype=object if isinstance(model.classes[0], str) else None)
        return labels[decide(model, probabilities(model, outputs))]
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs


def threshold_points(model: Model) -> float:
    """The total from which a two-class model of added rules answers with its positive class."""
    return float(torch.tensor(model.threshold, dtype=torch.float64).logit())


def threshold_for(sensitivity: float, risks: Floats, weights: Floats) -> float:
    """The highest threshold that finds this share of the positive cases, whose risks these are."""
    order = np.argsort(-risks, kind="stable")
    found = weights[order].cumsum()
    return float(risks[order][np.argmax(found >= sensitivity * found[-1] - 1e-9)])


def rule_classes(model: Model) -> NDArray[np.intp]:
    """The class that each added rule speaks for, or that each averaged rule answers when it fires alone."""
    if model.added:
        model = model.model_copy(update={"threshold": None if model.threshold is None else 0.5})
    return decide(model, probabilities(model, model.consequents))
