"""Logistic weights, fitted on ISIC 2017's train split by benchmarks/fit_classical_weights.py."""

BORDER_WEIGHTS = {
    "bias": -3.87,
    "depth in core": 2.5,
    "distance from centre": -1.03,
    "near the frame": -1.77,
    "contrast": 0.58,
    "like the core": 1.97,
    "like the core nearby": 0.68,
    "unlike skin nearby": 0.75,
    "redder than skin": 0.55,
    "on an edge": 4.6,
    "core size": 1.27,
    "core solidity": -5.26,
    "core sharpness": -1.34,
}
CONFIDENCE_WEIGHTS = {
    "bias": -6.03,
    "expected overlap": 7.35,
    "overlap with core": 0.61,
    "core solidity": 1.34,
    "near the frame": -4.56,
    "threshold": 0.1,
    "skin clutter": -0.24,
}
