"""Ratios of two weighted samples' densities, log-linear in given features."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from jqexp.core.arrays import Floats
from jqexp.corrections.rows import RIDGE, Features, Weights, gram, regularised, sums, times

# Spreads of log-ratios: a step below the first is linear, and steps that add up to less than the second can share
# a Hessian. Neither changes where the iteration ends.
_LINEAR, _DRIFT = 0.25, 0.5
_NEWTON_STEPS = 8


class RatioFit:
    """Repeated logistic regressions of a target sample against a source sample with changing weights."""

    def __init__(self, target: Floats, source: Floats) -> None:
        self._target, self._source = target, source
        self._hessian: tuple[Floats, bool] | None = None
        self._drift = 0.0

    def __call__(self, target: Floats, source: Floats, difference: Floats) -> Floats:
        """The coefficients of the log-ratio. `difference` is that of the two weighted sums of features."""

        def spread_of(step: Floats) -> float:
            return float(np.sqrt(abs(step @ difference) / np.abs(source).sum()))

        if self._hessian is not None:
            step = cho_solve(self._hessian, difference / 2)
            spread = spread_of(step)
            self._drift += spread
            if spread < _LINEAR and self._drift < _DRIFT:
                return step
        coefficients = np.zeros(len(difference))
        ridge = RIDGE * np.abs(source).mean() / 4
        for _ in range(_NEWTON_STEPS):
            p, q = (expit(times(rows, coefficients)) for rows in (self._target, self._source))
            gradient = sums(self._target, target * (1 - p)) - sums(self._source, source * q) - ridge * coefficients
            curvature = gram(self._target, target * p * (1 - p)) + gram(self._source, source * q * (1 - q))
            self._hessian = cho_factor(regularised(curvature, ridge))
            step = cho_solve(self._hessian, gradient)
            coefficients += step
            if step @ gradient < _LINEAR**2 * source.sum() / 2:
                break
        # This step moves the source too, away from where the Hessian was taken.
        self._drift = spread_of(coefficients)
        return coefficients


def with_fakes(features: Features, weights: Weights) -> Floats:
    """Factors of one, but for the fakes, which get the ratio of the data to the whole simulation.

    They have no truth to learn from. This holds their share of the detector level at the simulation's.
    """
    factors, fakes = np.ones(len(weights.prior)), weights.pass_reco & ~weights.pass_truth
    if fakes.any():
        (data, prior), reco = weights.normalised(), features.reco[weights.pass_reco]
        coefficients = RatioFit(features.data, reco)(data, prior, sums(features.data, data) - sums(reco, prior))
        factors[fakes] = np.exp(times(features.reco[fakes], coefficients))
    return factors
