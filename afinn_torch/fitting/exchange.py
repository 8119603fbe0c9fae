"""Which rules of a pool stand on the page: adding, dropping and exchanging them, each move with all points refitted.

The loss is taken as quadratic, for each output on its own, so a move is one sweep of a small matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from afinn_torch.constants import PAGE
from afinn_torch.data.encoding import Floats

Mask = NDArray[np.bool_]
_TRIED = 6  # of the best moves, as one can turn another rule's sign, or lose by the exact loss


@dataclass(frozen=True)
class Pool:
    """The rules to choose from. The first `n_fixed` stay whatever they earn; the very first is the base."""

    signs: Floats  # (outputs, rules): the sign that points must have; 0 allows none
    prices: Floats  # (rules,)
    entry_price: float  # for each output past a rule's first
    n_fixed: int
    room: int  # for rules beyond the fixed ones
    twins: Mask  # (rules, rules): those that may not stand on one page
    loss_at: Callable[[Floats], float]  # the exact loss for (outputs, rules) points


@dataclass(frozen=True)
class Selection:
    """The quadratic loss, with the points that are in use solved for.

    For a point in use, `pull` is its value and -1 / its diagonal entry of `matrix` the loss's curvature in it.
    For any other, they are the slope and curvature that are left for it.
    """

    pool: Pool
    matrix: Floats  # (outputs, rules, rules)
    pull: Floats  # (outputs, rules)
    scoring: Mask  # (outputs, rules)
    gain: float = 0.0

    @property
    def chosen(self) -> NDArray[np.intp]:
        """The rules on the page, less the fixed ones."""
        return np.flatnonzero(self.scoring[:, self.pool.n_fixed :].any(0)) + self.pool.n_fixed

    @property
    def points(self) -> Floats:
        """(outputs, rules)."""
        return self.pull * self.scoring

    @property
    def price(self) -> float:
        """Of the page."""
        chosen = self.chosen
        return float(
            self.pool.prices[chosen].sum() + self.pool.entry_price * (self.scoring[:, chosen].sum() - len(chosen))
        )

    @cached_property
    def exact(self) -> float:
        """The exact loss and the price. Where classes lie apart the quadratic one is flat, and any rule looks idle."""
        return self.pool.loss_at(self.points) + self.price

    def toggled(self, which: Mask) -> "Selection":
        """With these (outputs, rules) points brought into use, or out of it."""
        matrix, pull, scoring, gain = self.matrix.copy(), self.pull.copy(), self.scoring ^ which, self.gain
        for output, rule in sorted(zip(*which.nonzero(), strict=True), key=lambda place: not self.scoring[place]):
            own, slope = matrix[output], pull[output]
            column, pivot, value = own[rule].copy(), own[rule, rule], slope[rule]
            pivot = pivot if self.scoring[output, rule] else max(pivot, 1e-9)
            own -= np.outer(column / pivot, column)
            slope -= column * (value / pivot)
            own[rule] = own[:, rule] = column / abs(pivot)
            own[rule, rule], slope[rule] = -1 / pivot, value / abs(pivot)
            gain += value * value / pivot / 2
        return replace(self, matrix=matrix, pull=pull, scoring=scoring, gain=gain)

    def truthful(self) -> "Selection":
        """Without the points whose sign has turned."""
        turned = self.scoring & (self.pull * self.pool.signs <= 0)
        turned[:, 0] = False
        return self.toggled(turned).truthful() if turned.any() else self

    def moves(self) -> tuple[Floats, Mask]:
        """What it gains, net of prices, to drop a rule (or none, last) and bring in another (or none, first).

        Returns (chosen + 1, rules) gains, and the (outputs, chosen + 1, rules) points that the newcomer would have.
        A rule that is dropped and brought in again picks its outputs anew.
        """
        pool, chosen, bend = self.pool, self.chosen, np.einsum("cjj->cj", self.matrix)
        used = self.scoring[:, chosen]
        stiffness = np.where(used, -1 / np.where(used, bend[:, chosen], -1), 0)
        saved = pool.prices[chosen] + pool.entry_price * (used.sum(0) - 1)
        dropping = np.append(saved - (self.pull[:, chosen] ** 2 * stiffness).sum(0) / 2, 0)

        links, freed = self.matrix[:, chosen], self.pull[:, chosen] * stiffness
        pull = np.concatenate([self.pull[:, None] + links * freed[..., None], self.pull[:, None]], 1)
        left = np.concatenate([bend[:, None] + links**2 * stiffness[..., None], bend[:, None]], 1)
        own = np.arange(len(chosen))
        pull[:, own, chosen] = np.where(used, freed, self.pull[:, chosen])
        left[:, own, chosen] = np.where(used, stiffness, bend[:, chosen])
        gains = np.where(
            pull * pool.signs[:, None] > 0, pull**2 / (2 * np.maximum(left, 1e-9)) - pool.entry_price, -np.inf
        )
        picked = (gains > 0) | ((gains == gains.max(0)) & (gains > -np.inf))
        if len(gains) > PAGE.classes:
            picked &= gains >= np.partition(gains, -PAGE.classes, 0)[-PAGE.classes]
        total = np.where(picked.any(0), np.where(picked, gains, 0).sum(0) + pool.entry_price - pool.prices, -np.inf)

        again = total[own, chosen]
        twins = pool.twins[chosen]
        clashes = twins.sum(0) + pool.twins[1 : pool.n_fixed].sum(0)
        total[np.vstack([clashes - twins, clashes]) > 0] = -np.inf
        total[:, chosen] = total[:, : pool.n_fixed] = -np.inf
        total[own, chosen], total[:-1, 0], picked[:, :, 0] = again, 0, False
        if len(chosen) >= pool.room:
            total[-1] = -np.inf
        return total + dropping[:, None], picked

    def moved(self, leaving: int, coming: int, outputs: Mask) -> "Selection":
        """After one of `moves`."""
        wanted, chosen = self.scoring.copy(), self.chosen
        if leaving < len(chosen):
            wanted[:, chosen[leaving]] = False
        wanted[:, coming] |= outputs
        return self.toggled(wanted ^ self.scoring).truthful()

    def improved(self, most_moves: int, least_gain: float) -> "Selection":
        """Inside its room, and then after the best moves, one at a time."""
        best = self.truthful()
        while len(best.chosen) > self.pool.room:
            gains, picked = best.moves()
            weakest = np.argsort(-gains[:-1, 0])[:_TRIED].tolist()
            best = min((best.moved(k, 0, picked[:, 0, 0]) for k in weakest), key=lambda trial: trial.exact)
        for _ in range(most_moves):
            if (better := best._better(least_gain)) is None:
                break
            best = better
        return best

    def _better(self, least_gain: float) -> "Selection | None":
        gains, picked = self.moves()
        for _ in range(_TRIED):
            leaving, coming = divmod(int(gains.argmax()), gains.shape[1])
            if not gains[leaving, coming] > least_gain:
                break
            trial = self.moved(leaving, coming, picked[:, leaving, coming])
            only_adds = not (self.scoring & ~trial.scoring).any()
            if trial.gain - trial.price > self.gain - self.price + least_gain and (
                only_adds or trial.exact < self.exact
            ):
                return trial
            gains[leaving, coming if leaving == len(gains) - 1 else slice(None)] = -np.inf
        return None
