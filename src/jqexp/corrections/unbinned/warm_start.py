"""A smooth fit of the simulation to the data, from which the iteration starts.

Each iteration closes only a share of the gap, a small one where the detector smears most, and it treats a
wiggle like a trend. Stopped before it fits noise, it leaves part of the trend undone. So the trend is solved
for outright.
"""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.corrections.unbinned.batch import Batch
from jqexp.corrections.unbinned.features import RIDGE, Features, regularised
from jqexp.corrections.unbinned.ratio_fit import fit_ratio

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
    """exp(c . x), as trials x rows."""
    logarithms = features.times(coefficients)
    require_bounded(logarithms)
    return np.exp(logarithms, out=logarithms)


def require_bounded(log_factors: Floats) -> None:
    if not log_factors.max(initial=0) < _LARGEST_LOG_FACTOR:
        raise InputError("the unfolding gave an unbounded weight: the simulation does not cover the data")


def fit_fakes(batch: Batch) -> tuple[Floats, Floats]:
    """The coefficients of the fakes' log-factors, and the prior with those factors on it.

    Fakes have no truth to learn from. They get the ratio of the data to the whole simulation at detector level,
    which holds their share of it at the simulation's.
    """
    weights = batch.prior.copy()
    fakes = batch.seen.select(batch.fakes)
    if len(fakes) == 0:
        return np.zeros((len(weights), batch.seen.size)), weights
    coefficients = fit_ratio(batch.data, batch.measured, batch.seen, batch.prior).coefficients
    weights[:, batch.fakes] *= factors_of(fakes, coefficients)
    return coefficients, weights


@dataclass(frozen=True)
class WarmStart:
    """Each trial's `coefficients`. Of the first trial also the residual r, its covariance V and the slopes S."""

    coefficients: Floats
    residual: Floats
    covariance: Floats
    slopes: Floats


def warm_start(batch: Batch, weights: Floats) -> WarmStart:
    """Multiply the matched rows' `weights`, in place, by exp(c . s), with s their smooth truth-level features.

    With x the detector-level features, c minimises r^T V^-1 r + ridge c . c, by Gauss-Newton steps:

        r = sum_data w x - sum_seen w x
        V = sum_data w^2 x x^T + sum_seen w^2 x x^T
        S = sum_matched w x s^T
        step = (S^T V^-1 S + ridge)^-1 (S^T V^-1 r - ridge c)
    """
    matched = batch.seen.select(batch.matched)
    matched_weights = weights[:, batch.matched]
    data_sums = batch.data.sums(batch.measured)
    data_covariance = regularised(batch.data.gram(batch.measured[0] ** 2))
    ridge = RIDGE * np.eye(batch.smooth.size)
    coefficients = np.zeros((len(weights), batch.smooth.size))
    length = np.inf
    for _ in range(_MOST_STEPS):
        if length > _NEW_COVARIANCE_LENGTH:
            covariance = data_covariance + batch.seen.gram(weights[0] ** 2)
        residual = data_sums - batch.seen.sums(weights)
        slopes = matched.products(batch.smooth, matched_weights[0])
        gain = np.linalg.solve(covariance, slopes)
        step = np.linalg.solve(slopes.T @ gain + ridge, (residual @ gain - coefficients @ ridge).T).T
        change = batch.smooth.times(step[:1])[0]
        length = np.sqrt(np.abs(matched_weights[0]) @ change**2 / np.abs(weights[0]).sum())
        step *= _MAX_LENGTH / max(length, _MAX_LENGTH)
        coefficients += step
        matched_weights *= factors_of(batch.smooth, step)
        if length < _CONVERGED_LENGTH:
            break
    return WarmStart(coefficients, residual[0] - slopes @ step[0], covariance, slopes)
