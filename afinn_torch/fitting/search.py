"""A beam search for rules that match what the model still gets wrong. Its gains are rough; `exchange` decides."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from afinn_torch.constants import SEARCH
from afinn_torch.fitting.newton import at_rows, telling_rows
from afinn_torch.fitting.standing import Standing
from afinn_torch.fitting.vocabulary import Vocabulary


class Candidate(NamedTuple):
    """A rule as positions: of live conditions in the network's wiring, and of (entry, is opposite) in a vocabulary."""

    kept: frozenset[int] = frozenset()
    new: frozenset[tuple[int, bool]] = frozenset()
    turned: int | None = None  # a live condition that is said the other way round; as a part, its position is ~turned

    @property
    def size(self) -> int:
        """Its number of conditions."""
        return len(self.parts)

    @property
    def made(self) -> tuple[int | tuple[int, bool], ...]:
        """Those that the network does not hold yet."""
        return (*self.new,) if self.turned is None else (*self.new, ~self.turned)

    @property
    def parts(self) -> tuple[int | tuple[int, bool], ...]:
        """All of them."""
        return (*self.kept, *self.made)


@dataclass(frozen=True)
class _Stem:
    """A rule that is offered one more condition."""

    candidate: Candidate
    features: tuple[int, ...]
    firing: Tensor  # (scanned rows,)
    effect: Tensor  # (outputs,): the direction in which it would move them
    in_model: bool = False
    gain: float = 0.0


