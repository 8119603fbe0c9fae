"""Colours that stay apart for colour-blind readers. templates/style.css holds the same."""

RED, BLUE, AMBER, GREY, INK = "#c4402f", "#2b6cb0", "#d99a00", "#8a94a0", "#1c2430"
