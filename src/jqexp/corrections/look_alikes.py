"""Other truths that would look about as much like the data, to measure what an unfolding cannot resolve.

After the warm start, the data still differ from the simulation by more than their noise. That excess
chi-square comes from the directions that the detector resolves. Nothing says that the truth differs less in
the others. So each look-alike is the warm start plus a random deviation, equally large in every direction,
and of the size that gives that excess. Unfolding them shows the bias of the method at its chosen settings.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq

from jqexp.core.arrays import Floats, Mask
from jqexp.core.streams import key
from jqexp.corrections.bases import features_of, fine_features
from jqexp.corrections.inputs import Inputs, Levels
from jqexp.corrections.problem import Problem
from jqexp.corrections.rows import RIDGE, Weights, gram, products, regularised, times
from jqexp.corrections.warm_start import WarmStart, warm_start
from jqexp.learning.compute import Compute
from jqexp.observables.base import Basis, Observable

_COUNT = 24
# Each row's features take 10 kB. This many show the bias well above their own noise.
_MOST_ROWS = 150_000
# Of a deviation's log-ratios: their spread, and their size in the few rows that are alone in some direction.
_LARGEST, _BOUND = 2.0, 2.0


def look_alikes_of(problems: Sequence[Problem], measured: Sequence[Observable], context: Compute) -> list[Floats]:
    """In the standard observables too, so that they also probe what a method does not look at."""
    inputs = Inputs.standard([each for each in measured if not isinstance(each, Basis)])
    calls = [(context.share(inputs.levels(each, context)), each.weights(), context.seed) for each in problems]
    return context.map(look_alikes, calls, "look-alike truths")


def look_alikes(levels: Levels, weights: Weights, seed: int) -> Floats:
    """Factors on the prior, look-alikes x simulated rows. Different data get independent deviations.

    Of a large simulation they use a random part, and the other rows get zero.
    """
    order = np.random.default_rng(key(seed, "look-alike rows")).permutation
    data, rows = (order(len(each)) < _MOST_ROWS for each in (weights.data, weights.prior))
    tables = [levels.data.table[data], levels.reco.table[rows], levels.truth.table[rows]]
    random = np.random.default_rng(key(seed, "look-alikes", int(levels.data.groups[0])))
    factors = np.zeros((_COUNT, len(rows)), np.float32)
    factors[:, rows] = _drawn(tables, weights.select(data, rows), levels.jets, random)
    return factors


def _drawn(tables: list[Floats], weights: Weights, jets: bool, random: np.random.Generator) -> Floats:
    features = features_of(tables, weights, jets)
    start, seen = warm_start(features, weights), weights.pass_reco
    deviations = _white_noise(tables[2], weights.pass_truth, jets, weights.prior * start.factors, random)
    data, prior = weights.normalised()
    reco, pushed = features.reco[seen], prior * start.factors[seen]
    # The variance that the fit expects: the data's own grows with their deviation, and would hide part of it.
    metric, excess = _unexplained(start, gram(reco, pushed**2 + np.abs(pushed) * (data @ data) / data.sum()))

    def factors(size: float) -> Floats:
        drawn = np.exp(np.clip(size * deviations, -_BOUND, _BOUND))
        return drawn / np.average(drawn[seen], axis=0, weights=pushed)

    def mismatch(size: float) -> float:
        residuals = products(reco, factors(size)[seen].astype(reco.dtype) - 1, pushed)
        return float(np.sum(residuals * (metric @ residuals)) / _COUNT - excess)

    size = excess and (_LARGEST if mismatch(_LARGEST) < 0 else brentq(mismatch, 0, _LARGEST, xtol=0.002))
    return start.factors * factors(size).T


def _white_noise(table: Floats, present: Mask, jets: bool, weights: Floats, random: np.random.Generator) -> Floats:
    """Random functions of the truth, rows x look-alikes, with unit variance shared equally by all directions."""
    truth = fine_features(table, present, jets) * present[:, None]
    variances, directions = np.linalg.eigh(regularised(gram(truth, weights / np.abs(weights).mean())) / len(truth))
    whitening = directions / np.sqrt(variances * len(variances))
    return times(truth, whitening @ random.standard_normal((len(whitening), _COUNT)))


def _unexplained(start: WarmStart, variance: Floats) -> tuple[Floats, float]:
    """The chi-square's matrix without what the warm start absorbs, and the data's chi-square beyond its noise."""
    inverse = np.linalg.inv(regularised(variance))
    gain = inverse @ start.slopes
    metric = inverse - gain @ np.linalg.solve(start.slopes.T @ gain + RIDGE * np.eye(gain.shape[1]), gain.T)
    noise = np.sum(metric * (start.variance - RIDGE * np.eye(len(metric))))
    return metric, max(float(start.residual @ metric @ start.residual - noise), 0)
