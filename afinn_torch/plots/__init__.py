"""Plots, each a function that draws on a matplotlib Axes, and the templates of the HTML pages."""