class Search:
    """One round's search."""

    def __init__(self, standing: Standing, vocabulary: Vocabulary, choice_price: float) -> None:
        self.standing, self.vocabulary = standing, vocabulary
        importance = (standing.curvature + standing.residual.abs()).sum(0)
        self.rows, factors = telling_rows(importance, SEARCH.scanned_rows)
        self.residual, self.curvature, self.lean = (
            at_rows(part, self.rows) * factors for part in (standing.residual, standing.curvature, standing.lean)
        )
        self.degrees = at_rows(vocabulary.degrees, self.rows)
        self.squares = self.degrees.square()
        self.noisiness = standing.noisiness(self.squares, self.rows, factors)
        self.prices = choice_price * vocabulary.choices
        self.features = vocabulary.features.tolist()
        self.shortlist = round(SEARCH.shortlist * min(2, max(1, len(self.residual) / SEARCH.shortlist_outputs)))

    def candidates(self, max_conditions: int) -> list[Candidate]:
        """New rules, and the present ones with a condition added or exchanged."""
        singles = self._singles()
        found = [stem.candidate for stem in singles]
        stems = [*self._distinct(singles, 2 * SEARCH.beam), *self._pairs(), *self._present()]
        while stems := [stem for stem in stems if stem.candidate.size < max_conditions]:
            grown = self._grow(stems)
            found += [stem.candidate for stem in self._distinct(grown, self.shortlist)]
            stems = self._distinct(grown, SEARCH.beam)
        return list(dict.fromkeys(found))

    def _singles(self) -> list[_Stem]:
        """The best entries, each both ways round, by what they would gain beside all the present rules."""
        firing, shared = at_rows(self.standing.live_firing, self.rows), self.curvature.mean(0)
        weighted = firing * shared
        gram = (weighted @ firing.T).cpu().double()
        gram += torch.eye(len(gram)) * (self.standing.ridge + 1e-5 * gram.diagonal())
        basis = torch.linalg.inv(torch.linalg.cholesky(gram)).to(firing) @ weighted
        overlap = basis @ self.degrees.T
        left = 1 - overlap.square().sum(0) / (self.squares @ shared).clamp_min(1e-12)
        # Among scanned rows the present rules have not quite used up the residual.
        pull = self.residual @ self.degrees.T - (self.residual / shared.clamp_min(1e-12)) @ basis.T @ overlap
        gains = pull.square() / (2 * (left.clamp_min(0) * (self.curvature @ self.squares.T) + self.standing.ridge))
        gains, outputs = (gains / self.noisiness * (pull * (self.lean @ self.degrees.T) > 0) - self.prices).max(0)
        stems: list[_Stem] = []
        taken, directions = [0] * self.standing.network.n_features, torch.eye(len(pull)).to(pull)
        for entry, output, gain in zip(*_best(gains, 8 * self.shortlist, outputs), strict=True):
            taken[feature := self.features[entry]] += 1
            if taken[feature] <= 2 and len(stems) < 2 * self.shortlist:
                stems += self._both_ways(entry, directions[output], gain if taken[feature] == 1 else 0.0)
        return stems

    def _pairs(self) -> Iterator[_Stem]:
        """Columns that matter together, though perhaps neither does alone."""
        halving = self.vocabulary.halving
        output = int((self.residual.square().sum(1) / self.curvature.sum(1).clamp_min(1e-12)).argmax())
        centred = self.degrees[halving] - self.degrees[halving].mean(1, keepdim=True)
        pull, squares = (centred * self.residual[output]) @ centred.T, centred.square()
        gains = (pull.square() / ((squares * self.curvature[output]) @ squares.T + self.standing.ridge)).triu(1)
        for first in gains.amax(1).topk(min(2, len(halving))).indices.tolist():
            yield from self._both_ways(int(halving[first]), torch.eye(len(self.residual)).to(pull)[output], 0.0)

    def _both_ways(self, entry: int, effect: Tensor, gain: float) -> list[_Stem]:
        sides = (False, True) if self.vocabulary.entries[entry][1] is not None else (False,)
        return [
            _Stem(
                Candidate(new=frozenset([(entry, side)])),
                (self.features[entry],),
                self._side(entry, side),
                effect,
                gain=gain,
            )
            for side in sides
        ]

    def _side(self, entry: int, opposite: bool) -> Tensor:
        return 1 - self.degrees[entry] if opposite else self.degrees[entry]

    def _present(self) -> Iterator[_Stem]:
        """Each learned rule, whole and less each one of its conditions."""
        standing = self.standing
        degrees, effects = at_rows(standing.degrees, self.rows), functional.normalize(standing.network.points, dim=1)
        for slot, whole in standing.conditions.items():
            for kept in [whole, *(whole - {k} for k in whole if len(whole) > 1)]:
                features = tuple(standing.features[k] for k in kept)
                firing = degrees[sorted(kept)].prod(0)
                yield _Stem(Candidate(kept), features, firing, effects[slot], in_model=kept == whole)

    def _grow(self, stems: list[_Stem]) -> list[_Stem]:
        """For each stem, its two best further conditions."""
        firing, effects = torch.stack([stem.firing for stem in stems]), torch.stack([stem.effect for stem in stems])
        parts = torch.stack(
            [
                (effects @ self.residual) * firing,
                (effects @ self.lean) * firing,
                (effects.square() @ self.curvature) * firing.square(),
            ]
        )
        within, wholes = parts @ self.degrees.T, parts.sum(2, keepdim=True)
        bend = parts[2] @ self.squares.T
        # An opposite's sums follow from the entry's own.
        pull, lean, shared = torch.stack([within, wholes - within], 2)
        bend = torch.stack([bend, wholes[2] - 2 * within[2] + bend], 1)
        in_model = firing.new_tensor([stem.in_model for stem in stems])[:, None, None]
        part = in_model * shared / (wholes[2, :, :, None] + self.standing.ridge)
        pull, bend = pull - part * wholes[0, :, :, None], (bend - part * shared).clamp_min(0)
        gains = pull.square() / (2 * (bend + self.standing.ridge)) * (pull * lean > 0) - self.prices
        gains[:, 1] *= self.vocabulary.has_opposite
        used = torch.zeros(len(stems), self.standing.network.n_features, dtype=torch.bool, device=gains.device)
        used[tuple(zip(*((k, feature) for k, stem in enumerate(stems) for feature in stem.features), strict=True))] = (
            True
        )
        gains, sides = gains.masked_fill(used[:, None, self.vocabulary.features], 0).max(1)

        grown = []
        for _ in range(2):
            gain, entry = gains.max(1)
            gains.masked_fill_(self.vocabulary.features == self.vocabulary.features[entry, None], 0)
            side = sides.gather(1, entry[:, None])
            product = firing * (side - self.degrees[entry]).abs()
            for stem, own, *best in zip(
                stems, product, gain.tolist(), entry.tolist(), side[:, 0].tolist(), strict=True
            ):
                if best[0] > stem.gain:
                    candidate = stem.candidate._replace(new=stem.candidate.new | {(best[1], bool(best[2]))})
                    grown.append(
                        _Stem(candidate, (*stem.features, self.features[best[1]]), own, stem.effect, gain=best[0])
                    )
        return grown

    @staticmethod
    def _distinct(stems: list[_Stem], count: int) -> list[_Stem]:
        ranked = sorted(stems, key=lambda stem: -stem.gain)
        return list({stem.candidate: stem for stem in ranked}.values())[:count]


def _best(gains: Tensor, count: int, outputs: Tensor) -> tuple[list[int], list[int], list[float]]:
    values, entries = gains.topk(min(count, int((gains > 0).sum())))
    return entries.tolist(), outputs[entries].tolist(), values.tolist()
