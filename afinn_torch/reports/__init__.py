"""The report of a training run."""

from afinn_torch.reports.run import write_report

__all__ = ["write_report"]
