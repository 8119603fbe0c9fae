"""Choosing a card's lines, their whole points, and what one point is worth, all by the card's own loss."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from afinn_torch.metrics import Floats
from afinn_torch.scorecard.constants import CARD

Points = dict[int, int]  # by line

_SHORTLIST, _ROUNDS, _NEWTON_STEPS = 3, 2, 12
_SCALES = 9  # tried, from a largest line of 2 points up to the most


class Fit(NamedTuple):
    """Lines whose points are not whole yet. The base comes first among `values`."""

    cost: float
    lines: list[int]
    values: Floats


class Card(NamedTuple):
    """Lines with whole points: the output is `base + point * total`."""

    cost: float
    points: Points
    base: float
    point: float


@dataclass(frozen=True)
class Search:
    """A card's cost is its loss in nats, plus the prices of its lines."""

    holds: NDArray[np.float32]  # (lines, rows)
    signs: Floats  # (lines,) that their points may have; 0 for none
    prices: Floats  # (lines,)
    n_given: int  # the first lines, which stay on the card
    targets: Floats  # (rows,) risks, or numbers in units of the noise
    weights: Floats
    classify: bool

    def best(self) -> Card:
        """Lines are chosen with free points, made whole at each of several scales, then exchanged as whole ones."""
        fit = self._chosen()
        base, *values = fit.values
        cards = []
        for most in np.linspace(2, CARD.points + 1, _SCALES):
            point = max(map(abs, values), default=0.0) / most or 1.0
            whole = np.clip(np.round(np.array(values) / point), -CARD.points, CARD.points).astype(int).tolist()
            card = Card(np.inf, {line: own for line, own in zip(fit.lines, whole, strict=True) if own}, base, point)
            cards.append(self._improved(card, np.array(fit.lines, dtype=int)))
        card = self._improved(min(cards, key=lambda own: own.cost), np.flatnonzero(self.signs))
        common = int(np.gcd.reduce([*card.points.values(), 0])) or 1
        points = {line: own // common for line, own in card.points.items()}
        return card._replace(points=points, point=card.point * common)

    def _mean(self, outputs: Floats) -> tuple[Floats, Floats]:
        """The mean that outputs stand for, and its slope."""
        return (mean := expit(outputs), mean * (1 - mean)) if self.classify else (outputs, np.ones_like(outputs))

    def _loss(self, outputs: Floats, weights: Floats, sums: Floats) -> Any:
        """Up to a constant. `sums` are the weights times the targets."""
        return (weights * (np.logaddexp(0, outputs) if self.classify else outputs**2 / 2) - sums * outputs).sum(-1)

    def _room(self, lines: Any) -> bool:
        return len({*lines, *range(self.n_given)}) < CARD.lines

    def _chosen(self) -> Fit:
        fit = self._fitted([line for line in range(self.n_given) if self.signs[line]])
        for _ in range(_ROUNDS):
            while self._room(fit.lines) and (grown := self._grown(fit)).cost < fit.cost - 1e-6:
                fit = grown
            for line in list(fit.lines):
                if line >= self.n_given and line in fit.lines:
                    less = self._fitted([other for other in fit.lines if other != line])
                    fit = min(fit, less, self._grown(less), key=lambda own: own.cost)
        return fit

    def _design(self, lines: list[int]) -> Floats:
        return np.vstack([np.ones(len(self.targets)), self.holds[lines]])

    def _fitted(self, lines: list[int]) -> Fit:
        """By Newton's method. A line whose points come out with the wrong sign is dropped."""
        design, ridge = self._design(lines), np.diag([1e-9, *[CARD.ridge] * len(lines)])
        values = np.zeros(len(design))
        for _ in range(_NEWTON_STEPS):
            mean, slope = self._mean(values @ design)
            pull = design @ (self.weights * (self.targets - mean)) - ridge @ values
            values += (step := np.linalg.solve((design * (self.weights * slope)) @ design.T + ridge, pull))
            if not self.classify or np.abs(step).max() < 0.02:
                break
        if (agreement := values[1:] * self.signs[lines]).min(initial=0) < 0:
            return self._fitted([line for k, line in enumerate(lines) if k != agreement.argmin()])
        loss = self._loss(values @ design, self.weights, self.weights * self.targets) + values @ ridge @ values / 2
        return Fit(loss + self.prices[lines].sum(), lines, values)

    def _grown(self, fit: Fit) -> Fit:
        """With the best of the few lines that promise most beside the present ones."""
        design = self._design(fit.lines)
        mean, slope = self._mean(fit.values @ design)
        weighted = design * (self.weights * slope)
        sums = self.holds @ np.vstack([self.weights * (self.targets - mean), weighted]).T.astype(np.float32)
        pull, shared = sums[:, 0], sums[:, 1:]
        inverse = np.linalg.inv(weighted @ design.T + CARD.ridge * np.eye(len(design)))
        curvature = np.maximum(shared[:, 0] - ((shared @ inverse) * shared).sum(1), 0) + CARD.ridge
        gains = np.where(pull * self.signs > 0, pull**2 / (2 * curvature) - self.prices, -np.inf)
        gains[fit.lines] = -np.inf
        promising = [line for line in np.argsort(-gains, kind="stable")[:_SHORTLIST].tolist() if gains[line] > 0]
        return min([fit, *(self._fitted([*fit.lines, line]) for line in promising)], key=lambda own: own.cost)

    def _improved(self, card: Card, pool: NDArray[np.intp]) -> Card:
        """Each line in turn gives way to the best line and points of the pool, or to none; then one more is tried."""
        for _ in range(_ROUNDS):
            before = card.points
            for line in [*card.points, None]:
                rest = {other: own for other, own in card.points.items() if other != line}
                free = pool[~np.isin(pool, list(rest))]
                free = free if self._room(rest) else free[free < self.n_given]
                card = min(card, self._with_one_more(card, rest, free), key=lambda own: own.cost)
            if card.points == before:
                break
        return card

    def _with_one_more(self, card: Card, rest: Points, pool: NDArray[np.intp]) -> Card:
        """The best card of `rest` and at most one line of the pool, each with its base and point fitted anew.

        Cases with the same total are alike to a card, so every trial is fitted to a short table of totals.
        """
        totals = np.array(list(rest.values()), dtype=np.float32) @ self.holds[list(rest)]
        levels, places = np.unique(totals, return_inverse=True)
        both = np.stack([self.weights, self.weights * self.targets])
        spread = np.zeros((len(totals), 2, len(levels)), np.float32)
        spread[np.arange(len(totals)), :, places] = both.T
        whole = np.array([np.bincount(places, own) for own in both])
        moved = (self.holds[pool] @ spread.reshape(len(totals), -1)).reshape(len(pool), 2, len(levels))

        sizes = np.arange(1, CARD.points + 1)
        lines = np.r_[-1, np.repeat(pool, len(sizes))]
        points = np.r_[0, np.outer(self.signs[pool], sizes).ravel()]
        moved = np.concatenate([np.zeros((1, 2, len(levels))), np.repeat(moved, len(sizes), 0)])
        weights, sums = np.concatenate([whole - moved, moved], 2).transpose(1, 0, 2)
        trials = np.hstack([levels + 0 * points[:, None], levels + points[:, None]])
        centre = (weights * trials).sum(1) / whole[0].sum()
        trials -= centre[:, None]

        present = np.array(list(card.points.values())) @ (self.holds[list(card.points)] @ self.weights.astype("f4"))
        middle = np.full(len(trials), card.base + card.point * present / whole[0].sum())
        point = np.full(len(trials), card.point)
        for _ in range(3 if self.classify else 1):
            mean, slope = self._mean(middle[:, None] + point[:, None] * trials)
            errors, bend = sums - weights * mean, weights * slope
            a, b, c = bend.sum(1) + 1e-6, (bend * trials).sum(1), (bend * trials**2).sum(1) + 1e-6
            first, second = errors.sum(1), (errors * trials).sum(1)
            middle += (c * first - b * second) / (a * c - b * b)
            point = np.maximum(point + (a * second - b * first) / (a * c - b * b), point / 4)
        costs = self._loss(middle[:, None] + point[:, None] * trials, weights, sums)
        costs += np.r_[0, self.prices[lines[1:]]] + self.prices[list(rest)].sum()
        costs += CARD.point_price * (np.abs(points) + sum(map(abs, rest.values())))
        k = int(np.nanargmin(costs))
        chosen = rest | ({int(lines[k]): int(points[k])} if k else {})
        return Card(float(costs[k]), chosen, float(middle[k] - point[k] * centre[k]), float(point[k]))
