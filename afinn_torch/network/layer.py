"""AFINN: a zero-order Takagi-Sugeno rule layer."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Self

import torch
from torch import Tensor

from afinn_torch.membership import Family
from afinn_torch.network.firing import FiringSlots
from afinn_torch.network.records import Rule, Term
from afinn_torch.network.slots import SIGN

_FIRST_REACH = 1.5  # SDs from a random term's centre to where it is half true


class AFINN(FiringSlots):
    """Fuzzy if-then rules as a layer from (..., n_features) to raw outputs (..., n_outputs).

        firing_j = (product over rule j's conditions of membership((x - centre) / width)) ** (1 / root)
        output   = sum over j of firing_j * consequent_j / sum of firings      the paper's averaged rules
        output   = base + sum over j of firing_j * consequent_j                added rules

    The constructor gives `n_rules` random dense rules for standardised inputs; see also `from_data`, `from_rules`
    and `empty`. Added rules take NaN for a blank cell.

    Args:
        membership: one family, or one for each feature.
        added: add the rules to a base, in place of averaging them.
        root: the dimension compensation; by default the paper's n_features / 4, or 1 for added rules.
        otherwise: give averaged rules a last one, without conditions, that always fires at 0.5.
        levels: the number of levels of each categorical feature. Its column holds codes, -1 for unknown.
    """

    def __init__(
        self,
        n_features: int,
        n_rules: int,
        n_outputs: int = 1,
        *,
        membership: Family | Sequence[Family] = "gaussian",
        added: bool = False,
        root: float | None = None,
        otherwise: bool = False,
        levels: Mapping[int, int] | None = None,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__(n_features, n_rules, n_outputs, membership, added, otherwise, levels or {})
        self.root = (1.0 if added else n_features / 4) if root is None else root
        if not self.root > 0 or (added and self.root != 1):
            raise ValueError(f"root must be positive, and 1 for added rules; got {root}")
        with torch.no_grad():
            self.raw_centres.normal_(generator=generator)
            self.consequents.normal_(0, 0.1, generator=generator)
            reach = [min(abs(z) for z in family.half_range({})) or 2.0 for family in self.families]
            self.raw_widths.copy_((_FIRST_REACH / torch.tensor(reach)).log())
            is_shoulder = torch.tensor([family.shoulder != 0 for family in self.families])
            self.placement[..., SIGN] = torch.where(is_shoulder & (self.raw_centres < 0), -1, 1)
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
        added: bool = True,
        root: float | None = None,
        otherwise: bool = False,
        levels: Mapping[int, int] | None = None,
    ) -> Self:
        """A base and `n_rules` free slots, for `RuleCreation` to fill with added rules."""
        network = cls(
            n_features,
            n_rules,
            n_outputs,
            membership=membership,
            added=added,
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
        base: Sequence[float] | None = None,
        otherwise: Sequence[float] | None = None,
        membership: Family | Sequence[Family] = "gaussian",
        root: float | None = None,
        levels: Mapping[int, int] | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> Self:
        """A layer with exactly these rules: added to `base` if there is one, and else averaged, with `otherwise`."""
        last = otherwise if base is None else base
        if (not rules and last is None) or (base is not None and otherwise is not None):
            raise ValueError("give at least one rule, and at most one of `base` and `otherwise`")
        network = cls.empty(
            n_features,
            max(len(rules), 1),
            len(rules[0].consequent if last is None else last),
            membership=membership,
            added=base is not None,
            root=root,
            otherwise=otherwise is not None,
            levels=levels,
        ).to(dtype)
        for feature in range(0 if network.added else n_features):
            terms = [term for rule in rules if isinstance(term := rule.conditions.get(feature), Term)]
            if terms:
                network.shift[feature] = fmean(term.centre for term in terms)
                network.scale[feature] = fmean(abs(term.width) for term in terms)
        network.set_rules(dict(enumerate(rules)))
        if last is not None:
            network.consequents.detach()[-1] = network.consequents.new_tensor(list(last))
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
        """Dense, averaged rules centred on random rows of `x` (rows, features), scaled to its spread, on its device."""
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
        return self.outputs_from(self.firing(self._rows(x))).reshape(*x.shape[:-1], self.n_outputs)

    def outputs_from(self, firing: Tensor) -> Tensor:
        """(rows, outputs) from `firing`."""
        return (self.points.T @ firing).T

    def fitness(self, x: Tensor) -> Tensor:
        """(..., consequents): `firing` for inputs of any shape. The base, or "otherwise", comes last."""
        return self.firing(self._rows(x)).T.reshape(*x.shape[:-1], len(self.consequents))

    def _rows(self, x: Tensor) -> Tensor:
        if x.ndim == 0 or x.shape[-1] != self.n_features:
            raise ValueError(f"expected inputs with {self.n_features} features, got shape {tuple(x.shape)}")
        return x.reshape(-1, self.n_features)

    def extra_repr(self) -> str:
        families = ", ".join(family.name for family in self.distinct_families)
        rules = f"{int(self.rule_mask.sum())} of {self.n_rules} {'added' if self.added else 'averaged'} rules"
        return f"{self.n_features} -> {self.n_outputs}, {rules}, {families}"
