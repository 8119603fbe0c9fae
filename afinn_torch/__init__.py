"""Readable fuzzy if-then rules, learned in PyTorch. A research tool, not a medical device."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from afinn_torch.estimators import AFINNClassifier, AFINNRegressor
    from afinn_torch.network import AFINN
    from afinn_torch.rules import RuleBase
    from afinn_torch.scorecard import fit_score_card

__all__ = ["AFINN", "AFINNClassifier", "AFINNRegressor", "RuleBase", "fit_score_card"]

_HOMES = {
    "AFINN": "network",
    "AFINNClassifier": "estimators",
    "AFINNRegressor": "estimators",
    "RuleBase": "rules",
    "fit_score_card": "scorecard",
}


def __getattr__(name: str) -> Any:
    """Load a public name on first use, so that the command line starts without torch."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
