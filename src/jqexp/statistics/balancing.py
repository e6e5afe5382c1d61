"""Weights that give classes the same spectra."""

from collections.abc import Sequence

import numpy as np

from jqexp.core.arrays import Array, Floats
from jqexp.statistics.logistic import equal_classes, fit_logistic, splines


def spectrum_basis(variables: Sequence[Floats]) -> Floats:
    """Products of splines of each variable, finer for larger samples."""
    count = len(variables[0])
    knots = int(np.clip(count**0.25 / 2, 2, 8))
    basis: Floats = np.ones((count, 1))
    for values in variables:
        basis = (basis[:, :, None] * splines(values, knots)[:, None, :]).reshape(count, -1)
    return basis


def balance(weights: Floats, labels: Array, variables: Sequence[Floats]) -> Floats:
    """Weights with equal class totals and equal joint spectra in `variables`.

    Of two classes, each jet is weighted by its fitted probability of being in the other (overlap weights,
    arXiv:1404.1785). That equalises the mean of every spline, and never raises a weight above the rest.
    """
    equal = equal_classes(weights, labels)
    if not variables:
        return equal
    basis = spectrum_basis(variables)
    rarity = 1 / np.maximum(fit_logistic(basis, labels, equal, ridge=0.01).predict_proba(basis), 1e-12)
    return equal_classes(equal * rarity[np.arange(len(labels)), labels.astype(int)] / rarity.sum(axis=1), labels)
