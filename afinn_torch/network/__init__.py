"""The rule layer. It needs only torch."""

from afinn_torch.network.layer import AFINN
from afinn_torch.network.records import Condition, Rule, Term

__all__ = ["AFINN", "Condition", "Rule", "Term"]
