"""A smooth stand-in for a small table's noisy targets. Rules fitted to it are steadier; it is then thrown away.

It is a blend of a few kernel ridge regressions, weighted and calibrated by their exact leave-one-group-out predictions.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from afinn_torch.constants import SEARCH, TEACHING, raw_share
from afinn_torch.data.cases import Cases
from afinn_torch.objectives import CrossEntropy, Loss, Objective, error_and_spread
from afinn_torch.training.basis import Basis
from afinn_torch.training.datamodule import seeded
from afinn_torch.training.preparation import design_effect

_BLEND_STEPS, _BLEND_RIDGE = 12, 0.02


def taught(cases: Cases, levels: Mapping[int, int], loss: Loss) -> tuple[Cases, Loss]:
    """The cases with the teacher's targets and made-up rows between them, and the loss for those.

    They come back as they are if the table is large, or if the teacher does no better than chance on held-out rows.
    """
    if not TEACHING.least_rows <= cases.size <= TEACHING.most_rows:
        return cases, loss
    alike, objective = design_effect(cases), loss.objective
    basis, made_up = Basis(cases, levels, alike), _made_up(cases, levels)
    features = basis(torch.cat([cases.inputs, made_up]))
    centre = cases.weights @ cases.targets / cases.weights.sum()
    fits = [
        _ridge(kernel, noise, cases.targets - centre, cases) for kernel, noise in basis.kernels(features, cases.size)
    ]
    held_out, everywhere = (torch.stack(part) for part in zip(*fits, strict=True))
    blend, offsets, gain = _blend(held_out, cases, objective)
    if gain / alike < basis.least_gain:
        return cases, loss
    if isinstance(objective, CrossEntropy):  # many columns let rules separate their own rows, and grow too sure
        expected = objective.mean(torch.tensordot(blend, held_out, 1) + offsets)
        error, spread = error_and_spread(expected, cases.targets, cases.weights)
        loss = replace(loss, least_unexplained=max(loss.least_unexplained, error / spread))

    soft = objective.mean(torch.tensordot(blend, everywhere, 1) + offsets)
    raw = raw_share(cases.size)
    share = TEACHING.made_up_share * (1 - raw)
    soft[: cases.size].lerp_(cases.targets, raw / (1 - share))
    copies = len(made_up) // cases.size
    weights = torch.cat([cases.weights * (1 - share), cases.weights.repeat(copies) * share / copies])
    observed = torch.cat([cases.targets, torch.full_like(soft[cases.size :], torch.nan)])
    return Cases(torch.cat([cases.inputs, made_up]), soft, weights, None, observed), loss


def _made_up(cases: Cases, levels: Mapping[int, int]) -> Tensor:
    """Copies of the rows, with some cells swapped and then mixed with another row. No seed changes them."""
    copies, generator, inputs = math.ceil(TEACHING.made_up_rows / cases.size), seeded(0), cases.inputs
    rows = inputs.repeat(copies, 1)
    donors = torch.randint(cases.size, rows.shape, generator=generator)
    swapped = torch.rand(rows.shape, generator=generator) < TEACHING.swapped
    rows = torch.where(swapped, inputs.gather(0, donors), rows)

    others = inputs[torch.randint(cases.size, (len(rows),), generator=generator)]
    shares = torch.rand(len(rows), 1, generator=generator) * TEACHING.mixed
    # A level, a small count or a blank has nothing in between, so it is taken whole, as often as the share says.
    continuous = (inputs.sort(0).values.diff(dim=0) > 0).sum(0) >= SEARCH.few_values
    continuous[list(levels)] = False
    between = rows.lerp(others, shares)
    whole = torch.where(torch.rand(rows.shape, generator=generator) < shares, others, rows)
    return torch.where(continuous & ~between.isnan(), between, whole)


def _ridge(kernel: Tensor, noise: float, targets: Tensor, cases: Cases) -> tuple[Tensor, Tensor]:
    """From a (all rows, real rows) kernel: predictions for real rows from the other groups, and for all rows."""
    noises = noise * (cases.weights.mean() / cases.weights).clamp(1e-2, 1e4)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel[: cases.size] + torch.diag(noises)))
    duals = inverse @ targets
    errors = duals / inverse.diagonal()[:, None]
    if cases.groups is not None:
        _, groups, sizes = cases.groups.unique(return_inverse=True, return_counts=True)
        order = groups.argsort(stable=True)
        for size in sizes[sizes > 1].unique().tolist():
            rows = order[sizes[groups[order]] == size].view(-1, size)
            errors[rows] = torch.linalg.solve(inverse[rows[:, :, None], rows[:, None]], duals[rows])
    return targets - errors, kernel @ duals


def _blend(held_out: Tensor, cases: Cases, objective: Objective) -> tuple[Tensor, Tensor, float]:
    """Weights, none negative, for the members' (rows, outputs) predictions; offsets; and the nats that they gain."""
    n_members, _, n_outputs = held_out.shape
    design = torch.cat([held_out, torch.eye(n_outputs)[:, None].expand(-1, cases.size, -1)]).double()
    targets, weights = cases.targets.double(), cases.weights.double()
    mean = weights @ targets / weights.sum()
    classify = isinstance(objective, CrossEntropy)
    if classify:
        mean = mean.logit(1e-6) if n_outputs == 1 else mean.clamp_min(1e-6).log()
    start = torch.cat([mean.new_zeros(n_members), mean])

    def loss(values: Tensor) -> float:
        penalty = _BLEND_RIDGE * (values - start).square().sum() / 2
        return float(objective(torch.tensordot(values, design, 1), targets) @ weights + penalty)

    values, before = start, loss(start)
    now = before
    for _ in range(_BLEND_STEPS):
        expected = objective.mean(torch.tensordot(values, design, 1))
        slope = design.flatten(1) @ ((expected - targets) * weights[:, None]).flatten() + _BLEND_RIDGE * (
            values - start
        )
        several = classify and n_outputs > 1
        spread = design - (design * expected).sum(2, keepdim=True) if several else design
        scaled = (spread * ((expected if several else objective.variance(expected)) * weights[:, None]).sqrt()).flatten(
            1
        )
        bend = (scaled @ scaled.T).numpy() + _BLEND_RIDGE * np.eye(len(values))
        change = _bounded_step(bend, slope.numpy(), values[:n_members].numpy())
        trials = [(loss(trial), trial) for trial in [values + torch.from_numpy(change)]]
        while trials[-1][0] > now and len(trials) < 5:
            trial = (values + trials[-1][1]) / 2
            trials.append((loss(trial), trial))
        (now, values), last = trials[-1], now
        if last - now < 0.01:
            break
    gain = before - now if classify else float(weights.sum()) * n_outputs / 2 * math.log((before + 1e-9) / (now + 1e-9))
    return values[:n_members].float(), values[n_members:].float(), gain


def _bounded_step(bend: np.ndarray, slope: np.ndarray, bounded: np.ndarray) -> np.ndarray:
    """Newton's step, which takes none of the first values below zero."""
    from scipy.optimize import lsq_linear

    factor = np.linalg.cholesky(bend)
    least = np.r_[-bounded, np.full(len(slope) - len(bounded), -np.inf)]
    return np.asarray(lsq_linear(factor.T, -np.linalg.solve(factor, slope), (least, np.inf), "bvls").x)
