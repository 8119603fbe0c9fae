"""The rule layer. It needs only torch."""

from afinn_torch.network.layer import AFINN
from afinn_torch.network.records import Condition, Levels, Rule, Span, Term

__all__ = ["AFINN", "Condition", "Levels", "Rule", "Span", "Term"]
