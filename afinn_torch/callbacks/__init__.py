"""Lightning callbacks that learn a rule layer's structure. They work in any LightningModule that holds an AFINN."""

from afinn_torch.callbacks.base import StructureCallback
from afinn_torch.callbacks.creation import RuleCreation
from afinn_torch.callbacks.inputs import InputPruning
from afinn_torch.callbacks.logging import RuleLogging
from afinn_torch.callbacks.merging import RuleMerging
from afinn_torch.callbacks.pruning import RulePruning
from afinn_torch.callbacks.rounding import RuleRounding
from afinn_torch.callbacks.self_organising import SelfOrganisingCreation

__all__ = [
    "InputPruning",
    "RuleCreation",
    "RuleLogging",
    "RuleMerging",
    "RulePruning",
    "RuleRounding",
    "SelfOrganisingCreation",
    "StructureCallback",
]
