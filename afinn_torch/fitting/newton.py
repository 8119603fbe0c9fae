"""A few second-order steps on added rules. The gradient is autograd's, of the written loss; Gauss-Newton scales it."""

import torch
from torch import Tensor

from afinn_torch.constants import PRIOR, SEARCH
from afinn_torch.data.cases import Cases
from afinn_torch.network import AFINN
from afinn_torch.network.slots import BLANK, FREE, HALF, REACH, SIGN
from afinn_torch.objectives import CrossEntropy, Loss

_FIRST_DAMPING, _TRIES = 0.3, 4
_SETTLED = 0.05  # nats; a step that gains less is the last
_FAINTEST_BLANK = 0.02  # a degree of zero would have no gradient to come back by


def telling_rows(importance: Tensor, count: int) -> tuple[Tensor | slice, Tensor | float]:
    """About `count` rows, each drawn as often as it matters, and the factors on their weights that keep sums fair."""
    if len(importance) <= 1.25 * count:
        return slice(None), 1.0
    chances = importance.cpu().double() + 1e-12
    for _ in range(3):  # rows that are certain to be drawn hand their excess on
        chances = (chances * (count / chances.sum())).clamp_max(1)
    rows = (chances.cumsum(0) + 0.5).floor().diff(prepend=chances.new_zeros(1)).nonzero()[:, 0]
    return rows.to(importance.device), (1 / chances[rows]).to(importance)


def at_rows(lines: Tensor, rows: Tensor | slice) -> Tensor:
    """`lines[:, rows]`; a gather is several times faster than indexing along the last axis."""
    return lines[:, rows] if isinstance(rows, slice) else lines.gather(1, rows.expand(len(lines), -1))


def refit(network: AFINN, cases: Cases, loss: Loss, steps: int, firing: Tensor | None = None) -> float:
    """Lower the loss by moving the points, within their limits, and the terms. Returns it, summed over the cases.

    Given the cases' `firing`, the terms stay as they are.
    """
    parameters, terms = [network.consequents, *network.condition_parameters[:3]], firing is None

    def evaluate() -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            outputs = network(cases.inputs) if firing is None else network.outputs_from(firing)
            return loss(network, outputs, cases) * loss.n_cases, outputs.detach()

    def move_to(values: Tensor) -> None:
        for parameter, part in zip(parameters, values.split([p.numel() for p in parameters]), strict=True):
            parameter.copy_(part.view_as(parameter))
        confine(network)

    (now, outputs), damping = evaluate(), _FIRST_DAMPING
    for step in range(steps):
        parts = torch.autograd.grad(now, parameters, materialize_grads=True)
        gradient, start = (torch.cat([part.flatten() for part in each]) for each in (parts, parameters))
        if step % SEARCH.steps_per_curvature == 0:
            places, curvature = _curvature(network, cases, loss, outputs, terms)
        free = ~_pinned(network, parts)[places].cpu()
        bend, slope, best = curvature[free][:, free], gradient[places].cpu().double()[free], float(now)
        for _ in range(_TRIES):
            damped = bend + torch.diag(damping * loss.noise + damping * 1e-3 * bend.diagonal())
            change = torch.zeros(len(places), dtype=torch.float64)
            change[free] = -torch.linalg.solve_ex(damped, slope)[0]
            limit = torch.where(places < network.consequents.numel(), torch.inf, 1.0)
            move_to(start.index_add(0, places, change.to(start).clamp(-limit, limit)))
            now, outputs = evaluate()
            if float(now) < best:
                break
            damping *= 8
        else:
            move_to(start)
            return best
        damping /= 3
        if best - float(now) < _SETTLED * loss.noise:
            break
    return float(now)


def confine(network: AFINN) -> None:
    """Bring back the parameters that a step took past the limits within which they act."""
    network.consequents.copy_(network.points)
    if network.raw_blanks is not None:
        anchors = network.placement[..., BLANK]
        least = (_FAINTEST_BLANK - anchors).clamp_max(0) / PRIOR.blank_step
        network.raw_blanks.clamp_(least, (1 - anchors) / PRIOR.blank_step)


def _pinned(network: AFINN, gradients: tuple[Tensor, ...]) -> Tensor:
    """For every parameter, flat: whether it stands at a limit that its gradient presses on."""
    (low, high), points = network.point_limits, network.consequents
    blanks = network.blank_degrees(network.placement, network.condition_parameters[2])
    pinned = (
        torch.where(gradients[0] > 0, points <= low, points >= high),
        blanks.new_zeros(2 * blanks.numel(), dtype=torch.bool),
        torch.where(gradients[3] > 0, blanks <= _FAINTEST_BLANK + 1e-6, blanks >= 1 - 1e-6),
    )
    return torch.cat([part.flatten() for part in pinned])


