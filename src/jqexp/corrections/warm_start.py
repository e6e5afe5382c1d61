"""A smooth fit of the simulation to the data, from which the iteration starts.

Each iteration closes only a share of the gap, a small one where the detector smears most, and it treats a
wiggle like a trend. Stopped before it fits noise, it leaves part of the trend undone. So the trend is solved
for outright: a few truth-level coefficients minimise the chi-square between the folded simulation's sums
of detector-level features and the data's.
"""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.corrections.ratio_fit import with_fakes
from jqexp.corrections.rows import RIDGE, Features, Weights, gram, products, regularised, sums, times

_STEPS = 30
# The spread of a step's log-ratios: the most allowed, that which calls for a new covariance, and that which ends.
_LONGEST, _LONG, _SHORT = 0.7, 0.2, 0.02


@dataclass(frozen=True)
class WarmStart:
    """Each simulated row's factor, on the scale of `Weights.normalised`, and what the fit leaves unexplained.

    `residual` is the difference of the sums of features, `variance` its covariance, and `slopes` its
    derivative by the coefficients.
    """

    factors: Floats
    residual: Floats
    variance: Floats
    slopes: Floats


def warm_start(features: Features, weights: Weights) -> WarmStart:
    """By Gauss-Newton steps. The fakes' factors are fixed beforehand."""
    assert features.smooth is not None
    smooth, start = features.smooth * weights.pass_truth[:, None], with_fakes(features, weights)
    (data, prior), reco, seen = weights.normalised(), features.reco[weights.pass_reco], smooth[weights.pass_reco]
    data_sums, data_variance = sums(features.data, data), regularised(gram(features.data, data**2))
    coefficients, ridge, length = np.zeros(smooth.shape[1]), RIDGE * np.eye(smooth.shape[1]), np.inf
    for _ in range(_STEPS):
        pushed = prior * start[weights.pass_reco] * np.exp(times(seen, coefficients))
        if length > _LONG:
            variance = data_variance + gram(reco, pushed**2)
        residual, slopes = data_sums - sums(reco, pushed), products(reco, seen, pushed)
        gain = np.linalg.solve(variance, slopes).T
        step = np.linalg.solve(gain @ slopes + ridge, gain @ residual - ridge @ coefficients)
        length = np.sqrt(np.average(times(seen, step) ** 2, weights=np.abs(pushed)))
        step *= _LONGEST / max(length, _LONGEST)
        coefficients += step
        if length < _SHORT:
            break
    return WarmStart(start * np.exp(times(smooth, coefficients)), residual - slopes @ step, variance, slopes)
