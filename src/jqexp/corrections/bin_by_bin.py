"""Bin-by-bin correction factors."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from jqexp.core.arrays import ratio
from jqexp.corrections.base import Correction
from jqexp.corrections.bayes import Bayes
from jqexp.corrections.binned import Cells
from jqexp.corrections.problem import Measurement, Problem, Unfolded
from jqexp.learning.compute import Compute
from jqexp.statistics.bootstrap import SplitBootstrap


class BinByBin(Correction):
    """Multiplies each bin by the simulation's truth over its detector level.

    With large migrations this returns mostly the simulation's shape, so its distance from iterative
    Bayes is part of its systematic error.
    """

    type: Literal["bin_by_bin"] = "bin_by_bin"

    def unfold(
        self, problems: Sequence[Problem], measurement: Measurement, bootstrap: SplitBootstrap, context: Compute
    ) -> list[Unfolded]:
        return [self._unfold(problem, measurement, bootstrap) for problem in problems]

    def _unfold(self, problem: Problem, measurement: Measurement, bootstrap: SplitBootstrap) -> Unfolded:
        cells = Cells.of(problem, measurement)
        counts = map(cells.count, problem.replicas(bootstrap))
        factors = np.array([ratio(each.measured, each.response.detector) for each in counts])
        model = [Bayes(to=self.to, response=self.response).central(problem, measurement)]
        return Unfolded(problem.simulation.truth, cells.of_truth_jets, factors, bootstrap, variations={"model": model})
