"""AFINN: a zero-order Takagi-Sugeno rule layer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from afinn_torch.membership import Family, Gaussian
from afinn_torch.membership.base import LOG_HALF
from afinn_torch.network.records import Rule, Term
from afinn_torch.network.slots import RuleSlots

EXCLUDED = -1e9  # the log membership of a level outside a categorical condition
_CHUNK_CELLS = 1 << 20  # (conditions x rows) held at once for families other than the Gaussian


class AFINN(RuleSlots):
    """Fuzzy if-then rules as a layer from (..., n_features) to raw outputs (..., n_outputs).

        firing_j  = (product over rule j's conditions of membership((x - centre) / width)) ** (1 / root)
        fitness_j = firing_j / sum of firings
        output    = sum over j of fitness_j * consequent_j

    The constructor gives `n_rules` random dense rules for standardised inputs; see also `from_data`, `from_rules`
    and `empty`.

    Args:
        membership: one family, or one for each feature.
        root: the dimension compensation; by default the paper's n_features / 4.
        otherwise: add a last rule without conditions that always fires at 0.5.
        levels: the number of levels of each categorical feature. Its column holds codes, -1 for unknown.
    """

    def __init__(
        self,
        n_features: int,
        n_rules: int,
        n_outputs: int = 1,
        *,
        membership: Family | Sequence[Family] = "gaussian",
        root: float | None = None,
        otherwise: bool = False,
        levels: Mapping[int, int] | None = None,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__(n_features, n_rules, n_outputs, membership, otherwise, levels or {})
        self.root = n_features / 4 if root is None else root
        if not self.root > 0:
            raise ValueError(f"root must be positive, got {root}")
        with torch.no_grad():
            self.raw_centres.normal_(generator=generator)
            self.consequents.normal_(0, 0.1, generator=generator)
            # Every family starts with its half-membership point about 1.5 SD out.
            reach = [min(abs(z) for z in family.starting_half_range) or 2.0 for family in self.families]
            self.raw_widths.copy_((1.5 / torch.tensor(reach)).log())
            is_shoulder = torch.tensor([max(map(abs, f.starting_half_range)) == torch.inf for f in self.families])
            self.mirrored.copy_(is_shoulder & (self.raw_centres < 0))
        self.rule_mask[:] = True
        self.condition_mask[:, [i for i in range(n_features) if i not in self.levels]] = True
        self.refresh()

    @classmethod
    def empty(
        cls,
        n_features: int,
        n_rules: int,
        n_outputs: int = 1,
        *,
        membership: Family | Sequence[Family] = "gaussian",
        root: float | None = 1.0,
        otherwise: bool = True,
        levels: Mapping[int, int] | None = None,
    ) -> Self:
        """A layer of `n_rules` free slots for `RuleCreation` to fill, set up so that its printed rules are true."""
        network = cls(
            n_features,
            n_rules,
            n_outputs,
            membership=membership,
            root=root,
            otherwise=otherwise,
            levels=levels,
            generator=torch.Generator(),
        )
        network.remove_rules(range(n_rules))
        for parameter in network.parameters():
            parameter.detach().zero_()
        return network

    @classmethod
    def from_rules(
        cls,
        rules: Sequence[Rule],
        n_features: int,
        *,
        otherwise: Sequence[float] | None = None,
        membership: Family | Sequence[Family] = "gaussian",
        root: float | None = None,
        levels: Mapping[int, int] | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> Self:
        """A layer with exactly these rules. `otherwise` is the consequent of the rule without conditions, if any."""
        if not rules and otherwise is None:
            raise ValueError("give at least one rule, or `otherwise`")
        n_outputs = len(rules[0].consequent if otherwise is None else otherwise)
        network = cls.empty(
            n_features,
            max(len(rules), 1),
            n_outputs,
            membership=membership,
            root=root,
            otherwise=otherwise is not None,
            levels=levels,
        ).to(dtype)
        for feature in range(n_features):
            terms = [term for rule in rules if isinstance(term := rule.conditions.get(feature), Term)]
            if terms:
                network.shift[feature] = fmean(term.centre for term in terms)
                network.scale[feature] = fmean(abs(term.width) for term in terms)
        network.set_rules(dict(enumerate(rules)))
        if otherwise is not None:
            network.consequents.detach()[-1] = network.consequents.new_tensor(list(otherwise))
        return network

    @classmethod
    def from_data(
        cls,
        x: Tensor,
        n_rules: int,
        n_outputs: int = 1,
        *,
        membership: Family | Sequence[Family] = "gaussian",
        root: float | None = None,
        otherwise: bool = False,
        generator: torch.Generator | None = None,
    ) -> Self:
        """Dense rules centred on random rows of `x` (rows, features), scaled to its spread, on its device."""
        if x.ndim != 2 or len(x) == 0 or not x.isfinite().all():
            raise ValueError(f"x must be a matrix of finite numbers, got shape {tuple(x.shape)}")
        network = cls(
            x.shape[1], n_rules, n_outputs, membership=membership, root=root, otherwise=otherwise, generator=generator
        )
        x = x.detach() if x.is_floating_point() else x.float()
        network.to(x.device, torch.promote_types(x.dtype, torch.float32))
        spread = x.std(0, correction=0)
        network.shift.copy_(x.mean(0))
        network.scale.copy_(torch.where(spread > 0, spread, 1))
        rows = torch.randperm(max(len(x), n_rules), generator=generator)[:n_rules] % len(x)
        network.raw_centres.detach().copy_((x[rows] - network.shift) / network.scale)
        return network

    def forward(self, x: Tensor) -> Tensor:
        """The raw outputs, before any link function."""
        return (self._fitness(x).T @ self.consequents).reshape(*x.shape[:-1], self.n_outputs)

    def fitness(self, x: Tensor) -> Tensor:
        """Each slot's share of the firing, (..., n_rules), with one more column for "otherwise" if there is one."""
        return self._fitness(x).T.reshape(*x.shape[:-1], len(self.consequents))

    def _fitness(self, x: Tensor) -> Tensor:
        if x.ndim == 0 or x.shape[-1] != self.n_features:
            raise ValueError(f"expected inputs with {self.n_features} features, got shape {tuple(x.shape)}")
        log_firing = self.log_firing(x.reshape(-1, self.n_features))
        # Far from every rule the logs are large, and only their differences may be rounded.
        return log_firing.sub_(log_firing.detach().amax(0)).to(self.consequents.dtype).softmax(0)

    def log_firing(self, x: Tensor) -> Tensor:
        """(slots, rows) for x of (rows, features); "otherwise" is the last slot. In float64 where the device has it."""
        z = self._standardise(x)
        by_product = z.dtype == torch.float64 and any(type(family) is Gaussian for family in self.distinct_families)
        total = self._gaussian_product(z) if by_product else self.slot_bias.to(z.dtype)[:, None].expand(-1, len(z))
        for terms, values in self._log_terms(z, skip_gaussians=by_product):
            total = total.index_add(0, terms // self.n_features, values, alpha=1 / self.root)
        if self.levels:
            total = total + self.level_penalty(x)
        return functional.pad(total, (0, 0, 0, 1), value=LOG_HALF) if self.otherwise else total

    def log_memberships(self, x: Tensor) -> Tensor:
        """(live conditions, rows), in the order of `condition_mask.nonzero()`."""
        z = self._standardise(x)
        place = self.condition_mask.flatten().cumsum(0).view_as(self.condition_mask) - 1
        result = z.new_empty(int(place[-1, -1]) + 1, len(z))
        for terms, values in self._log_terms(z, skip_gaussians=False):
            result[place.flatten()[terms]] = values
        if self.levels:
            columns = list(self.levels)
            live = self.condition_mask[:, columns]
            result[place[:, columns][live]] = self.root * EXCLUDED * self._excluded(x)[live].to(z.dtype)
        return result

    def level_penalty(self, x: Tensor) -> Tensor:
        """(rules, rows): the categorical conditions' part of the log firing."""
        return EXCLUDED * self._excluded(x).sum(1)

    def _standardise(self, x: Tensor) -> Tensor:
        # Neither autocast nor TF32 touches float64, and the expanded square needs its digits.
        return x.to(self.precise, copy=True).sub_(self.shift).mul_(1 / self.scale.to(self.precise))

    def _gaussian_product(self, z: Tensor) -> Tensor:
        """-sum of p (z - c)² = [-p, 2pc] @ [z², z] - sum of p c², with p = 1 / (root width²), or 0 for no condition."""
        precision = (-2 * self.log_widths(z.dtype) - math.log(self.root)).exp() * self.gaussian_mask
        pulled = precision * self.raw_centres
        constant = self.slot_bias - (pulled * self.raw_centres).sum(1)
        return torch.addmm(constant[:, None], 2 * pulled, z.T).addmm_(-precision, z.square().T)

    def _log_terms(self, z: Tensor, skip_gaussians: bool) -> Iterator[tuple[Tensor, Tensor]]:
        """Flat positions of live conditions on numbers, with their (conditions, rows) log memberships, in chunks."""
        step = max(1, _CHUNK_CELLS // max(len(z), 1))
        for family, span in zip(self.distinct_families, self.family_spans, strict=True):
            if skip_gaussians and type(family) is Gaussian:
                continue
            for terms in self.live_terms[span].split(step):
                at = terms[:, None]
                inverse_width = (-self.log_widths(z.dtype).take(at)).exp() * torch.where(self.mirrored.take(at), -1, 1)
                shape = family.shape_from([raw.take(at).to(z.dtype) for raw in self.raw_shapes])
                offsets = z.T.index_select(0, terms % self.n_features) - self.raw_centres.take(at)
                yield terms, family.log_membership(offsets * inverse_width, shape)

    def _excluded(self, x: Tensor) -> Tensor:
        """(rules, categorical features, rows): whether the row's level fails the rule's condition."""
        codes = x[:, list(self.levels)].detach().T.long() + 1
        known = (codes > 0) & (codes < self.level_starts.diff()[:, None])
        return self.excluded_levels[:, codes * known + self.level_starts[:-1, None]]

    def extra_repr(self) -> str:
        families = ", ".join(family.name for family in self.distinct_families)
        return f"{self.n_features} -> {self.n_outputs}, {int(self.rule_mask.sum())} of {self.n_rules} rules, {families}"
