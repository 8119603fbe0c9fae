"""From raw outputs to probabilities and answers."""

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


def rule_classes(model: Model) -> NDArray[np.intp]:
    """The answer that each rule gives when it fires alone."""
    return decide(model, probabilities(model, model.consequents))
