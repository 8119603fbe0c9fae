"""Removal of the conditions and rules that earn least."""

from collections.abc import Sequence
from typing import Any

from afinn_torch.callbacks.averaged import prune_averaged
from afinn_torch.callbacks.base import StructureCallback
from afinn_torch.constants import PAGE, PRICE, SEARCH
from afinn_torch.data.cases import Cases
from afinn_torch.fitting.editing import Prices, prune, settle
from afinn_torch.fitting.standing import Standing
from afinn_torch.fitting.truth import observed_signs
from afinn_torch.network import AFINN


class RulePruning(StructureCallback):
    """Cuts the network to its budget, which then holds however early training ends.

    Of added rules it also removes each rule, condition and class's points that does not earn its price, and any rule
    whose points oppose the cases that it covers. Of averaged rules it removes those that lead in no case.

    Args:
        max_rules: None sets no limit.
        max_conditions: in one rule. None sets no limit.
        price: a factor on what a part must gain.
    """

    def __init__(
        self,
        max_rules: int | None = PAGE.rules,
        max_conditions: int | None = PAGE.conditions,
        *,
        price: float = 1.0,
        times: Sequence[float] = (0.6, 0.7),
        **where: Any,
    ) -> None:
        super().__init__(times, **where)
        self.max_rules, self.max_conditions, self.price = max_rules, max_conditions, price

    def edit(self, network: AFINN, sample: Cases, step: int) -> None:
        self._cut(network, sample, terms=True)

    def finish(self, network: AFINN, sample: Cases) -> None:
        if self.times_done < len(self.times) or self._over(network):
            self._cut(network, sample, terms=True)
        while network.added and self._opposes(network, sample):
            self._cut(network, sample, terms=False)  # with the terms still, the covered cases stay as they are

    def _cut(self, network: AFINN, sample: Cases, *, terms: bool) -> None:
        loss = self.loss_on(sample)
        limits = self.max_rules or network.n_rules, self.max_conditions or network.n_features
        if not network.added:
            prune_averaged(network, sample, loss, *limits)
            return
        for _ in range(network.n_features + 1):  # each pass takes a condition from every rule that has too many
            standing = Standing(network, sample, loss)
            prune(standing, Prices.of(sample, loss, self.price * PRICE.keeping), *limits)
            settle(network, sample, loss, SEARCH.final_steps, terms=terms)
            if not self._over(network):
                return
        network.remove_rules(self._too_long(network))

    def _too_long(self, network: AFINN) -> list[int]:
        sizes = network.condition_mask.sum(1) * ~network.given
        return list((sizes > (self.max_conditions or network.n_features)).nonzero()[:, 0].tolist())

    def _over(self, network: AFINN) -> bool:
        room = max(self.max_rules or network.n_rules, int(network.given.sum()))
        return int(network.rule_mask.sum()) > room or bool(self._too_long(network))

    @staticmethod
    def _opposes(network: AFINN, sample: Cases) -> bool:
        signs, points = observed_signs(network.firing(sample.inputs)[:-1], sample, learned=False), network.points[:-1]
        return bool(((points != 0) & (points.sign() != signs))[network.rule_mask & ~network.given].any())
