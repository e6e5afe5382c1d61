"""Smooth logistic models of a few variables, for balancing and calibration."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import SplineTransformer

from jqexp.core.arrays import Floats, Ints, Mask


def equal_classes(weights: Floats, labels: Mask) -> Floats:
    """Weights scaled to a mean of 1, with half of their sum in each class."""
    totals = np.where(labels, weights[labels].sum(), weights[~labels].sum())
    return weights * len(weights) / (2 * totals)


def splines(values: Floats, knots: int) -> Floats:
    """Quadratic B-splines of one variable, with knots at its quantiles."""
    places = np.unique(np.quantile(values, np.linspace(0, 1, knots)))
    if len(places) < 2:
        return np.ones((len(values), 1))
    return SplineTransformer(degree=2, knots=places[:, None]).fit_transform(values[:, None])


def log_odds(basis: Floats, labels: Mask, weights: Floats, fitted: Mask, ridge: float) -> Floats:
    """Every row's log-odds of the positive class, from a class-balanced fit to the `fitted` rows."""
    model = LogisticRegression(C=1 / ridge, solver="newton-cholesky", tol=1e-8)
    model.fit(basis[fitted], labels[fitted], equal_classes(weights[fitted], labels[fitted]))
    return model.decision_function(basis)


def held_out_log_odds(basis: Floats, labels: Mask, weights: Floats, folds: Ints, ridge: float) -> Floats:
    """Each row's log-odds from a fit to the other folds."""
    odds = np.empty(len(labels))
    for fold in np.unique(folds):
        held_out = folds == fold
        odds[held_out] = log_odds(basis, labels, weights, ~held_out, ridge)[held_out]
    return odds
