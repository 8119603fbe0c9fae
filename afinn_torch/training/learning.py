"""From a table to a RuleBase in one call."""

from typing import Any

from numpy.typing import ArrayLike

from afinn_torch.data.cases import Cases, Label
from afinn_torch.data.encoding import Table
from afinn_torch.rules import RuleBase
from afinn_torch.rules.building import with_records
from afinn_torch.training.config import Config
from afinn_torch.training.fit import fit_cases, positive_class
from afinn_torch.training.held_out import held_out_scores, with_threshold


def fit_rules(
    X: Table,
    y: Any,
    config: Config | None = None,
    *,
    classify: bool = True,
    positive: Label | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> RuleBase:
    """Learn rules from a table. `groups` keeps rows together when a threshold is set from held-out predictions."""
    config = config or Config()
    cases = Cases.of(X, y, classify=classify, sample_weight=sample_weight)
    positive = positive_class(cases, positive, config)
    canonical = cases.canonical()
    model = fit_cases(canonical, config, positive).model
    if config.sensitivity is not None:
        model = with_threshold(model, cases, held_out_scores(cases, groups, config, positive), config.sensitivity)
    return RuleBase(with_records(model, canonical))
