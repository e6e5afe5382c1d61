"""OmniFold's refolding test: the residual that is left, against what noise alone would leave.

A simulation in pT-hat bins has a few rows of large weight. They would make an honest run fail in two ways, which the
pooled covariance and the stretched replicas undo.
"""

from dataclasses import astuple, replace

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.corrections.convergence import Refolding
from jqexp.corrections.trials import Replica
from jqexp.corrections.unbinned.features import regularised
from jqexp.corrections.unbinned.first_order import Derivatives
from jqexp.corrections.unbinned.halves import Weighted, typical_weight
from jqexp.corrections.unbinned.iteration import Iteration
from jqexp.corrections.unbinned.solving import LogLinear, derivatives
from jqexp.statistics.bootstrap import effective_size

# In each half. They give the width of the chi-square to 7%.
_REPLICAS = 50
# Beyond this, first order says nothing.
_MOST_LEVERAGE = 0.9


def refolding(nominal: LogLinear, seed: int, iterations: int, is_warm: bool) -> Refolding:
    """The chi-squares of both halves add up."""
    halves = [of_half(half, seed, iterations, is_warm) for half in derivatives(nominal, iterations, is_warm)]
    chi2, mean, variance, noise = np.sum([astuple(each) for each in halves], axis=0)
    # Both halves together are twice as many jets as each.
    return Refolding(chi2, mean, variance, noise / len(halves) ** 2)


def of_half(half: Derivatives, seed: int, iterations: int, is_warm: bool) -> Refolding:
    """The chi-square of one half, and those of its replicas.

    The unfolding can take back a change in the weight of a row that it has, but cannot add a row that the simulation
    happens to lack. Replicas only do the former. So a row's change is stretched by 1 / sqrt(1 - leverage), as residuals
    are in a linear regression.
    """
    rows = half.rows
    covariance = _pooled_covariance(rows, half.weights)
    chi2 = _chi2(rows.data.sums(rows.measured) - rows.seen.sums(half.weights), covariance).item()

    replicas = [Replica(seed, number) for number in range(_REPLICAS)]
    stretch = 1 / np.sqrt(1 - np.clip(half.leverages(), 0, _MOST_LEVERAGE))
    by_noise = _chi2(half.residuals(replicas, stretch), covariance)

    # What stopping early leaves without any noise, if the result is the truth.
    noiseless = Iteration(replace(rows, data=rows.seen, measured=half.weights), is_warm)
    noiseless.after(iterations)
    leftover = _chi2(noiseless.residual, covariance).item()

    noise = sum(1 / effective_size(each.astype(float)) for each in (rows.measured, half.weights))
    # As for a non-central chi-square.
    return Refolding(chi2, by_noise.mean() + leftover, by_noise.var(ddof=1) + 4 * leftover, noise)


def _pooled_covariance(rows: Weighted, weights: Floats) -> Floats:
    """Of the residual, if both samples have one density. With m and s the typical weights of data and simulation:

        V = s sum_data w x x^T + m sum_seen w x x^T

    So the sample with more effective jets gives the shape of both parts. A few heavy rows would give their own part
    no variance in the directions where they happen to be absent.
    """
    of_data = typical_weight(weights) * rows.data.gram(rows.measured)
    of_simulation = typical_weight(rows.measured) * rows.seen.gram(weights)
    return regularised(of_data + of_simulation)


def _chi2(residuals: Floats, covariance: Floats) -> Floats:
    """r^T V^-1 r, of one residual or of each row of several."""
    return np.sum(residuals.T * np.linalg.solve(covariance, residuals.T), axis=0)
