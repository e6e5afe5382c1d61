"""Iterative Bayesian unfolding (arXiv:1010.0632) in pT and one more variable."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from jqexp.core.arrays import Floats, ratio
from jqexp.core.compute import Compute
from jqexp.corrections.base import Correction, Solution
from jqexp.corrections.binned.counting import Binned, Counts
from jqexp.corrections.binned.grid import Grid
from jqexp.corrections.convergence import Convergence, converge, varied_iterations
from jqexp.corrections.problem import Problem
from jqexp.corrections.trials import Trial


class Iteration:
    """D'Agostini's iteration, on the factor f[t] that multiplies the simulation in truth cell t.

    With R[d, t] the matched simulation and m[d] the measured histogram:

        purity[d] = sum_t R[d, t] / (sum_t R[d, t] + fakes[d])
        signal[d] = purity[d] m[d]
        folded[d] = sum_t R[d, t] f[t]
        f[t]  <-  f[t] sum_d R[d, t] (signal[d] / folded[d]) / sum_d R[d, t]

    The factor multiplies a cell's misses too, which is the division by the efficiency.
    """

    def __init__(self, counts: Counts, start: Floats | None = None) -> None:
        # Cells that negative weights have left below zero hold no probability.
        self.response = counts.matched.maximum(0)
        self._transposed = self.response.T.tocsr()
        self.purity = np.clip(ratio(self.response.sum(axis=1), counts.detector), 0, 1)
        self.signal = np.maximum(counts.measured * self.purity, 0)
        self.factors: Floats = np.ones(len(self.signal)) if start is None else start
        self._start = self.factors
        self._done = 0

    def after(self, iterations: int) -> Floats:
        """Go on to this many iterations, and return the factors."""
        found = self.response.sum(axis=0)
        # A truth cell that is never seen can only follow the total.
        unseen = self._start * ratio(self.signal.sum(), found @ self._start)
        for _ in range(self._done, iterations):
            folded = self.response @ self.factors
            updated = self.factors * ratio(self._transposed @ ratio(self.signal, folded), found)
            self.factors = np.where(found > 0, updated, unseen)
        self._done = iterations
        return self.factors

    def chi2(self, variances: Counts) -> float:
        """Of the signal against the folded simulation, with the statistical variance of both."""
        variance = variances.measured * self.purity**2 + variances.matched @ self.factors**2
        return float(ratio((self.signal - self.response @ self.factors) ** 2, variance).sum())


class Bayes(Correction):
    """Each bin is unfolded in `subdivisions` parts, since the simulation's shape within a cell is never corrected."""

    type: Literal["bayes"] = "bayes"
    iterations: Annotated[int, Field(ge=1, le=1000)] | None = None
    subdivisions: Annotated[int, Field(ge=1, le=10)] = 3

    def prepare(self, problem: Problem, context: Compute) -> Binned:
        return Binned.of(problem, context, self.subdivisions)

    def solve(self, prepared: Binned, trials: Sequence[Trial]) -> Solution:
        runs = [Iteration(counts, self.start(prepared.grid)) for counts in prepared.count(trials)]
        convergence = None
        iterations = self.iterations
        if iterations is None or list(trials) == [Trial()]:
            convergence = self._followed(runs[0], prepared.count(trials[:1], power=2)[0])
            iterations = convergence.iterations
        return prepared.solution([run.after(iterations) for run in runs], convergence)

    def start(self, grid: Grid) -> Floats:
        """The factors before the first iteration."""
        return np.ones(len(grid))

    def _followed(self, run: Iteration, variances: Counts) -> Convergence:
        def chi2_after(iterations: int) -> float:
            run.after(iterations)
            return run.chi2(variances)

        ndf = int(np.count_nonzero(run.response.sum(axis=1) > 0))
        return converge(chi2_after, ndf, self.iterations)

    def settled(self, convergence: Convergence) -> Self:
        return self.model_copy(update={"iterations": convergence.iterations})

    def variations(self) -> dict[str, list[Correction]]:
        assert self.iterations
        return {
            "prior": [TiltedBayes(**dict(self), slope=slope) for slope in (-1, 1)],
            "iterations": [self.model_copy(update={"iterations": n}) for n in varied_iterations(self.iterations)],
            "binning": [self.model_copy(update={"subdivisions": self.subdivisions + 1})],
        }


class TiltedBayes(Bayes):
    """From a prior that is tilted along the variable: with a `slope` of 1, from half to one and a half times."""

    slope: float

    def start(self, grid: Grid) -> Floats:
        place = np.arange(len(grid)) % grid.width / (grid.width - 1)
        return 1 + self.slope * (place - 0.5)
