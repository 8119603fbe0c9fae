"""The last edit: terms move to round numbers, and stay there."""

from collections.abc import Sequence
from typing import Any

from afinn_torch.callbacks.base import StructureCallback
from afinn_torch.data.cases import Cases
from afinn_torch.fitting.editing import round_terms
from afinn_torch.network import AFINN


class RuleRounding(StructureCallback):
    """Fixes the terms of added rules at numbers with few digits, and refits the points. Only those train on."""

    def __init__(self, *, times: Sequence[float] = (0.8,), **where: Any) -> None:
        super().__init__(times, **where)

    def edit(self, network: AFINN, sample: Cases, step: int) -> None:
        if network.added:
            round_terms(network, sample, self.loss_on(sample))

    def finish(self, network: AFINN, sample: Cases) -> None:
        if not self.times_done:
            self.edit(network, sample, 0)
