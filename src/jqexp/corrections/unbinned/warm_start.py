"""A smooth fit of the simulation to the data, from which the iteration starts.

Each iteration closes only a share of the gap, a small one where the detector smears most, and it treats a
wiggle like a trend. Stopped before it fits noise, it leaves part of the trend undone. So the trend is solved
for outright.
"""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.corrections.unbinned.features import RIDGE, Features, regularised
from jqexp.corrections.unbinned.halves import Weighted
from jqexp.corrections.unbinned.ratio_fit import Regression

_MOST_STEPS = 30
# A step's length is the spread of the change in the log-weights. A longer one than this leaves the linear regime.
_MAX_LENGTH = 0.7
# After a longer one than this the weights have changed enough to need a new covariance.
_NEW_COVARIANCE_LENGTH = 0.2
# After a shorter one than this, what is left is of its square.
_CONVERGED_LENGTH = 0.02
# No sample has so many jets that a larger factor could mean anything.
_LARGEST_LOG_FACTOR = np.log(1e15)


def factors_of(features: Features, coefficients: Floats) -> Floats:
    """exp(c . x)."""
    logarithms = features.times(coefficients)
    require_bounded(logarithms)
    return np.exp(logarithms, out=logarithms)


def require_bounded(log_factors: Floats) -> None:
    if not log_factors.max(initial=0) < _LARGEST_LOG_FACTOR:
        raise InputError("the unfolding gave an unbounded weight: the simulation does not cover the data")


def fit_fakes(rows: Weighted) -> tuple[Floats, Floats]:
    """The coefficients of the fakes' log-factors, and the prior with those factors on it.

    Fakes have no truth to learn from. They get the ratio of the data to the whole simulation at detector level,
    which holds their share of it at the simulation's.
    """
    weights = rows.prior.copy()
    fakes = rows.seen.select(rows.fakes)
    if len(fakes) == 0:
        return np.zeros(rows.seen.size), weights
    coefficients = Regression(rows.data, rows.measured, rows.seen, rows.prior).fit().coefficients
    weights[rows.fakes] *= factors_of(fakes, coefficients)
    return coefficients, weights


@dataclass(frozen=True)
class WarmStart:
    """The `coefficients` c, and what is left: the residual r, its covariance V and the slopes S."""

    coefficients: Floats
    residual: Floats
    covariance: Floats
    slopes: Floats


def warm_start(rows: Weighted, weights: Floats) -> WarmStart:
    """Multiply the matched rows' `weights`, in place, by exp(c . s), with s their smooth truth-level features.

    With x the detector-level features, c minimises r^T V^-1 r + ridge c . c, by Gauss-Newton steps:

        r = sum_data w x - sum_seen w x
        V = sum_data w^2 x x^T + sum_seen w^2 x x^T
        S = sum_matched w x s^T
        step = (S^T V^-1 S + ridge)^-1 (S^T V^-1 r - ridge c)
    """
    matched = rows.seen.select(rows.matched)
    matched_weights = weights[rows.matched]
    data_sums = rows.data.sums(rows.measured)
    data_covariance = regularised(rows.data.gram(rows.measured**2))
    ridge = RIDGE * np.eye(rows.smooth.size)
    coefficients = np.zeros(rows.smooth.size)
    length = np.inf
    for _ in range(_MOST_STEPS):
        if length > _NEW_COVARIANCE_LENGTH:
            covariance = data_covariance + rows.seen.gram(weights**2)
        residual = data_sums - rows.seen.sums(weights)
        slopes = matched.products(rows.smooth, matched_weights)
        gain = np.linalg.solve(covariance, slopes)
        step = np.linalg.solve(slopes.T @ gain + ridge, residual @ gain - ridge @ coefficients)
        length = np.sqrt(np.abs(matched_weights) @ rows.smooth.times(step) ** 2 / np.abs(weights).sum())
        step *= _MAX_LENGTH / max(length, _MAX_LENGTH)
        coefficients += step
        matched_weights *= factors_of(rows.smooth, step)
        if length < _CONVERGED_LENGTH:
            break
    return WarmStart(coefficients, residual - slopes @ step, covariance, slopes)
