"""A whole-number score for the bedside: a model of its own, drawn from a page of fuzzy rules."""

from afinn_torch.scorecard.fitting import fit_score_card

__all__ = ["fit_score_card"]
