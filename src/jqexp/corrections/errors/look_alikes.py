"""Other truths that would look about as much like the data, to measure what an unfolding cannot resolve.

After the warm start, the data still differ from the simulation by more than their noise. That excess
chi-square comes from the directions that the detector resolves. Nothing says that the truth differs less in
the others. So each look-alike is the warm start plus a random deviation, equally large in every direction,
and of the size that gives that excess. Unfolding them shows the bias of the method at its chosen settings.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from jqexp.core.arrays import Floats
from jqexp.core.compute import Compute, Handle
from jqexp.core.pieces import Share
from jqexp.core.streams import key
from jqexp.corrections.problem import Problem, Rows
from jqexp.corrections.trials import FactorsById, LookAlike, Trial
from jqexp.corrections.unbinned.features import RIDGE, Features, regularised
from jqexp.corrections.unbinned.halves import Half, Weighted
from jqexp.corrections.unbinned.inputs import Inputs, Tables
from jqexp.corrections.unbinned.sampling import at_detector, at_truth, gathered
from jqexp.corrections.unbinned.terms import FINE_KNOTS, Modes, flexible, representative, smooth
from jqexp.corrections.unbinned.warm_start import WarmStart, factors_of, fit_fakes, warm_start
from jqexp.observables.base import Basis, Observable

COUNT = 24
"""Their root mean square is then known to 15%."""
MOST_ROWS = 80_000
"""Of the data and of the simulation. This many show the bias well above their own noise."""
# The spread of a deviation's log-factors is at most this: beyond it a few jets would carry the sample.
_MAX_SPREAD = 2.0
# A row that is alone in some direction would get a large log-factor. It is held within this.
_MAX_LOG_FACTOR = 2.0


def look_alikes(problems: Sequence[Problem], seen: Sequence[Observable], context: Compute) -> list[list[Trial]]:
    """Each problem's. They vary the standard observables too, so they also probe what a method does not look at."""
    inputs = Inputs.standard([each for each in seen if not isinstance(each, Basis)])
    calls = []
    for problem in problems:
        data = problem.data.thinned(MOST_ROWS, context)
        simulation = problem.simulation.thinned(MOST_ROWS, context)
        # One class has the same random deviations in every view, and another class has its own.
        calls.append((inputs.tables(data, simulation, context), key(context.seed, "look-alikes", problem.name)))
    return as_trials(problems, context.store(other_truths, calls, "look-alike truths"), COUNT)


def as_trials(problems: Sequence[Problem], truths: Sequence[Handle[FactorsById]], count: int) -> list[list[Trial]]:
    """For each problem, a trial for each of `count` truths that were made of `MOST_ROWS` of its simulation."""
    trials: list[list[Trial]] = []
    for problem, own in zip(problems, truths, strict=True):
        share = Share.at_most(MOST_ROWS, problem.simulation.count())
        trials.append([LookAlike(own, number, share.fraction) for number in range(count)])
    return trials


def other_truths(tables: Tables, seed: int) -> FactorsById:
    """Factors on the prior of every simulated row in these tables."""
    data = gathered(tables.data, at_detector)
    seen = gathered(tables.simulation, at_detector)
    seen = seen.take(np.argsort(seen.rows.is_fake, kind="stable"))
    truth = gathered(tables.simulation, at_truth)
    observed = truth.table.shape[1]
    chosen = representative(truth.rows.weight)
    modes = Modes.fit(truth.table[chosen], tables.has_pt)
    columns = np.hstack([truth.table, modes(truth.table)])
    detector = flexible(seen.table[representative(seen.rows.weight)], seen.table.shape[1], tables.has_pt)
    fine = Features(flexible(truth.table[chosen], observed, tables.has_pt, FINE_KNOTS), columns)
    trend = Features(smooth(columns[chosen], range(observed, columns.shape[1]), tables.has_pt), columns)
    is_matched = truth.rows.is_matched
    half = Half(
        data.rows,
        seen.rows,
        data=Features(detector, data.table),
        seen=Features(detector, seen.table),
        truth=fine.select(is_matched),
        smooth=trend.select(is_matched),
    )
    rows = half.weighted(Trial())
    of_fakes, weights = fit_fakes(rows)
    start = warm_start(rows, weights)

    # From here on the rows are the truth jets, then the fakes. A fake does not deviate.
    fakes = seen.rows.select(rows.fakes)
    started = np.hstack([factors_of(trend, start.coefficients), factors_of(rows.seen.select(rows.fakes), of_fakes)])
    deviations = _white_noise(fine, truth.rows.weight * started[: len(truth)], np.random.default_rng(seed))
    deviations = np.pad(deviations, [(0, 0), (0, len(fakes))])
    is_seen = np.concatenate([is_matched, np.ones(len(fakes), bool)])
    size = _size(rows, weights, start, deviations[:, is_seen])
    factors = _bounded(size * deviations)
    factors /= np.average(factors[:, is_seen], axis=1, weights=weights)[:, None]

    ids = Rows.concatenate([truth.rows, fakes]).id
    order = np.argsort(ids)
    return FactorsById(ids[order], (started * factors)[:, order])


def _bounded(log_factors: Floats) -> Floats:
    return np.exp(np.clip(log_factors, -_MAX_LOG_FACTOR, _MAX_LOG_FACTOR))


def _white_noise(truth: Features, weights: Floats, random: np.random.Generator) -> Floats:
    """Random functions g . G^(-1/2) t / sqrt(n) of the n features t, with G their mean products and g Gaussian.

    Each has unit variance, shared equally by all directions. The root is the symmetric one, so that the same g gives
    nearly the same function for nearly the same weights.
    """
    products = regularised(truth.gram(weights / np.abs(weights).mean())) / len(truth)
    variances, directions = np.linalg.eigh(products)
    inverse_root = (directions / np.sqrt(variances)) @ directions.T
    return truth.times(random.standard_normal((COUNT, truth.size)) @ inverse_root / np.sqrt(truth.size))


def _size(rows: Weighted, weights: Floats, start: WarmStart, deviations: Floats) -> float:
    """The factor on the deviations at which their mean chi-square at detector level is the data's excess.

    The chi-square is r^T M r, where M is the inverse covariance less what the warm start absorbs:

        M = V^-1 - V^-1 S (S^T V^-1 S + P)^-1 S^T V^-1
    """
    # The covariance that the fit expects: the data's own grows with their deviation, and would hide part of it.
    measured = rows.measured.astype(np.float64)
    expected = rows.seen.gram(weights**2 + np.abs(weights) * (measured @ measured) / measured.sum())
    inverse = np.linalg.inv(regularised(expected))
    gain = inverse @ start.slopes
    metric = inverse - gain @ np.linalg.solve(start.slopes.T @ gain + start.penalty, gain.T)
    noise = np.sum(metric * (start.covariance - RIDGE * np.eye(len(metric))))
    excess = float(start.residual @ metric @ start.residual - noise)

    def mismatch(size: float) -> float:
        factors = _bounded(size * deviations)
        factors /= np.average(factors, axis=1, weights=weights)[:, None]
        residuals = rows.seen.sums((factors - 1) * weights)
        return float(np.sum((residuals @ metric) * residuals) / COUNT - excess)

    if excess <= 0:
        return 0.0
    if mismatch(_MAX_SPREAD) < 0:
        return _MAX_SPREAD
    return float(scipy.optimize.brentq(mismatch, 0, _MAX_SPREAD, xtol=0.002))
