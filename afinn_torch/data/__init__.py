"""From a table to the numbers that a network reads, and from rows to folds."""
