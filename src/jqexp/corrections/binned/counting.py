"""A problem counted in cells: the measured histogram and a sparse response, added up piece by piece."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Ints
from jqexp.core.compute import Compute, Handle
from jqexp.core.pieces import Share
from jqexp.corrections.base import Solution
from jqexp.corrections.binned.grid import Grid
from jqexp.corrections.convergence import Convergence
from jqexp.corrections.problem import Problem, Rows, at_rows, per_jet
from jqexp.corrections.trials import Trial

# This many jets place a quantile to a few parts in a thousand.
_JETS_FOR_QUANTILES = 100_000


@dataclass(frozen=True)
class Counts:
    """One trial's summed weights in each cell.

    `matched[d, t]` is a sparse matrix of the simulated jets in detector cell d whose truth is in cell t. `fakes` are
    by detector cell and `misses` by truth cell.
    """

    measured: Floats
    matched: Any
    fakes: Floats
    misses: Floats

    @property
    def detector(self) -> Floats:
        """The whole simulation at detector level."""
        return self.matched.sum(axis=1) + self.fakes

    @property
    def truth(self) -> Floats:
        """The whole simulation at truth level: the prior."""
        return self.matched.sum(axis=0) + self.misses


@dataclass(frozen=True)
class Located:
    """A piece's rows, and the cell of each at both levels. An absent jet's cell is a valid one without meaning."""

    rows: Rows
    detector: Ints
    truth: Ints


@dataclass(frozen=True)
class Part:
    """A piece's rows, and the variable's value for each of its jets."""

    rows: Handle[Rows]
    detector: Handle[Floats]
    truth: Handle[Floats] | None = None

    def located(self, grid: Grid) -> Located:
        rows = self.rows.load()
        detector = grid.cells(rows.detector_pt, at_rows(self.detector.load(), rows.detector))
        if self.truth is None:
            return Located(rows, detector, np.zeros_like(detector))
        return Located(rows, detector, grid.cells(rows.truth_pt, at_rows(self.truth.load(), rows.truth)))


@dataclass(frozen=True)
class Binned:
    """What the binned methods prepare."""

    grid: Grid
    data: list[Part]
    simulation: list[Part]

    @classmethod
    def of(cls, problem: Problem, context: Compute, subdivisions: int = 1) -> "Binned":
        """With each bin of the variable cut into `subdivisions` cells."""
        target = problem.target
        measured = per_jet(context, target.variable, problem.data.detector, "values of the data")
        detector = per_jet(context, target.variable, problem.simulation.detector, "values at detector level")
        truth = per_jet(context, target.variable, problem.simulation.truth, "values at truth level")
        binned = cls(
            Grid.around(target.windows, target.edges),
            data=list(map(Part, problem.data.rows, measured)),
            simulation=list(map(Part, problem.simulation.rows, detector, truth)),
        )
        if subdivisions == 1:
            return binned
        share = Share.at_most(_JETS_FOR_QUANTILES, problem.simulation.count())
        (grid,) = context.map(_refined, [(binned, share, subdivisions)], "subdividing bins")
        return replace(binned, grid=grid)

    def count(self, trials: Sequence[Trial], power: int = 1) -> list[Counts]:
        """Each trial's summed weights, or with `power` 2 their variances. The rows are read once for all trials."""
        size = len(self.grid)
        occupied = self._occupied()
        measured, fakes, misses = np.zeros((3, len(trials), size))
        matched = np.zeros((len(trials), len(occupied)))
        for piece in self._pieces(self.data):
            for number, trial in enumerate(trials):
                measured[number] += np.bincount(piece.detector, trial.measured(piece.rows) ** power, size)
        for piece in self._pieces(self.simulation):
            rows = piece.rows
            has_truth = rows.has_truth
            pairs, pair_of_row = np.unique(piece.detector * size + piece.truth, return_inverse=True)
            # A pair of cells that only unmatched rows name adds nothing, wherever it lands.
            places = np.minimum(np.searchsorted(occupied, pairs), len(occupied) - 1)
            for number, trial in enumerate(trials):
                prior = trial.prior(rows) ** power
                is_seen = trial.is_seen(rows)
                np.add.at(matched[number], places, np.bincount(pair_of_row, prior * (is_seen & has_truth)))
                fakes[number] += np.bincount(piece.detector, prior * (is_seen & ~has_truth), size)
                misses[number] += np.bincount(piece.truth, prior * (~is_seen & has_truth), size)
                folded = trial.folded(rows)
                if folded is not None:
                    measured[number] += np.bincount(piece.detector, folded**power, size)
        cells = np.divmod(occupied, size)
        matrices = [scipy.sparse.csr_array((weights, cells), shape=(size, size)) for weights in matched]
        return list(map(Counts, measured, matrices, fakes, misses))

    def solution(self, factors: Sequence[Floats], convergence: Convergence | None = None) -> Solution:
        """From each trial's factor on the prior in each truth cell."""
        return _CellFactors(convergence, self, np.array(factors))

    def _pieces(self, parts: list[Part]) -> Iterator[Located]:
        return (part.located(self.grid) for part in parts)

    def _occupied(self) -> Ints:
        """The sorted numbers (detector cell) * (number of cells) + (truth cell) that a matched row has, and 0."""
        occupied = np.zeros(1, np.int64)
        for piece in self._pieces(self.simulation):
            pairs = piece.detector * len(self.grid) + piece.truth
            occupied = np.union1d(occupied, pairs[piece.rows.is_matched])
        return occupied


def _refined(binned: Binned, share: Share, subdivisions: int) -> Grid:
    values = []
    for part in binned.simulation:
        assert part.truth
        rows = part.rows.load()
        values.append(part.truth.load()[rows.truth[rows.has_truth & share(rows.group)]])
    return binned.grid.refined(np.concatenate(values), subdivisions)


@dataclass(frozen=True)
class _CellFactors(Solution):
    binned: Binned
    table: Floats

    def factors(self, piece: int) -> Floats:
        return self.table[:, self.binned.simulation[piece].located(self.binned.grid).truth]
