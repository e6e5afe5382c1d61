"""OmniFold's iteration (arXiv:1911.09107), with classifiers that are linear in given features.

A classifier that stops early shrinks a small difference to none, so the usual loop stalls long before the
refolded simulation matches the data. Here each step is a logistic regression solved by Newton's method. It
has no such shrinkage, and costs milliseconds.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.corrections.convergence import Iteration
from jqexp.corrections.rows import RIDGE, Features, Weights, gram, regularised, sums, times
from jqexp.corrections.warm_start import warm_start

# Spreads of log-ratios: a step below the first is linear, and steps that add up to less than the second can share
# a Hessian. Neither changes where the iteration ends.
_LINEAR, _DRIFT = 0.25, 0.5
_NEWTON_STEPS = 8


class _RatioFit:
    """Repeated logistic regressions of a target sample against a source sample with changing weights."""

    def __init__(self, target: Floats, source: Floats) -> None:
        self._target, self._source = target, source
        self._hessian: tuple[Floats, bool] | None = None
        self._drift = 0.0

    def __call__(self, target: Floats, source: Floats, difference: Floats) -> Floats:
        """The coefficients of the log-ratio. `difference` is that of the two weighted sums of features."""
        if self._hessian is not None:
            step = cho_solve(self._hessian, difference / 2)
            spread = np.sqrt(abs(step @ difference) / np.abs(source).sum())
            self._drift += spread
            if spread < _LINEAR and self._drift < _DRIFT:
                return step
        coefficients, self._drift = np.zeros(len(difference)), 0.0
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
        return coefficients


def iterate(features: Features, weights: Weights) -> Iterator[Iteration]:
    """The state after each iteration, without end.

    Step 2 learns from rows seen at both levels, and so extrapolates to the misses. Fakes have no truth to
    learn from: they keep the factor of the first step 1, which holds the simulation's purity fixed.
    """
    seen, matched = weights.pass_reco, weights.pass_reco & weights.pass_truth
    scale = weights.data.sum() / weights.prior[seen].sum()
    data, prior = weights.normalised()
    reco, truth, is_matched = features.reco[seen], features.truth[matched], matched[seen]
    step_1, step_2 = _RatioFit(features.data, reco), _RatioFit(truth, truth)
    data_sums = sums(features.data, data)

    def chi2(pushed: Floats, residual: Floats) -> float:
        variance = regularised(gram(features.data, data**2) + gram(reco, pushed**2))
        return float(residual @ np.linalg.solve(variance, residual))

    coefficients: Floats = np.zeros(truth.shape[1])
    start = np.ones(len(seen)) if features.smooth is None else _finite(warm_start(features, weights).factors)
    factors, pushed, fakes = start, prior * start[seen], None
    residual = data_sums - sums(reco, pushed)
    while True:
        with np.errstate(over="ignore", invalid="ignore"):
            pulled = factors[seen] * np.exp(times(reco, step_1(data, pushed, residual)))
            target, source = _finite(prior * pulled)[is_matched], pushed[is_matched]
            coefficients = coefficients + step_2(target, source, sums(truth, target - source))
            factors = _finite(start * np.exp(times(features.truth, coefficients)))
        fakes = pulled[~is_matched] if fakes is None else fakes
        factors[seen & ~matched] = fakes
        pushed = prior * factors[seen]
        residual = data_sums - sums(reco, pushed)
        yield Iteration(scale * factors, partial(chi2, pushed, residual))


def _finite(weights: Floats) -> Floats:
    if not np.all(np.abs(weights) < 1e15):
        raise InputError("the unfolding gave an unbounded weight: the simulation does not cover the data")
    return weights
