"""The grounds for an answer: which rules fired, what each added, and how the case met their conditions."""

from afinn_torch.rules.explanation.account import Ground
from afinn_torch.rules.explanation.case import Explanation
from afinn_torch.rules.explanation.checks import Check, Reading
from afinn_torch.rules.explanation.many import Explanations
from afinn_torch.rules.explanation.waterfall import Waterfall

__all__ = ["Check", "Explanation", "Explanations", "Ground", "Reading", "Waterfall"]
