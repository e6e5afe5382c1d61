"""A problem counted in cells, for the binned methods."""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ints
from jqexp.corrections.problem import Measurement, Problem
from jqexp.corrections.response import Response
from jqexp.corrections.rows import Weights


@dataclass(frozen=True)
class Counts:
    """The data's weight in each detector cell, and the response."""

    measured: Floats
    response: Response


@dataclass(frozen=True)
class Cells:
    """The cell of each measured jet, of each simulated pair at both levels, and of each truth jet.

    There are `size` cells, `width` of them in each step of pT.
    """

    size: int
    width: int
    data: Ints
    detector: Ints
    truth: Ints
    of_truth_jets: Ints

    @classmethod
    def of(cls, problem: Problem, measurement: Measurement, parts: int = 1) -> "Cells":
        """With each bin of the observable cut into `parts`."""
        simulation = problem.simulation
        levels = problem.data, simulation.detector, simulation.truth
        values = [measurement.values(jets) for jets in levels]
        binning = measurement.binning.refined(values[2], parts)
        data, detector, truth = (binning.cells(jets.anchor_pt, each) for jets, each in zip(levels, values, strict=True))
        return cls(len(binning), binning.shape[1], data, detector[simulation.seen], truth[simulation.true], truth)

    def count(self, weights: Weights, power: int = 1) -> Counts:
        """The summed weights, or with `power` 2 their variances."""
        detector, truth = np.where(weights.pass_reco, self.detector, -1), np.where(weights.pass_truth, self.truth, -1)
        measured = np.bincount(self.data, weights.data**power, self.size).astype(np.float64)
        return Counts(measured, Response.of(detector, truth, weights.prior**power, self.size))
