"""How far each condition and rule holds. Training, predictions, explanations and ONNX all come through here."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

from afinn_torch.membership.base import FARTHEST, LOG_HALF
from afinn_torch.network.records import UNKNOWN_LEVEL
from afinn_torch.network.slots import HIGH, LOW, STRICT, RuleSlots
from afinn_torch.network.wiring import Kind, Run, is_plain_gaussian

EXCLUDED = -1e9  # the log membership of a yes-or-no condition that fails
NEVER = -1e30  # the log firing of an empty slot: finite, so that a layer with no rule gives no NaN
_LOG_FAINTEST = -30.0  # an added rule that fires less adds nothing; fainter numbers would turn subnormal, and slow
_CHUNK_CELLS = 1 << 21  # (conditions x rows) held at once

Watcher = Callable[[slice, Tensor], Tensor]  # sees each run's z, and hands back what to go on with


class FiringSlots(RuleSlots):
    """Slots that read inputs of (rows, features). Results have conditions or rules first, and rows last."""

    root: float

    def firing(self, x: Tensor) -> Tensor:
        """(consequents, rows): what each consequent is multiplied by.

        For added rules that is the firing itself, and 1 for the base. For averaged rules it is a share of their total.
        """
        return self.firing_from(self.log_firing(x))

    def firing_from(self, log_firing: Tensor) -> Tensor:
        """`firing`, from `log_firing`."""
        if self.added:
            return functional.threshold(
                functional.hardtanh(log_firing, _LOG_FAINTEST - 1, 1.0).exp(), math.exp(_LOG_FAINTEST), 0.0
            )
        # Far from every rule the logs are large, and only their differences may be rounded.
        return (log_firing - log_firing.detach().amax(0)).to(self.consequents.dtype).softmax(0)

    def log_firing(self, x: Tensor) -> Tensor:
        """(consequents, rows). Averaged rules are in float64 where the device has it."""
        lines = self._lines(x)
        by_product = not self.added and lines.dtype == torch.float64
        total = self._gaussian_product(lines) if by_product else self._bias(lines).expand(-1, lines.shape[1])
        for at, logs in self._log_runs(lines, skip_gaussians=by_product):
            total = total.index_add(0, self.wiring.slots[at], logs if self.root == 1 else logs / self.root)
        return total

    def log_firing_from(self, log_memberships: Tensor) -> Tensor:
        """`log_firing`, from all of `log_memberships`."""
        total = self._bias(log_memberships).expand(-1, log_memberships.shape[1])
        return total.index_add(0, self.wiring.slots, log_memberships, alpha=1 / self.root)

    def log_memberships(self, x: Tensor, watcher: Watcher | None = None) -> Tensor:
        """(live conditions, rows), in the order of `wiring`."""
        lines = self._lines(x)
        return torch.cat([lines[:0], *(logs for _, logs in self._log_runs(lines, watcher=watcher))])

    def _lines(self, x: Tensor) -> Tensor:
        """(features, rows), in the type that firing is computed in. Neither autocast nor TF32 touches float64."""
        return x.T.to(self.consequents.dtype if self.added else self.precise)

    def _bias(self, like: Tensor) -> Tensor:
        bias = torch.where(self.rule_mask, like.new_zeros(()), like.new_full((), NEVER))
        last = bias.new_full((int(self.added or self.otherwise),), 0.0 if self.added else LOG_HALF)
        return torch.cat([bias, last])[:, None]

    def _gaussian_product(self, lines: Tensor) -> Tensor:
        """-sum of p (z - c)² = [-p, 2pc] @ [z², z] - sum of p c², with p = 1 / (root width²), or 0 for no condition.

        Memory grows as rows x rules. The expansion cancels badly, so it is centred and in float64.
        """
        mask = torch.zeros_like(self.condition_mask).flatten()
        for run in self.wiring.runs:
            if is_plain_gaussian(run):
                mask = mask.index_fill(0, self.wiring.places[run.at], True)
        mask = mask.view_as(self.condition_mask)
        centres, widths = self.geometry(self.placement, self.raw_centres, self.raw_widths)
        precision = mask / (self.root * widths.square())
        pulled, z = precision * centres, (lines - self.shift[:, None]) / self.scale[:, None]
        z = torch.where(mask.any(0)[:, None], z, 0.0) if self.levels else z
        total = torch.addmm(-(pulled * centres).sum(1, keepdim=True), 2 * pulled, z).addmm(-precision, z.square())
        return self._bias(lines) + (torch.cat([total, torch.zeros_like(total[:1])]) if self.otherwise else total)

    def _log_runs(
        self, lines: Tensor, skip_gaussians: bool = False, watcher: Watcher | None = None
    ) -> Iterator[tuple[slice, Tensor]]:
        """Stretches of the wiring, with their log memberships."""
        wiring = self.wiring
        runs = [run for run in wiring.runs if not (skip_gaussians and is_plain_gaussian(run))]
        if skip_gaussians and not runs:
            return
        placement = self.placement.flatten(0, 1).index_select(0, wiring.places)[:, None].to(lines.dtype)
        grids = [*self.condition_parameters[: 2 + self.added], *self.shapes]
        raw = torch.stack(grids).flatten(1).index_select(1, wiring.places)[..., None].unbind()
        centres, widths = self.geometry(placement, raw[0], raw[1], lines.dtype)
        if not self.added:
            scale = self.scale[wiring.features, None]
            centres, widths = self.shift[wiring.features, None] + scale * centres, scale * widths
        if not wiring.n_terms:  # DDP wants every parameter in the graph
            yield slice(0), lines[:0] + raw[0][:0]
        for run in self._pieces(runs, lines):
            at = run.at
            values = lines.index_select(0, wiring.features[at])
            blank = values.isnan() if self.added and _may_have_blanks(values) else None
            if run.kind == Kind.LEVELS:
                logs = self._log_levels(values.detach(), at)
            elif run.kind == Kind.SPAN:
                inside = torch.minimum(values - placement[at, :, LOW], placement[at, :, HIGH] - values).detach()
                logs = (inside.sign() - placement[at, :, STRICT]).clamp(-1, 0) * -EXCLUDED
            else:
                values = values if blank is None else values.masked_fill(blank, 0.0)
                z = values.sub_(centres[at]).mul_(widths[at].reciprocal())
                z = watcher(at, z) if watcher else z
                shape = run.family.shape_from([own[at].to(lines.dtype) for own in raw[2 + self.added :]])
                if run.kind == Kind.OPEN:
                    logs = run.family.log_open_membership(z, shape)
                else:
                    logs = run.family.log_membership(functional.hardtanh(z, -FARTHEST, FARTHEST), shape)
            if blank is not None:
                degrees = self.blank_degrees(placement[at], raw[2][at])
                logs = torch.where(blank, degrees.clamp_min(math.exp(_LOG_FAINTEST - 1)).log(), logs)
            yield at, logs

    def _pieces(self, runs: list[Run], lines: Tensor) -> Iterator[Run]:
        """Added rules have few conditions, and are never split, so that their graph suits any number of rows."""
        for run in runs:
            step = run.at.stop if self.added else max(1, _CHUNK_CELLS // max(lines.shape[1], 1))
            for start in range(run.at.start, run.at.stop, step):
                yield Run(run.kind, run.family, slice(start, min(start + step, run.at.stop)))

    def _log_levels(self, codes: Tensor, at: slice) -> Tensor:
        start, count = self.level_spans.index_select(1, self.wiring.features[at])[..., None].to(codes.dtype)
        logs = (1 - self.met_levels.index_select(0, self.wiring.slots[at]).to(codes.dtype)) * EXCLUDED
        return logs.gather(
            1, (torch.minimum(codes.nan_to_num(UNKNOWN_LEVEL).clamp_min(UNKNOWN_LEVEL), count) + (start + 1)).long()
        )


def _may_have_blanks(values: Tensor) -> bool:
    """Looking is free on a CPU. On a GPU it would mean waiting, and a traced graph must suit any input."""
    return not values.is_cpu or torch.compiler.is_compiling() or bool(values.detach().sum().isnan())
