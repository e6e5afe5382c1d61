"""Iterative Bayesian unfolding (arXiv:1010.0632) in pT and one more variable."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from jqexp.core.arrays import Floats, ratio
from jqexp.corrections.base import Correction
from jqexp.corrections.binned import Cells, Counts
from jqexp.corrections.convergence import Convergence, Iteration, after, converge, varied_iterations
from jqexp.corrections.look_alikes import look_alikes_of
from jqexp.corrections.problem import UNRESOLVED, Measurement, Problem, Unfolded
from jqexp.corrections.rows import Weights
from jqexp.learning.compute import Compute
from jqexp.statistics.bootstrap import SplitBootstrap


def iterative_bayes(counts: Counts, variances: Counts | None = None) -> Iterator[Iteration]:
    """Remove the simulation's share of fakes, and iterate from its truth. The factors are on that truth."""
    # Cells that negative weights have left below zero hold no probability.
    matched = np.maximum(counts.response.matched, 0)
    purity = np.clip(ratio(matched.sum(axis=1), counts.response.detector), 0, 1)
    signal, found = np.maximum(counts.measured * purity, 0), matched.sum(axis=0)
    overall = signal.sum() / found.sum()

    def chi2(factors: Floats) -> float:
        assert variances is not None
        variance = variances.measured * purity**2 + variances.response.matched @ factors**2
        return float(ratio((signal - matched @ factors) ** 2, variance).sum())

    factors: Floats = np.ones(len(signal))
    while True:
        # A truth cell that is never seen can only follow the total.
        factors = np.where(found > 0, factors * ratio(ratio(signal, matched @ factors) @ matched, found), overall)
        yield Iteration(factors, partial(chi2, factors))


def chosen_iterations(cells: Cells, weights: Weights, iterations: int | None) -> Convergence:
    counts = cells.count(weights)
    ndf = int(np.count_nonzero(counts.response.matched.sum(axis=1) > 0))
    return converge([iterative_bayes(counts, cells.count(weights, 2))], ndf, iterations)


class Bayes(Correction):
    """Each bin is unfolded in `subdivisions` parts, since the simulation's shape within a cell is never corrected."""

    type: Literal["bayes"] = "bayes"
    iterations: Annotated[int, Field(ge=1, le=1000)] | None = None
    subdivisions: Annotated[int, Field(ge=1, le=10)] = 3

    def unfold(
        self, problems: Sequence[Problem], measurement: Measurement, bootstrap: SplitBootstrap, context: Compute
    ) -> list[Unfolded]:
        none = [np.empty(0)] * len(problems)
        alikes = look_alikes_of(problems, measurement.observables, context) if self._purpose == "result" else none
        return [self._unfold(*each, measurement, bootstrap) for each in zip(problems, alikes, strict=True)]

    def central(self, problem: Problem, measurement: Measurement) -> Floats:
        """Each truth jet's factor."""
        cells = Cells.of(problem, measurement, self.subdivisions)
        iterations = chosen_iterations(cells, problem.weights(), self.iterations).iterations
        return after(iterative_bayes(cells.count(problem.weights())), iterations)[0][cells.of_truth_jets]

    def _unfold(
        self, problem: Problem, look_alikes: Floats, measurement: Measurement, bootstrap: SplitBootstrap
    ) -> Unfolded:
        cells, weights, simulation = (
            Cells.of(problem, measurement, self.subdivisions),
            problem.weights(),
            problem.simulation,
        )
        convergence = chosen_iterations(cells, weights, self.iterations)
        iterations, column = convergence.iterations, cells.of_truth_jets

        def solved(varied: Weights, *counts: int) -> list[Floats]:
            return after(iterative_bayes(cells.count(varied)), *counts)

        def of_jets(varied: Weights) -> Floats:
            return solved(varied, iterations)[0][column] * simulation.of_truth(ratio(varied.prior, weights.prior))

        def bias(truth: Floats) -> Floats:
            seen = weights.pass_reco
            folded = replace(cells, data=cells.detector[seen]).count(
                replace(weights, data=(weights.prior * truth)[seen])
            )
            return ratio(simulation.of_truth(truth), after(iterative_bayes(folded), iterations)[0][column])

        varied = problem.variations()
        shape = 1 + (cells.truth % cells.width / (cells.width - 1) - 0.5) * np.array([[-1], [1]])
        varied["prior"] += [replace(weights, prior=weights.prior * np.where(weights.pass_truth, s, 1)) for s in shape]
        variations = {name: list(map(of_jets, values)) for name, values in varied.items()}
        variations["iterations"] = [each[column] for each in solved(weights, *varied_iterations(iterations))]
        finer = self.model_copy(update={"subdivisions": self.subdivisions + 1, "iterations": iterations})
        variations["binning"] = [finer.central(problem, measurement)]
        factors = np.array([solved(replica, iterations)[0] for replica in problem.replicas(bootstrap)])
        if unresolved := [factors[0, column] * bias(truth) for truth in look_alikes]:
            variations[UNRESOLVED] = unresolved
        return Unfolded(simulation.truth, column, factors, bootstrap, convergence, variations)
