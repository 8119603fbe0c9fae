"""Logistic weights, fitted on ISIC 2017's train split by benchmarks/fit_classical_weights.py."""

BORDER_WEIGHTS = {
    "bias": -3.99,
    "depth in core": 2.43,
    "distance from centre": -1.03,
    "near the frame": -1.87,
    "contrast": 0.57,
    "like the core": 1.95,
    "like the core nearby": 0.68,
    "unlike skin nearby": 0.76,
    "redder than skin": 0.55,
    "on an edge": 4.77,
    "core size": 1.27,
    "core solidity": -5.18,
    "core sharpness": -1.32,
}
CONFIDENCE_WEIGHTS = {
    "bias": -5.58,
    "expected overlap": 6.97,
    "overlap with core": 0.51,
    "core solidity": 1.31,
    "near the frame": -5.47,
    "threshold": 0.08,
    "skin clutter": -0.23,
}
