"""OmniFold's iteration (arXiv:1911.09107), with classifiers that are linear in given features.

A classifier that stops early shrinks a small difference to none, so the usual loop stalls long before the
refolded simulation matches the data. Here each step is a logistic regression solved by Newton's method. It
has no such shrinkage, and costs milliseconds.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from jqexp.core.arrays import Floats, Ids, Mask
from jqexp.core.errors import InputError
from jqexp.corrections.convergence import Iteration
from jqexp.statistics.bootstrap import SplitBootstrap

# In effective events. It only keeps directions without data from moving.
_RIDGE = 3.0
# A step whose log-ratios have a smaller spread is linear, and can reuse the last Hessian.
_LINEAR = 0.05
_NEWTON_STEPS = 8


@dataclass(frozen=True)
class Features:
    """Bounded features with a constant column: of the data, and of each simulated row at both levels."""

    data: Floats
    reco: Floats
    truth: Floats


@dataclass(frozen=True)
class Weights:
    """The data's weights, the simulated rows' prior, and the levels at which each row exists."""

    data: Floats
    prior: Floats
    pass_reco: Mask
    pass_truth: Mask

    def select(self, data: Mask, rows: Mask) -> "Weights":
        return Weights(self.data[data], self.prior[rows], self.pass_reco[rows], self.pass_truth[rows])

    def replicas(self, bootstrap: SplitBootstrap, data_groups: Ids, groups: Ids) -> Iterator["Weights"]:
        draws = bootstrap.of("data", self.data, data_groups), bootstrap.of("simulation", self.prior, groups)
        return (replace(self, data=data, prior=prior) for data, prior in zip(*draws, strict=True))


class _RatioFit:
    """Repeated logistic regressions of a target sample against a source sample with changing weights."""

    def __init__(self, target: Floats, source: Floats) -> None:
        self._target, self._source = target, source
        self._hessian: tuple[Floats, bool] | None = None
        self._uses = 0

    def __call__(self, target: Floats, source: Floats, difference: Floats) -> Floats:
        """The coefficients of the log-ratio. `difference` is that of the two weighted sums of features."""
        self._uses += 1
        if self._hessian is not None and self._uses.bit_count() > 1:
            step = cho_solve(self._hessian, difference / 2)
            if 2 * step @ difference < _LINEAR**2 * 2 * source.sum():
                return step
        coefficients = np.zeros(len(difference))
        ridge = _RIDGE * np.abs(source).mean() / 4 * np.eye(len(difference))
        for _ in range(_NEWTON_STEPS):
            p, q = (expit(_times(rows, coefficients)) for rows in (self._target, self._source))
            gradient = _sums(self._target, target * (1 - p)) - _sums(self._source, source * q) - ridge @ coefficients
            curvature = _gram(self._target, target * p * (1 - p)) + _gram(self._source, source * q * (1 - q))
            self._hessian = cho_factor(curvature + ridge + 1e-6 * np.diag(np.diag(curvature)))
            step = cho_solve(self._hessian, gradient)
            coefficients += step
            if step @ gradient < _LINEAR**2 * source.sum() / 2:
                break
        return coefficients


def _times(rows: Floats, coefficients: Floats) -> Floats:
    return (rows @ coefficients.astype(rows.dtype)).astype(np.float64)


def _sums(rows: Floats, weights: Floats) -> Floats:
    return (weights.astype(rows.dtype) @ rows).astype(np.float64)


def _gram(rows: Floats, weights: Floats) -> Floats:
    """With absolute weights, so that negative ones slow a step and leave its fixed point as it is."""
    scaled = rows * np.sqrt(np.abs(weights)).astype(rows.dtype)[:, None]
    return (scaled.T @ scaled).astype(np.float64)


def iterate(features: Features, weights: Weights) -> Iterator[Iteration]:
    """The state after each iteration, without end.

    Step 2 learns from rows seen at both levels, and so extrapolates to the misses. Fakes have no truth to
    learn from: they keep the factor of the first step 1, which holds the simulation's purity fixed.
    """
    seen, matched = weights.pass_reco, weights.pass_reco & weights.pass_truth
    scale = weights.data.sum() / weights.prior[seen].sum()
    # Both samples get a mean weight near 1, whatever the cross sections.
    data = weights.data * (seen.sum() / weights.data.sum())
    prior = weights.prior[seen] * (seen.sum() / weights.prior[seen].sum())
    reco, truth, is_matched = features.reco[seen], features.truth[matched], matched[seen]
    step_1, step_2 = _RatioFit(features.data, reco), _RatioFit(truth, truth)
    data_sums = _sums(features.data, data)

    def chi2(pushed: Floats, residual: Floats) -> float:
        variance = _gram(features.data, data**2) + _gram(reco, pushed**2) + _RIDGE * np.eye(len(residual))
        return float(residual @ np.linalg.solve(variance, residual))

    coefficients: Floats = np.zeros(truth.shape[1])
    factors: Floats = np.ones(len(seen))
    pushed, residual, fakes = prior, data_sums - _sums(reco, prior), None
    while True:
        with np.errstate(over="ignore", invalid="ignore"):
            pulled = factors[seen] * np.exp(_times(reco, step_1(data, pushed, residual)))
            target, source = _finite(prior * pulled)[is_matched], pushed[is_matched]
            coefficients = coefficients + step_2(target, source, _sums(truth, target - source))
            factors = _finite(np.exp(_times(features.truth, coefficients)))
        fakes = pulled[~is_matched] if fakes is None else fakes
        factors[seen & ~matched] = fakes
        pushed = prior * factors[seen]
        residual = data_sums - _sums(reco, pushed)
        yield Iteration(scale * factors, partial(chi2, pushed, residual))


def _finite(weights: Floats) -> Floats:
    if not np.all(np.abs(weights) < 1e15):
        raise InputError("the unfolding gave an unbounded weight: the simulation does not cover the data")
    return weights
