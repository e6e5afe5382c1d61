"""Weights that give two classes the same spectra."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from jqexp.core.arrays import Floats, Mask
from jqexp.statistics.logistic import equal_classes, log_odds, splines


def spectrum_basis(variables: Sequence[Floats]) -> Floats:
    """Products of splines of each variable, finer for larger samples."""
    count = len(variables[0])
    knots = int(np.clip(count**0.25 / 2, 2, 8))
    basis: Floats = np.ones((count, 1))
    for values in variables:
        basis = (basis[:, :, None] * splines(values, knots)[:, None, :]).reshape(count, -1)
    return basis


def balance(weights: Floats, labels: Mask, variables: Sequence[Floats]) -> Floats:
    """Weights with equal class totals and equal joint spectra in `variables`.

    Each jet is weighted by its fitted probability of being in the other class (overlap weights,
    arXiv:1404.1785). That equalises the mean of every spline, and never raises a weight above the rest.
    """
    equal = equal_classes(weights, labels)
    if not variables:
        return equal
    odds = log_odds(spectrum_basis(variables), labels, equal, np.ones(len(labels), bool), ridge=0.01)
    return equal_classes(equal * expit(np.where(labels, -odds, odds)), labels)
