"""Logistic weights, fitted on ISIC 2017's train split by benchmarks/fit_classical_weights.py."""

BORDER_WEIGHTS = {
    "bias": -4.07,
    "depth in core": 2.41,
    "distance from centre": -1.02,
    "near the frame": -1.95,
    "contrast": 0.56,
    "like the core": 1.96,
    "like the core nearby": 0.66,
    "unlike skin nearby": 0.77,
    "redder than skin": 0.54,
    "on an edge": 4.88,
    "core size": 1.28,
    "core solidity": -5.15,
    "core sharpness": -1.31,
}
CONFIDENCE_WEIGHTS = {
    "bias": -5.86,
    "expected overlap": 5.72,
    "overlap with core": 0.45,
    "core solidity": 2.68,
    "threshold": 0.19,
    "skin clutter": -0.35,
}
