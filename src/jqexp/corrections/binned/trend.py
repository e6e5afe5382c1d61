"""The smooth reweighting of the prior from which Bayes iterates.

Each iteration closes only a share of the gap to the data, and treats noise like a trend. With the trend solved for
outright, fewer iterations are needed. It also reaches the cells below the detector-level range, which are hardly
seen and would stay at the prior, though they feed the range's lower end.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.corrections.binned.grid import Grid
from jqexp.statistics.ranks import normal_midpoints

_MOST_STEPS = 20
# Steps are in standard deviations of the terms. After one this short, what is left is of its square.
_CONVERGED_STEP = 1e-4
_LONGEST_STEP = 0.5
# A term is half fitted if the detector level follows it with this correlation, which a simulation's noise stays under.
_LEAST_CORRELATION = 0.1
# Of log(pT): less than one cell. A spectrum that spreads less has no power to fit.
_LEAST_SPREAD = 0.1


@dataclass(frozen=True)
class Trend:
    """A power of pT, times an exponential of the variable's normal rank unless it is `in_pt_alone`."""

    detector_grid: Grid
    truth_grid: Grid
    in_pt_alone: bool = False

    def factors(self, response: Any, signal: Floats) -> Floats:
        """The f = exp(c . t) with which the folded simulation has the signal's means of x.

        t and x are the terms at truth and at detector level. With r the difference of those means, S = dr/dc their
        covariance in the matched jets, and l the least correlation, Gauss-Newton steps minimise r . r + l^2 c . c.
        """
        if not response.sum() > 0 or not signal.sum() > 0:
            return np.ones(response.shape[1])
        count = 1 if self.in_pt_alone else 2
        x = _terms(self.detector_grid, response.sum(axis=1))[:, :count]
        t = _terms(self.truth_grid, response.sum(axis=0))[:, :count]
        wanted = signal @ x / signal.sum()
        held = _LEAST_CORRELATION**2 * np.eye(count)
        coefficients = np.zeros(count)
        for _ in range(_MOST_STEPS):
            factors = np.exp(t @ coefficients)
            folded = response @ factors
            found = folded @ x / folded.sum()
            slopes = (x - found).T @ (response @ (factors[:, None] * t)) / folded.sum()
            step = np.linalg.solve(slopes.T @ slopes + held, (wanted - found) @ slopes - held @ coefficients)
            length = np.abs(step).max()
            coefficients += step * _LONGEST_STEP / max(length, _LONGEST_STEP)
            if length < _CONVERGED_STEP:
                break
        return np.exp(t @ coefficients)


def _terms(grid: Grid, counts: Floats) -> Floats:
    """Cells x (log(pT), normal rank), in their standard deviations among these counts.

    The rank is less its mean in each pT cell. So of a variable that only repeats the pT, nothing is left to fit.
    """
    log_pt = grid.log_pt()
    log_pt -= np.average(log_pt, weights=counts)
    spread = np.sqrt(np.average(log_pt**2, weights=counts))
    by_pt = counts.reshape(-1, grid.width)
    ranks = normal_midpoints(by_pt.sum(axis=0))
    mean_ranks = ratio(by_pt @ ranks, by_pt.sum(axis=1))
    return np.column_stack([log_pt / max(spread, _LEAST_SPREAD), (ranks - mean_ranks[:, None]).ravel()])
