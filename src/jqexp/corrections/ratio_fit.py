"""Ratios of two weighted samples' densities, log-linear in given features."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from jqexp.core.arrays import Floats
from jqexp.corrections.rows import RIDGE, Features, Fit, Weights, gram, regularised, sums, times

# Spreads of log-ratios: a step below the first is linear, and steps that add up to less than the second can share
# a Hessian. Neither changes where the iteration ends.
_LINEAR, _DRIFT = 0.25, 0.5
_NEWTON_STEPS = 8


def _newton(rows: tuple[Floats, Floats], target: Floats, source: Floats, near: Fit | None = None) -> Fit:
    """The logistic regression of the first rows against the second. A fit `near` it may save every Hessian."""
    coefficients = near.coefficients if near else np.zeros(rows[0].shape[1])
    ridge, short = RIDGE * np.abs(source).mean() / 4, _LINEAR**2 * source.sum() / 2
    for count in range(_NEWTON_STEPS):
        p, q = (expit(times(each, coefficients)) for each in rows)
        gradient = sums(rows[0], target * (1 - p)) - sums(rows[1], source * q) - ridge * coefficients
        if near and count == 0 and (step := cho_solve(near.hessian, gradient)) @ gradient < short:
            return Fit(coefficients + step, near.hessian)
        curvature = gram(rows[0], target * p * (1 - p)) + gram(rows[1], source * q * (1 - q))
        hessian = cho_factor(regularised(curvature, ridge))
        step = cho_solve(hessian, gradient)
        coefficients = coefficients + step
        if step @ gradient < short:
            break
    return Fit(coefficients, hessian)


class RatioFit:
    """Repeated logistic regressions of a target sample against a source sample with changing weights."""

    def __init__(self, target: Floats, source: Floats) -> None:
        self._rows = target, source
        self._last: Fit | None = None
        self._drift = 0.0

    def __call__(self, target: Floats, source: Floats, difference: Floats) -> Floats:
        """The coefficients of the log-ratio. `difference` is that of the two weighted sums of features."""

        def spread_of(step: Floats) -> float:
            return float(np.sqrt(abs(step @ difference) / np.abs(source).sum()))

        if self._last is not None:
            step = cho_solve(self._last.hessian, difference / 2)
            spread = spread_of(step)
            self._drift += spread
            if spread < _LINEAR and self._drift < _DRIFT:
                return step
        self._last = _newton(self._rows, target, source)
        # This step moves the source too, away from where the Hessian was taken.
        self._drift = spread_of(self._last.coefficients)
        return self._last.coefficients


def data_ratio(features: Features, weights: Weights) -> Fit:
    """Of the data to the whole simulation, at detector level."""
    return _newton((features.data, features.reco[weights.pass_reco]), *weights.normalised(), features.nominal_ratio)


def with_fakes(features: Features, weights: Weights) -> Floats:
    """Factors of one, but for the fakes, which get the `data_ratio`.

    They have no truth to learn from. This holds their share of the detector level at the simulation's.
    """
    factors, fakes = np.ones(len(weights.prior)), weights.pass_reco & ~weights.pass_truth
    if fakes.any():
        factors[fakes] = np.exp(times(features.reco[fakes], data_ratio(features, weights).coefficients))
    return factors