def _curvature(network: AFINN, cases: Cases, loss: Loss, outputs: Tensor, terms: bool) -> tuple[Tensor, Tensor]:
    """The flat places of the parameters that can move, and the loss's Gauss-Newton matrix in them, on the host."""
    mean = loss.objective.mean(outputs)
    importance = (loss.objective.variance(mean) + (cases.targets - mean).abs()).sum(1) * cases.weights
    rows, factors = telling_rows(importance, SEARCH.curvature_rows)
    inputs, mean, weights = cases.inputs[rows], mean[rows].T, cases.weights[rows] * factors
    weights = weights * (loss.n_cases / cases.weights.sum())
    places, slopes, effects = _slopes(network, inputs, terms)
    slopes *= weights.sqrt()

    if not isinstance(loss.objective, CrossEntropy):
        curvature = (slopes @ slopes.T) * (effects @ effects.T)
    elif network.n_outputs == 1:
        slopes *= effects * loss.objective.variance(mean).sqrt()
        curvature = slopes @ slopes.T
    else:  # a softmax's is diag(p) - p p', and each parameter bears on few classes
        pulled = slopes * (effects @ mean)
        curvature = -(pulled @ pulled.T)
        for effect, chances in zip(effects.T, mean.sqrt(), strict=True):
            own = effect.nonzero()[:, 0]
            part = slopes[own] * chances * effect[own, None]
            curvature[own[:, None], own] += part @ part.T

    n_points = int((places < network.consequents.numel()).sum())
    stiffness = torch.full_like(places, loss.term_stiffness, dtype=curvature.dtype)
    stiffness[:n_points] = loss.point_stiffness * (places[:n_points] < network.consequents[:-1].numel())
    curvature += loss.nat * torch.diag(stiffness)
    if terms and network.wiring.n_terms:
        curvature += loss.nat * loss.edge_stiffness * _edge_curvature(network, loss, n_points, len(places))
    return places, curvature.cpu().double()


def _slopes(network: AFINN, inputs: Tensor, terms: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Flat places, (places, rows) slopes and (places, outputs) effects: a parameter moves outputs by their product.

    Points come first, then every term's centre, every term's width, and the degrees for blanks that occur.
    """
    wiring, zs = network.wiring, []

    def watch(at: slice, z: Tensor) -> Tensor:
        zs.append(z.detach().requires_grad_())
        return zs[-1]

    with torch.set_grad_enabled(terms):
        logs = network.log_memberships(inputs, watch)
        by_z = torch.autograd.grad(logs.sum(), zs, materialize_grads=True) if terms and zs else ()
    firing, (low, high) = network.firing_from(network.log_firing_from(logs)), network.point_limits
    live = torch.cat([network.rule_mask, network.rule_mask.new_ones(1)])
    slot, output = ((low < high) & live[:, None]).nonzero().T
    places, slopes = [slot * network.n_outputs + output], [firing[slot]]
    effects = [torch.eye(network.n_outputs).to(firing)[output]]
    if terms:
        placement, grid = network.placement.flatten(0, 1)[wiring.places], network.raw_centres.numel()
        firing, points = firing[wiring.slots] * placement[:, FREE, None], network.points[wiring.slots]
        if n := wiring.n_terms:
            by_position = torch.cat(by_z) * firing[:n]
            per_width = placement[:n, SIGN] * (-network.raw_widths.flatten()[wiring.places[:n]]).exp()
            slopes += [by_position * -per_width[:, None], by_position * (placement[:n, HALF, None] - torch.cat(zs))]
            places += [network.consequents.numel() + k * grid + wiring.places[:n] for k in (0, 1)]
            effects += [points[:n]] * 2
        blank = inputs.T.isnan()
        own = (blank.any(1)[wiring.features] & (placement[:, FREE] > 0)).nonzero()[:, 0]
        slopes.append(blank[wiring.features[own]] * firing[own] * (-logs[own]).clamp_max(9).exp() * PRIOR.blank_step)
        places.append(network.consequents.numel() + 2 * grid + wiring.places[own])
        effects.append(points[own])
    return torch.cat(places), torch.cat(slopes), torch.cat(effects)


def _edge_curvature(network: AFINN, loss: Loss, first: int, size: int) -> Tensor:
    """The Gauss-Newton matrix of the terms' overhangs."""
    n, over = network.wiring.n_terms, loss.overhangs(network) > 0
    places = network.wiring.places[:n]
    reaches = network.placement.flatten(0, 1)[places, REACH] * network.raw_widths.flatten()[places].exp()
    by_centre = torch.cat([-torch.diag(over[0].to(reaches)), torch.diag(over[1].to(reaches))])
    slopes = reaches.new_zeros(2 * n, size)
    slopes[:, first : first + 2 * n] = torch.cat([by_centre, by_centre.abs() * reaches], 1)
    return slopes.T @ slopes
