"""OmniFold's iteration (arXiv:1911.09107), with classifiers that are linear in given features.

A classifier that stops early shrinks a small difference to none, so the usual loop stalls long before the
refolded simulation matches the data. Here each step is a logistic regression solved by Newton's method. It
has no such shrinkage, and costs milliseconds.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.corrections.convergence import Iteration
from jqexp.corrections.ratio_fit import RatioFit, with_fakes
from jqexp.corrections.rows import Features, Weights, gram, regularised, sums, times
from jqexp.corrections.warm_start import warm_start


def iterate(features: Features, weights: Weights) -> Iterator[Iteration]:
    """The state after each iteration, without end.

    Step 2 learns from rows seen at both levels, and so extrapolates to the misses. Fakes keep the factor
    that they start with.
    """
    seen, matched = weights.pass_reco, weights.pass_reco & weights.pass_truth
    scale = weights.data.sum() / weights.prior[seen].sum()
    data, prior = weights.normalised()
    reco, truth, is_matched = features.reco[seen], features.truth[matched], matched[seen]
    step_1, step_2 = RatioFit(features.data, reco), RatioFit(truth, truth)
    data_sums = sums(features.data, data)

    def chi2(pushed: Floats, residual: Floats) -> float:
        variance = regularised(gram(features.data, data**2) + gram(reco, pushed**2))
        return float(residual @ np.linalg.solve(variance, residual))

    coefficients: Floats = np.zeros(truth.shape[1])
    start = _finite(with_fakes(features, weights) if features.smooth is None else warm_start(features, weights).factors)
    factors, pushed = start, prior * start[seen]
    residual = data_sums - sums(reco, pushed)
    while True:
        with np.errstate(over="ignore", invalid="ignore"):
            pulled = factors[seen] * np.exp(times(reco, step_1(data, pushed, residual)))
            target, source = _finite(prior * pulled)[is_matched], pushed[is_matched]
            coefficients = coefficients + step_2(target, source, sums(truth, target - source))
            factors = _finite(start * np.exp(times(features.truth, coefficients) * weights.pass_truth))
        pushed = prior * factors[seen]
        residual = data_sums - sums(reco, pushed)
        yield Iteration(scale * factors, partial(chi2, pushed, residual))


def _finite(weights: Floats) -> Floats:
    if not np.all(np.abs(weights) < 1e15):
        raise InputError("the unfolding gave an unbounded weight: the simulation does not cover the data")
    return weights
