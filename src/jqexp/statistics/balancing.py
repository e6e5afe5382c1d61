"""Weights that give classes the same spectra."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Array, Floats
from jqexp.statistics.logistic import Logistic, Splines, equal_classes

# Just enough to keep the fit finite where a class has no jets.
_RIDGE = 0.01


@dataclass(frozen=True)
class SpectrumBasis:
    """Products of splines of each variable, finer for larger samples."""

    splines: list[Splines]

    @classmethod
    def of(cls, variables: Sequence[Floats]) -> "SpectrumBasis":
        knots = int(np.clip(len(variables[0]) ** 0.25 / 2, 2, 8))
        return cls([Splines.at_quantiles(values, knots) for values in variables])

    def __call__(self, variables: Sequence[Floats]) -> Floats:
        count = len(variables[0])
        basis: Floats = np.ones((count, 1))
        for splines, values in zip(self.splines, variables, strict=True):
            basis = (basis[:, :, None] * splines(values)[:, None, :]).reshape(count, -1)
        return basis


@dataclass(frozen=True)
class Balance:
    """Overlap weights (arXiv:1404.1785): a jet of class c gets the factor (1 / p_c) / sum over k of (1 / p_k).

    Here p_k is its fitted probability of being in class k. Of two classes, that is its probability of being in the
    other. It equalises the mean of every spline, and never raises a weight above the rest.
    """

    basis: SpectrumBasis
    model: Logistic

    @classmethod
    def fit(cls, weights: Floats, labels: Array, variables: Sequence[Floats]) -> "Balance":
        basis = SpectrumBasis.of(variables)
        return cls(basis, Logistic.fit(basis(variables), labels, weights, _RIDGE))

    def factors(self, variables: Sequence[Floats]) -> Floats:
        """Jets x classes: the factor that each jet would get in each class."""
        rarity = 1 / np.maximum(self.model.probabilities(self.basis(variables)), 1e-12)
        return rarity / rarity.sum(axis=1, keepdims=True)


def balance(weights: Floats, labels: Array, variables: Sequence[Floats]) -> Floats:
    """Weights with equal class totals and equal joint spectra in `variables`."""
    if not variables:
        return equal_classes(weights, labels)
    factors = Balance.fit(weights, labels, variables).factors(variables)
    return equal_classes(weights * factors[np.arange(len(labels)), labels.astype(int)], labels)
