"""Other truths that would look about as much like the data, to measure what an unfolding cannot resolve.

Each look-alike is the warm start times a rough deviation, which is taken to be equally large in every direction.
The data tell that size from the directions that the detector resolves, and fix the deviation there. In the others it
is random. Unfolding the look-alikes shows the bias of the method at its chosen settings.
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
from jqexp.corrections.unbinned.features import Features, regularised
from jqexp.corrections.unbinned.halves import Half, Weighted
from jqexp.corrections.unbinned.inputs import Inputs, Tables
from jqexp.corrections.unbinned.sampling import Sample, at_detector, at_truth, gathered
from jqexp.corrections.unbinned.terms import FINE_KNOTS, Modes, flexible, representative, smooth
from jqexp.corrections.unbinned.warm_start import WarmStart, factors_of, fit_fakes, warm_start
from jqexp.observables.base import Basis, Observable

COUNT = 24
"""Their root mean square is then known to 15%."""
MOST_ROWS = 80_000
"""Of the data and of the simulation. This many show the bias well above their own noise."""
# The spreads of a deviation's log-factors that are equally likely beforehand. Above, a few jets would carry a sample.
_SPREADS = np.linspace(0, 2, 1001)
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
    fine = _rough_features(truth, tables.has_pt)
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
    whitening = _whitening(rows.truth, weights[rows.matched])
    slopes = rows.seen.select(rows.matched).products(rows.truth, weights[rows.matched]) @ whitening
    drawn = _posterior(slopes, _metric(rows, weights, start), start.residual, np.random.default_rng(seed))
    factors = np.exp(np.clip(fine.times(drawn @ whitening), -_MAX_LOG_FACTOR, _MAX_LOG_FACTOR))
    factors = np.pad(factors, [(0, 0), (0, len(fakes))], constant_values=1)
    is_seen = np.concatenate([is_matched, np.ones(len(fakes), bool)])
    factors /= np.average(factors[:, is_seen], axis=1, weights=weights)[:, None]

    ids = Rows.concatenate([truth.rows, fakes]).id
    order = np.argsort(ids)
    return FactorsById(ids[order], (started * factors)[:, order])


def _rough_features(truth: Sample, has_pt: bool) -> Features:
    """Hinges in the rank of each observable, so that no tail stands out. A pT spectrum is smooth, and has none."""
    matched = np.flatnonzero(truth.rows.is_matched)
    chosen = matched[representative(truth.rows.weight[matched])]
    table = truth.table[:, int(has_pt) :]
    ranks: Floats = np.empty((len(table), table.shape[1]), np.float32)
    for number, column in enumerate(table.T):
        ranks[:, number] = np.searchsorted(np.sort(column[chosen]), column) / len(chosen)
    return Features(flexible(ranks[chosen], ranks.shape[1], has_pt=False, knots=FINE_KNOTS), ranks)


def _whitening(features: Features, weights: Floats) -> Floats:
    """W = G^(-1/2) / sqrt(n), with G the mean products of the n features t.

    For Gaussian g, the function g . W t has unit variance, shared equally by all directions. The root is the symmetric
    one, so that the same g gives nearly the same function for nearly the same weights.
    """
    products = regularised(features.gram(weights / np.abs(weights).mean())) / len(features)
    variances, directions = np.linalg.eigh(products)
    return (directions / np.sqrt(variances * features.size)) @ directions.T


def _metric(rows: Weighted, weights: Floats, start: WarmStart) -> Floats:
    """The inverse covariance of the residual, less what the warm start absorbs. The symbols are `warm_start`'s:

    M = V^-1 - V^-1 S (S^T V^-1 S + P)^-1 S^T V^-1
    """
    # The covariance that the fit expects: the data's own grows with their deviation, and would hide part of it.
    measured = rows.measured.astype(np.float64)
    expected = rows.seen.gram(weights**2 + np.abs(weights) * (measured @ measured) / measured.sum())
    inverse = np.linalg.inv(regularised(expected))
    gain = inverse @ start.slopes
    return inverse - gain @ np.linalg.solve(start.slopes.T @ gain + start.penalty, gain.T)


def _posterior(slopes: Floats, metric: Floats, residual: Floats, random: np.random.Generator) -> Floats:
    """`COUNT` draws of the deviation g, given that the residual r is K g plus noise, with K the `slopes`.

    Beforehand each component of g is Gaussian of width s. Along an eigenvector of K^T M K, with the eigenvalue l and
    the component y of K^T M r, it then has the variance v and the mean v y:

        v = s^2 / (1 + s^2 l)
        log(likelihood of s) = sum (v y^2 - log(1 + s^2 l)) / 2

    Few directions may be resolved, so the most likely s can be far too small. The draws are at its quantiles.
    """
    precisions, directions = np.linalg.eigh(slopes.T @ metric @ slopes)
    precisions = np.maximum(precisions, 0)
    scores = residual @ metric @ slopes @ directions

    squares = _SPREADS[:, None] ** 2
    variances = squares / (1 + squares * precisions)
    log_likelihood = np.sum(variances * scores**2 - np.log1p(squares * precisions), axis=1) / 2
    cumulative = np.cumsum(scipy.special.softmax(log_likelihood))
    drawn = variances[np.searchsorted(cumulative, (np.arange(COUNT) + 0.5) / COUNT)]

    noise = random.standard_normal(drawn.shape) @ directions
    return (drawn * scores + np.sqrt(drawn) * noise) @ directions.T
