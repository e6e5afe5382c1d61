"""Iterative Bayesian unfolding (arXiv:1010.0632)."""

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.corrections.response import Response


def iterative_bayes(measured: Floats, response: Response, iterations: int) -> Floats:
    """Remove the simulation's share of fakes, iterate from its truth, and restore the misses."""
    # Cells that negative weights have left below zero hold no probability.
    matched = np.maximum(response.matched, 0)
    signal = np.maximum(measured * ratio(matched.sum(axis=1), response.detector), 0)
    truth = matched.sum(axis=0) + np.maximum(response.misses, 0)
    probability = ratio(matched, truth)
    efficiency = probability.sum(axis=0)
    for _ in range(iterations):
        truth = ratio(truth * (ratio(signal, probability @ truth) @ probability), efficiency)
    return truth
