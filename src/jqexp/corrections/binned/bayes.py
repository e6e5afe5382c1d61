"""Iterative Bayesian unfolding (arXiv:1010.0632) in pT and one more variable."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from jqexp.core.arrays import Floats, ratio
from jqexp.core.compute import Compute
from jqexp.core.plugins import Model
from jqexp.core.windows import BinEdges
from jqexp.corrections.base import Correction, Solution
from jqexp.corrections.binned.counting import Binned, Counts
from jqexp.corrections.binned.entry_unfolding import by_bayes
from jqexp.corrections.binned.grid import ANY_SHARE, Grid
from jqexp.corrections.binned.iteration import Iteration, toy_chi2, typical_weight
from jqexp.corrections.binned.trend import Trend
from jqexp.corrections.convergence import Convergence, Refolding, converge, is_fitted, prolonged, varied_iterations
from jqexp.corrections.problem import Problem
from jqexp.corrections.trials import Trial
from jqexp.observables.shapes import JetPt, LeadingParticle


class Cells(Model):
    """The cells in which `bayes` unfolds at one level. Beyond each end of an axis is one more cell."""

    pt: BinEdges | None = None
    """The edges in jet pT, in GeV. Null gives narrow cells within the study's windows, and a few on either side."""
    observable: BinEdges | None = None
    """The edges in the measured observable. Null gives the study's bins, each cut into `subdivisions`."""

    def applied_to(self, grid: Grid) -> Grid:
        return Grid(np.array(self.pt or grid.pt_edges), np.array(self.observable or grid.edges))


class Bayes(Correction):
    """Iterative Bayesian unfolding (arXiv:1010.0632) in jet pT and the observable. The result has the study's bins."""

    type: Literal["bayes"] = "bayes"
    unfolds_entries: ClassVar[bool] = True
    iterations: Annotated[int, Field(ge=1, le=1000)] | None = None
    """The number of iterations; fewer keep the result nearer to the prior. Null chooses it from how the chi-square of
    the refolded result against the data levels off.
    """
    subdivisions: Annotated[int, Field(ge=1, le=10)] = 3
    """Each bin is unfolded in this many parts, since the simulation's shape within a cell is never corrected."""
    warm_start: bool | Literal["pt"] = True
    """With true, the prior is first reweighted by a trend in pT and in the observable that fits the data; with `pt`, in
    pT alone. With false, it is the bare simulation.
    """
    detector_bins: Cells = Cells()
    """Edges in `pt`, in the `observable` or in both that replace the automatic cells at detector level."""
    truth_bins: Cells = Cells()
    """Edges in `pt`, in the `observable` or in both that replace the automatic cells at truth level."""

    def prepare(self, problem: Problem, context: Compute) -> Binned:
        target = problem.target
        grid = Grid.around(target.windows, target.edges)
        if target.variable == JetPt() and not (self.detector_bins.observable or self.truth_bins.observable):
            # The second axis would only repeat the pT. A jet of few hard particles is measured harder than others,
            # so it is spent on telling those apart.
            grid = Grid(grid.with_pt_edges(target.edges), np.array(ANY_SHARE))
            problem = replace(problem, target=replace(target, variable=LeadingParticle()))
        binned = Binned.of(problem, context, grid).subdivided(self.subdivisions, context)
        return replace(
            binned,
            detector_grid=self.detector_bins.applied_to(binned.detector_grid),
            truth_grid=self.truth_bins.applied_to(binned.truth_grid),
        )

    def solve(self, prepared: Binned, trials: Sequence[Trial]) -> Solution:
        counts = prepared.count(trials)
        method = self
        convergence = None
        if self.iterations is None or list(trials) == [Trial()]:
            convergence = self._followed(prepared, counts[0], prepared.count(trials[:1], power=2)[0])
            method = self.settled(convergence)
        assert method.iterations
        factors = [Iteration(each, method._trend(prepared)).after(method.iterations) for each in counts]
        entries = by_bayes(prepared, trials, counts, factors, method.iterations) if prepared.entries else None
        return prepared.solution(factors, convergence, entries)

    def _trend(self, prepared: Binned) -> Trend | None:
        if not self.warm_start:
            return None
        return Trend(prepared.detector_grid, prepared.truth_grid, in_pt_alone=self.warm_start == "pt")

    def _followed(self, prepared: Binned, counts: Counts, variances: Counts) -> Convergence:
        """A trend in the observable that leaves a misfit is dropped: its tails would stay where little is seen."""
        trend = self._trend(prepared)
        run = Iteration(counts, trend)
        weight = typical_weight(counts, variances)

        def chi2_after(iterations: int) -> float:
            run.after(iterations)
            return run.chi2(variances, weight)

        def by_noise(iterations: int) -> Floats:
            # A seed of its own, so that the same counts always get the same choices.
            return toy_chi2(counts, variances, trend, iterations, np.random.default_rng(0))

        # A cell adds to the chi-square about as often as it holds a measured jet.
        ndf = int(np.count_nonzero((run.purity > 0) & (counts.measured != 0)))
        convergence = converge(chi2_after, max(ndf, 1), self.iterations)
        if self.iterations or trend is None:
            return convergence
        if trend.in_pt_alone:
            return prolonged(convergence, chi2_after, by_noise)
        if is_fitted(convergence, by_noise):
            return convergence
        settings = {"warm_start": "pt"}
        return replace(self.model_copy(update=settings)._followed(prepared, counts, variances), settings=settings)

    def refolding(self, prepared: Binned, nominal: Solution, seed: int) -> Refolding:
        assert self.iterations
        assert nominal.convergence
        (counts,) = prepared.count([Trial()])
        (variances,) = prepared.count([Trial()], power=2)
        chi2 = toy_chi2(counts, variances, self._trend(prepared), self.iterations, np.random.default_rng(seed))
        noise = ratio(variances.measured.sum(), counts.measured.sum() ** 2)
        noise += ratio(variances.detector.sum(), counts.detector.sum() ** 2)
        return Refolding(nominal.convergence.last_chi2, chi2.mean(), chi2.var(ddof=1), float(noise))

    def settled(self, convergence: Convergence) -> Self:
        return self.model_copy(update={"iterations": convergence.iterations} | convergence.settings)

    def variations(self) -> dict[str, list[Correction]]:
        assert self.iterations
        return {
            "iterations": [self.model_copy(update={"iterations": n}) for n in varied_iterations(self.iterations)],
            "binning": [self.model_copy(update={"subdivisions": self.subdivisions + 1})],
        }
