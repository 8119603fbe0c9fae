"""Learning rules from a table, inside a Lightning trainer."""

from afinn_torch.training.config import Config
from afinn_torch.training.datamodule import TableData
from afinn_torch.training.learning import fit_rules
from afinn_torch.training.module import RuleLearner

__all__ = ["Config", "RuleLearner", "TableData", "fit_rules"]
