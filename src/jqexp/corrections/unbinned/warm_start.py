"""A smooth fit of the simulation to the data, from which the iteration starts.

Each iteration closes only a share of the gap, a small one where the detector smears most, and it treats a
wiggle like a trend. Stopped before it fits noise, it leaves part of the trend undone. So the trend is solved
for outright.
"""

from dataclasses import dataclass

import numpy as np
import scipy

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
# In standard deviations of their noise, how far the slopes of a direction must stand out for it to be fitted.
_LEAST_SIGNIFICANCE = 5.0
# The power with which the penalty sets in below that. It is smooth, so that no variation switches a direction on.
_STEEPNESS = 8
# Of the largest. Features can be all but equal in the rows that carry the weight, and N must stay above its rounding.
_LEAST_NOISE = 1e-4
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
    coefficients = Regression(rows.data, rows.measured, rows.seen, rows.prior, rows.ridge).fit().coefficients
    weights[rows.fakes] *= factors_of(fakes, coefficients)
    return coefficients, weights


@dataclass(frozen=True)
class WarmStart:
    """The `coefficients` c, and what is left: the residual r, its covariance V, the slopes S, and the `penalty`."""

    coefficients: Floats
    residual: Floats
    covariance: Floats
    slopes: Floats
    penalty: Floats


def penalty(rows: Weighted, weights: Floats, data_covariance: Floats) -> Floats:
    """The matrix P that holds the directions which the detector does not see. The symbols are `warm_start`'s.

    There the slopes S are only the simulation's noise, and the fit would lower that noise by evening out the weights:
    it would undo a weighted prior. Noise alone gives S^T V^-1 S about the value

        N = tr(V^-1 sum_seen w^2 x x^T) (sum_matched w^2 s s^T) / (sum_seen w^2)

    So a direction is fitted if the ratio m of the two is clearly above 1. With n features, its noise is sqrt(2 / n).
    """
    matched_weights = weights[rows.matched]
    simulated_covariance = rows.seen.gram(weights**2)
    inverse = np.linalg.inv(data_covariance + simulated_covariance)
    slopes = rows.seen.select(rows.matched).products(rows.smooth, matched_weights)
    leverage = np.sum(inverse * simulated_covariance) / np.sum(weights**2, dtype=np.float64)
    noise = leverage * rows.smooth.gram(matched_weights**2)
    noise = regularised(noise, ridge=_LEAST_NOISE * np.diag(noise).max())
    ratios, directions = scipy.linalg.eigh(slopes.T @ inverse @ slopes, noise)
    least = 1 + _LEAST_SIGNIFICANCE * np.sqrt(2 / rows.seen.size)
    ratios = np.maximum(ratios, 1)
    strengths = ratios * (least / ratios) ** _STEEPNESS
    return RIDGE * np.eye(len(noise)) + noise @ (directions * strengths) @ directions.T @ noise


def warm_start(rows: Weighted, weights: Floats) -> WarmStart:
    """Multiply the matched rows' `weights`, in place, by exp(c . s), with s their smooth truth-level features.

    With x the detector-level features and P the `penalty`, c minimises r^T V^-1 r + c^T P c, by Gauss-Newton steps:

        r = sum_data w x - sum_seen w x
        V = sum_data w^2 x x^T + sum_seen w^2 x x^T
        S = sum_matched w x s^T
        step = (S^T V^-1 S + P)^-1 (S^T V^-1 r - P c)
    """
    matched = rows.seen.select(rows.matched)
    matched_weights = weights[rows.matched]
    data_sums = rows.data.sums(rows.measured)
    data_covariance = regularised(rows.data.gram(rows.measured**2))
    held = penalty(rows, weights, data_covariance)
    coefficients = np.zeros(rows.smooth.size)
    length = np.inf
    for _ in range(_MOST_STEPS):
        if length > _NEW_COVARIANCE_LENGTH:
            covariance = data_covariance + rows.seen.gram(weights**2)
        residual = data_sums - rows.seen.sums(weights)
        slopes = matched.products(rows.smooth, matched_weights)
        gain = np.linalg.solve(covariance, slopes)
        step = np.linalg.solve(slopes.T @ gain + held, residual @ gain - held @ coefficients)
        length = np.sqrt(np.abs(matched_weights) @ rows.smooth.times(step) ** 2 / np.abs(weights).sum())
        step *= _MAX_LENGTH / max(length, _MAX_LENGTH)
        coefficients += step
        matched_weights *= factors_of(rows.smooth, step)
        if length < _CONVERGED_LENGTH:
            break
    return WarmStart(coefficients, residual - slopes @ step, covariance, slopes, held)
