"""The grounds for an answer: which rules fired, what each added, and how the case met their conditions."""

from afinn_torch.rules.explanation.case import Explanation, Ground
from afinn_torch.rules.explanation.checks import Check, Reading
from afinn_torch.rules.explanation.many import Explanations

__all__ = ["Check", "Explanation", "Explanations", "Ground", "Reading"]
