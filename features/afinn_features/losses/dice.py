"""The overlap loss that the Hausdorff losses are mixed with."""

from torch import Tensor

from afinn_features.losses.inputs import paired


def dice_loss(probabilities: Tensor, target: Tensor) -> Tensor:
    """1 - (2 sum(pq) + 1) / (sum(p) + sum(q) + 1), for each image and class, averaged.

    The added pixel makes two empty masks agree.
    """
    probabilities, target = paired(probabilities, target)
    shared = (probabilities * target).sum((2, 3))
    total = (probabilities + target).sum((2, 3))
    return 1 - ((2 * shared + 1) / (total + 1)).mean()
