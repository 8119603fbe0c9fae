"""From a photo to a risk, a decision and their grounds. A research tool, not a medical device."""

from afinn_torch.screening.case import Screening
from afinn_torch.screening.models import SHIPPED_MODEL
from afinn_torch.screening.result import Decision
from afinn_torch.screening.screener import Screener, screen

__all__ = ["SHIPPED_MODEL", "Decision", "Screener", "Screening", "screen"]
