"""Which rules of a pool stand on the page: adding, dropping and exchanging them, each move with all points refitted.

The loss is taken as quadratic, for each output on its own, so a move is one sweep of a small matrix.
"""

from collections.abc import Callable, Sequence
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
    matrix: Sequence[Floats]  # (rules, rules) for each output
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
        matrix, pull, scoring, gain = list(self.matrix), self.pull.copy(), self.scoring ^ which, self.gain
        for output in np.flatnonzero(which.any(1)):
            matrix[output] = matrix[output].copy()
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

    def moves(self) -> Floats:
        """(chosen + 1, rules): what it gains, net of prices, to drop a rule and bring in another.

        The last line drops none, and the first column brings in none. A rule that is dropped and brought in again picks
        its outputs anew.
        """
        pool, chosen = self.pool, self.chosen
        used, alone = self.scoring[:, chosen], self._worth(self.pull, self._bend, pool.signs)
        # Dropping a rule changes only its own few outputs. Of the others, only a newcomer's best few can count.
        outputs, owners = used.nonzero()
        ranks = used.cumsum(0)[outputs, owners] - 1
        best = np.argsort(-alone, 0)[: PAGE.classes + used.sum(0).max(initial=0)]
        worths = np.full((len(best) + ranks.max(initial=-1) + 1, len(chosen) + 1, len(pool.prices)), -np.inf)
        worths[: len(best)] = np.take_along_axis(alone, best, 0)[:, None]
        worths[: len(best), :-1][used[best].transpose(0, 2, 1)] = -np.inf
        worths[len(best) + ranks, owners] = self._worth_without(outputs, chosen[owners])
        if len(worths) > PAGE.classes:
            worths = np.partition(worths, -PAGE.classes, 0)[-PAGE.classes :]
        total = worths.clip(0).sum(0) + worths.max(0).clip(max=0) + pool.entry_price - pool.prices

        own, twins = np.arange(len(chosen)), pool.twins[chosen]
        again, clashes = total[own, chosen], twins.sum(0) + pool.twins[1 : pool.n_fixed].sum(0)
        total[np.vstack([clashes - twins, clashes]) > 0] = -np.inf
        total[:, chosen] = total[:, : pool.n_fixed] = -np.inf
        total[own, chosen], total[:-1, 0] = again, 0
        if len(chosen) >= pool.room:
            total[-1] = -np.inf
        lost = np.bincount(
            owners, self.pull[outputs, chosen[owners]] ** 2 / -self._bend[outputs, chosen[owners]] / 2, len(own)
        )
        total[:-1] += (pool.prices[chosen] + pool.entry_price * (used.sum(0) - 1) - lost)[:, None]
        return np.asarray(total)

    def moved(self, leaving: int, coming: int) -> "Selection":
        """After one of `moves`."""
        wanted, chosen = self.scoring.copy(), self.chosen
        worth = self._worth(self.pull[:, coming], self._bend[:, coming], self.pool.signs[:, coming])
        if leaving < len(chosen):
            outputs = np.flatnonzero(wanted[:, chosen[leaving]])
            worth[outputs] = self._worth_without(outputs, chosen[[leaving] * len(outputs)])[:, coming]
            wanted[:, chosen[leaving]] = False
        if coming:
            first, *others = np.argsort(-worth)[: PAGE.classes]
            wanted[[first, *(output for output in others if worth[output] > 0)], coming] = True
        return self.toggled(wanted ^ self.scoring).truthful()

    @cached_property
    def _bend(self) -> Floats:
        return np.array([own.diagonal() for own in self.matrix])

    def _worth(self, pull: Floats, bend: Floats, signs: Floats) -> Floats:
        """What points that are not in use would gain, less their price; minus infinity for the wrong sign."""
        return np.where(pull * signs > 0, pull**2 / (2 * np.maximum(bend, 1e-9)) - self.pool.entry_price, -np.inf)

    def _worth_without(self, outputs: NDArray[np.intp], rules: NDArray[np.intp]) -> Floats:
        """(points, rules): `_worth` in the same output, once each of these points is out of use."""
        own, stiffness = np.arange(len(rules)), -1 / self._bend[outputs, rules]
        links = np.reshape(
            [self.matrix[k][j] for k, j in zip(outputs, rules, strict=True)], (len(own), self.pull.shape[1])
        )
        freed = self.pull[outputs, rules] * stiffness
        pull, bend = self.pull[outputs] + links * freed[:, None], self._bend[outputs] + links**2 * stiffness[:, None]
        pull[own, rules], bend[own, rules] = freed, stiffness
        return self._worth(pull, bend, self.pool.signs[outputs])

    def improved(self, most_moves: int, least_gain: float) -> "Selection":
        """Inside its room, and then after the best moves, one at a time."""
        best = self.truthful()
        while len(best.chosen) > self.pool.room:
            weakest = np.argsort(-best.moves()[:-1, 0])[:_TRIED].tolist()
            best = min((best.moved(k, 0) for k in weakest), key=lambda trial: trial.exact)
        for _ in range(most_moves):
            if (better := best._better(least_gain)) is None:
                break
            best = better
        return best

    def _better(self, least_gain: float) -> "Selection | None":
        gains = self.moves()
        for _ in range(_TRIED):
            leaving, coming = divmod(int(gains.argmax()), gains.shape[1])
            if not gains[leaving, coming] > least_gain:
                break
            trial = self.moved(leaving, coming)
            only_adds = not (self.scoring & ~trial.scoring).any()
            if trial.gain - trial.price > self.gain - self.price + least_gain and (
                only_adds or trial.exact < self.exact
            ):
                return trial
            gains[leaving, coming if leaving == len(gains) - 1 else slice(None)] = -np.inf
        return None
