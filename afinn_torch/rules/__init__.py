"""The finished model: a table of rules, its file, its wording and its grounds."""

from afinn_torch.rules.rulebase import OutsideTrainingWarning, RuleBase

__all__ = ["OutsideTrainingWarning", "RuleBase"]
