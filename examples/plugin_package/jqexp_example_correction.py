"""An unfolding method. jqexp gives it replicas, variations, closure tests, figures and exports."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.compute import Compute
from jqexp.corrections.base import Correction, Solution
from jqexp.corrections.binned.counting import Binned, Counts
from jqexp.corrections.binned.grid import Grid
from jqexp.corrections.problem import Problem
from jqexp.corrections.trials import Trial


class Tikhonov(Correction):
    """Least squares, with a pull of this `strength` towards the simulation's shape."""

    type: Literal["tikhonov"] = "tikhonov"
    strength: float = 0.01

    def prepare(self, problem: Problem, context: Compute) -> Binned:
        grid = Grid.around(problem.target.windows, problem.target.edges)
        return Binned.of(problem, context, grid).subdivided(2, context)

    def solve(self, prepared: Binned, trials: Sequence[Trial]) -> Solution:
        return prepared.solution([self._factors(counts) for counts in prepared.count(trials)])

    def _factors(self, counts: Counts) -> Floats:
        """The f that minimises sum_d (signal - R f)[d]^2 / found[d] + strength sum_t prior[t] (f[t] - scale)^2."""
        response = counts.matched.toarray()
        found = response.sum(axis=1)
        signal = counts.measured * ratio(found, counts.detector)
        scale = signal.sum() / found.sum()
        weighted = ratio(response.T, found)
        # An empty truth cell gets any positive term, which holds its factor at the scale.
        pull = np.diag(np.where(counts.truth > 0, self.strength * counts.truth, 1))
        return scale + np.linalg.solve(weighted @ response + pull, weighted @ (signal - scale * found))
