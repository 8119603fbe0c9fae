"""How the teacher sees a table: each column as a few bounded features, and the kernels on them."""

import math
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor

from afinn_torch.constants import PRICE, TEACHING
from afinn_torch.data.cases import Cases

_KNOTS = (0.2, 0.4, 0.6, 0.8)  # a number also counts as a step of this width at each of these quantiles
_MOST_LEVELS = 60
_FARTHEST = 30.0  # squared distance; keeps kernels from turning subnormal, and slow


class Basis:
    """Straight features say how far apart two rows are. Steps let a sum of them bend."""

    def __init__(self, cases: Cases, levels: Mapping[int, int], design_effect: float) -> None:
        self._independent = cases.size / design_effect  # rows
        self._cases, self._levels = cases, levels
        self.least_gain = TEACHING.least_gain  # `kernels` looks at the targets, and allows here for what that may gain
        self._numbers = [i for i in range(cases.inputs.shape[1]) if i not in levels]
        shares = cases.weights / cases.weights.sum()
        centred = cases.targets - shares @ cases.targets
        self._shares, self._targets = shares, centred / (shares @ centred.square()).sqrt().clamp_min(1e-6)

    def __call__(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Straight features and steps, as (features, rows), each with its columns. The real rows come first."""
        n, lines = self._cases.size, inputs.T[self._numbers].contiguous()
        blank, numbers = lines.isnan(), torch.tensor(self._numbers, dtype=torch.long)
        ordered, order = lines[:, :n].nan_to_num(torch.inf).sort(1)
        count = (~blank[:, :n]).sum(1, keepdim=True).clamp_min(1)
        known = lines.nan_to_num()
        ranks = (torch.searchsorted(ordered, known) + torch.searchsorted(ordered, known, right=True)) / (2 * count)
        low, high = (ordered.gather(1, (share * (count - 1)).round().long()).nan_to_num(0, 0) for share in (0.01, 0.99))
        clipped = torch.where(blank, torch.nan, (known.clamp(low, high) - low) / (high - low).clamp_min(1e-30))
        clipped -= clipped[:, :n].nanmean(1, keepdim=True)
        standard = clipped / clipped[:, :n].square().nanmean(1, keepdim=True).sqrt().clamp_min(1e-6)
        values = ((ranks - 0.5) * math.sqrt(3) + standard.nan_to_num() / 2) / 2 * ~blank
        sometimes = blank[:, :n].any(1)
        straight, columns = [values, blank[sometimes].float()], [numbers, numbers[sometimes]]
        for column in self._levels:
            codes, counts = inputs[:n, column].nan_to_num(-1).unique(return_counts=True)
            codes = codes[counts.argsort(descending=True, stable=True)[:_MOST_LEVELS]]
            straight.append((inputs[:, column] == codes[:, None]).float())
            columns.append(torch.full((len(codes),), column))

        steps = [((ranks - knot) / _KNOTS[0]).clamp(-0.5, 0.5) * ~blank / 2 for knot in _KNOTS]
        cuts, clear = self._best_cuts(ordered, order)
        steps.append(((known > cuts) & ~blank)[clear].float())
        return (
            torch.cat(straight),
            torch.cat(columns),
            torch.cat(steps),
            torch.cat([numbers.repeat(len(_KNOTS)), numbers[clear]]),
        )

    def kernels(self, features: tuple[Tensor, Tensor, Tensor, Tensor], n: int) -> Iterator[tuple[Tensor, float]]:
        """(all rows, real rows) kernels, each with its noise: a sum over columns, and smooth functions of them all."""
        straight, columns, steps, step_columns = features
        both, owners = torch.cat([straight, steps]), torch.cat([columns, step_columns])
        both = both - both[:, :n] @ self._shares[:, None]
        spreads = both[:, :n].square() @ self._shares
        squares = (
            ((both[:, :n] * self._shares) @ self._targets).square().mean(1)
            / spreads.clamp_min(1e-9)
            * self._independent
        )
        # Only what is beyond chance counts, or the held-out predictions would know their own targets.
        beyond = (squares - 2 * math.log(len(squares)) / math.sqrt(self._targets.shape[1])).clamp_min(0)
        best, bar = float(squares.max()) / 2, math.log(len(squares) / PRICE.false_alarms)
        self.least_gain = TEACHING.least_gain / 2 if best > bar else TEACHING.least_gain + best * bool(beyond.any())
        beyond[: len(straight)] = torch.maximum(
            beyond[: len(straight)], self._joint_relevance(both[: len(straight), :n])
        )
        relevance = torch.zeros(self._cases.inputs.shape[1]).scatter_reduce(0, owners, beyond, "amax")[owners]
        for emphasis, decays in (
            ((1 + relevance / 4) ** TEACHING.emphasis, TEACHING.decays),
            (relevance, None),
        ):
            size = (emphasis * spreads)[: len(straight)].sum()
            if size > 1e-9:
                scaled = (both * (emphasis / size).sqrt()[:, None])[emphasis > 0]
                near = scaled[: int((emphasis[: len(straight)] > 0).sum())]
                products = near.T @ near[:, :n]
                lengths = near.square().sum(0)
                distances = (lengths[:, None] + lengths[:n]).sub_(products, alpha=2).clamp_(0, _FARTHEST)
                added = products.add_(1).addmm_(scaled[len(near) :].T, scaled[len(near) :, :n])
                if decays is None:
                    yield added.add_(distances.mul_(-TEACHING.focus_decay).exp_()), TEACHING.focus_noise
                    continue
                yield added, TEACHING.sum_noise
                for decay in decays:
                    yield (distances * -decay).exp_().add_(1), TEACHING.smooth_noise
        yield _rough_kernel(straight, n), TEACHING.rough_noise

    def _joint_relevance(self, centred: Tensor) -> Tensor:
        """How far beyond chance each feature's best product with another goes with what a sum leaves unexplained."""
        weighted, n = centred * self._shares, centred.shape[1]
        gram = weighted @ centred.T
        left = self._targets - centred.T @ torch.linalg.solve(gram + torch.eye(len(gram)) / n, weighted @ self._targets)
        left = left[:, left.square().sum(0).argmax()]
        spreads = (weighted * centred * left.square()) @ centred.square().T
        squares = (
            ((weighted * left) @ centred.T).square() / spreads.clamp_min(1e-12) * self._independent
        ).fill_diagonal_(0)
        return torch.relu(squares.amax(1) - 2 * math.log(len(gram) ** 2 / PRICE.false_alarms))

    def _best_cuts(self, ordered: Tensor, order: Tensor) -> tuple[Tensor, Tensor]:
        """For each number, the threshold that best splits the targets, and whether it clearly does."""
        n = ordered.shape[1]
        sums, shares = (
            (self._targets * self._shares[:, None])[order].cumsum(1)[:, :-1],
            self._shares[order].cumsum(1)[:, :-1],
        )
        squares = sums.square().amax(2) / (shares * (1 - shares)).clamp_min(5 / n) * n
        best, places = (squares * (ordered.diff() > 0)).max(1, keepdim=True)
        cuts = (ordered.gather(1, places) + ordered.gather(1, places + 1)) / 2
        return cuts, best[:, 0] > TEACHING.clear_cut * n


def _rough_kernel(straight: Tensor, n: int) -> Tensor:
    """On the sum of the columns' gaps. Like a forest, it can follow a step, and sees when two rows share a value."""
    rows = straight.T.contiguous()
    gaps = torch.cdist(rows, rows[:n], p=1)
    return gaps.mul_(-TEACHING.rough_decay / gaps[:n].mean().clamp_min(1e-9)).clamp_min_(-_FARTHEST).exp_().add_(1)
