"""Bin-by-bin correction factors."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from jqexp.core.arrays import ratio
from jqexp.core.compute import Compute
from jqexp.corrections.base import Correction, Solution
from jqexp.corrections.binned.bayes import Bayes
from jqexp.corrections.binned.counting import Binned
from jqexp.corrections.binned.entry_unfolding import by_bin
from jqexp.corrections.problem import Problem
from jqexp.corrections.trials import Trial


class BinByBin(Correction):
    """Multiplies each bin by the simulation's truth over its detector level.

    With large migrations this returns mostly the simulation's shape, so its distance from iterative
    Bayes is part of its systematic error.
    """

    type: Literal["bin_by_bin"] = "bin_by_bin"
    unfolds_entries: ClassVar[bool] = True

    def prepare(self, problem: Problem, context: Compute) -> Binned:
        return Binned.of(problem, context)

    def solve(self, prepared: Binned, trials: Sequence[Trial]) -> Solution:
        """unfolded[c] = truth[c] * measured[c] / detector[c], so the factor on the truth is the last two."""
        factors = [ratio(counts.measured, counts.detector) for counts in prepared.count(trials)]
        return prepared.solution(factors, entries=by_bin(prepared, trials) if prepared.entries else None)

    def variations(self) -> dict[str, list[Correction]]:
        return {"model": [Bayes(to=self.to, response=self.response)]}

    def for_tilts(self) -> Correction:
        """Its own bias is its distance from Bayes, and what Bayes cannot recover."""
        return Bayes(to=self.to, response=self.response)

    def is_regularised(self) -> bool:
        return False
