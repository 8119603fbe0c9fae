"""Cross-validation, figures with intervals, and baselines."""
