"""New rules and conditions where the model is wrong."""

import warnings
from collections.abc import Sequence
from typing import Any

from lightning.pytorch import LightningModule, Trainer

from afinn_torch.callbacks.base import StructureCallback
from afinn_torch.constants import PAGE, SEARCH
from afinn_torch.data.cases import Cases
from afinn_torch.fitting.editing import Prices, grow, settle
from afinn_torch.fitting.standing import Standing
from afinn_torch.fitting.vocabulary import Vocabulary
from afinn_torch.network import AFINN

ROUNDS = tuple(k / 20 for k in range(12))


class RuleCreation(StructureCallback):
    """Grows added rules in rounds, one for each of `times`, until a round gains next to nothing.

    A round searches for rules that match the residual, and for better forms of the present ones. It takes the best
    few, into free slots or in exchange for weaker rules, and refits all points and terms by Newton steps.

    Args:
        max_conditions: the most that a rule may grow to. None sets no limit.
        price: a factor on what a rule, and each further condition, must gain.
    """

    def __init__(
        self,
        max_conditions: int | None = PAGE.conditions,
        *,
        price: float = 1.0,
        times: Sequence[float] = ROUNDS,
        **where: Any,
    ) -> None:
        super().__init__(times, **where)
        self.max_conditions, self.price = max_conditions, price
        self._vocabulary: Vocabulary | None = None
        self._settled_at: list[int] | None = None  # the live conditions when a round last gained little

    def edit(self, network: AFINN, sample: Cases, step: int) -> None:
        if not network.added:
            warnings.warn(
                "RuleCreation makes added rules, as in AFINN.empty, so it leaves this layer alone", stacklevel=1
            )
            return
        loss, limit = self.loss_on(sample), self.max_conditions or network.n_features
        if self._vocabulary is None or self._vocabulary.cases is not sample:
            self._settled_at = self._settled_at if self._loss else None  # recorded cases change as a backbone learns
            self._vocabulary = Vocabulary(network, sample)
        if not self.times_done:
            settle(network, sample, loss, SEARCH.final_steps, terms=False)
        moves = max(SEARCH.moves, network.n_rules // 4)
        for number in range(self.times_done, step + 1):
            if self._settled_at == network.wiring.places.tolist() or not self._vocabulary.entries:
                return
            standing, prices = Standing(network, sample, loss), Prices.of(sample, loss, self.price)
            plain = number < SEARCH.plain_rounds and limit > 1 and grow(standing, self._vocabulary, prices, 1, moves)
            gain = plain or grow(standing, self._vocabulary, prices, limit, moves)
            if gain:
                settle(network, sample, loss, SEARCH.newton_steps)
            if not plain and gain < SEARCH.least_round:
                self._settled_at = network.wiring.places.tolist()

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        super().setup(trainer, pl_module, stage)
        self._settled_at = None

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        super().teardown(trainer, pl_module, stage)
        self._vocabulary = None

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"settled_at": self._settled_at}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._settled_at = state_dict["settled_at"]
