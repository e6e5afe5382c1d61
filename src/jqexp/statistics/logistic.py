"""Smooth logistic models of a few variables, for balancing and calibration."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import SplineTransformer

from jqexp.core.arrays import Array, Floats, Ints, Mask


def equal_classes(weights: Floats, labels: Array) -> Floats:
    """Weights scaled to a mean of 1, with an equal share of their sum in each class."""
    totals = np.bincount(labels, weights)
    return weights * len(weights) / (len(totals) * totals[labels.astype(int)])


def splines(values: Floats, knots: int) -> Floats:
    """Quadratic B-splines of one variable, with knots at its quantiles."""
    places = np.unique(np.quantile(values, np.linspace(0, 1, knots)))
    if len(places) < 2:
        return np.ones((len(values), 1))
    return SplineTransformer(degree=2, knots=places[:, None]).fit_transform(values[:, None])


def fit_logistic(basis: Floats, labels: Array, weights: Floats, ridge: float) -> LogisticRegression:
    """A class-balanced fit, which minimises sum(weight * cross-entropy) + ridge * sum(coefficient^2) / 2."""
    # The strength goes into the weights, since scikit-learn names its own parameter for it differently by version.
    model = LogisticRegression(solver="newton-cholesky", tol=1e-8)
    return model.fit(basis, labels, equal_classes(weights, labels) / ridge)


def held_out_log_odds(basis: Floats, labels: Mask, weights: Floats, folds: Ints, ridge: float) -> Floats:
    """Each row's log-odds from a fit to the other folds."""
    odds = np.empty(len(labels))
    for fold in np.unique(folds):
        held_out = folds == fold
        odds[held_out] = fit_logistic(basis[~held_out], labels[~held_out], weights[~held_out], ridge).decision_function(
            basis[held_out]
        )
    return odds
