"""A problem counted in cells: the measured histogram and a sparse response, added up piece by piece."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Ints
from jqexp.core.compute import Compute, Handle
from jqexp.core.pieces import Share
from jqexp.corrections.base import Solution, UnfoldedEntries
from jqexp.corrections.binned.entry_counting import EntryProblem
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

    def located(self, detector_grid: Grid, truth_grid: Grid) -> Located:
        rows = self.rows.load()
        detector = detector_grid.cells(rows.detector_pt, at_rows(self.detector.load(), rows.detector))
        if self.truth is None:
            return Located(rows, detector, np.zeros_like(detector))
        return Located(rows, detector, truth_grid.cells(rows.truth_pt, at_rows(self.truth.load(), rows.truth)))


@dataclass(frozen=True)
class Binned:
    """What the binned methods prepare."""

    detector_grid: Grid
    truth_grid: Grid
    data: list[Part]
    simulation: list[Part]
    entries: EntryProblem | None = None

    @classmethod
    def of(cls, problem: Problem, context: Compute, grid: Grid | None = None) -> "Binned":
        """On this grid at both levels. By default its cells are the target's bins and windows."""
        target = problem.target
        grid = grid or Grid.of_windows(target.windows, target.edges)
        measured = per_jet(context, target.variable, problem.data.detector, "values of the data")
        detector = per_jet(context, target.variable, problem.simulation.detector, "values at detector level")
        truth = per_jet(context, target.variable, problem.simulation.truth, "values at truth level")
        return cls(
            grid,
            grid,
            data=list(map(Part, problem.data.rows, measured)),
            simulation=list(map(Part, problem.simulation.rows, detector, truth)),
            entries=EntryProblem.of(problem, context),
        )

    def subdivided(self, parts: int, context: Compute) -> "Binned":
        """With each bin of the variable cut into this many cells."""
        if parts == 1:
            return self
        (grid,) = context.map(_refined, [(self, parts)], "subdividing bins")
        return replace(self, detector_grid=grid, truth_grid=grid)

    def count(self, trials: Sequence[Trial], power: int = 1) -> list[Counts]:
        """Each trial's summed weights, or with `power` 2 their variances. The rows are read once for all trials."""
        seen_cells = len(self.detector_grid)
        true_cells = len(self.truth_grid)
        occupied = self._occupied()
        measured, fakes = np.zeros((2, len(trials), seen_cells))
        misses = np.zeros((len(trials), true_cells))
        matched = np.zeros((len(trials), len(occupied)))
        for piece in self._pieces(self.data):
            for number, trial in enumerate(trials):
                measured[number] += np.bincount(piece.detector, trial.measured(piece.rows) ** power, seen_cells)
        for piece in self._pieces(self.simulation):
            rows = piece.rows
            has_truth = rows.has_truth
            pairs, pair_of_row = np.unique(piece.detector * true_cells + piece.truth, return_inverse=True)
            # A pair of cells that only unmatched rows name adds nothing, wherever it lands.
            places = np.minimum(np.searchsorted(occupied, pairs), len(occupied) - 1)
            for number, trial in enumerate(trials):
                prior = trial.prior(rows) ** power
                is_seen = trial.is_seen(rows)
                np.add.at(matched[number], places, np.bincount(pair_of_row, prior * (is_seen & has_truth)))
                fakes[number] += np.bincount(piece.detector, prior * (is_seen & ~has_truth), seen_cells)
                misses[number] += np.bincount(piece.truth, prior * (~is_seen & has_truth), true_cells)
                folded = trial.folded(rows)
                if folded is not None:
                    measured[number] += np.bincount(piece.detector, folded**power, seen_cells)
        cells = np.divmod(occupied, true_cells)
        matrices = [scipy.sparse.csr_array((weights, cells), shape=(seen_cells, true_cells)) for weights in matched]
        return list(map(Counts, measured, matrices, fakes, misses))

    def solution(
        self, factors: Sequence[Floats], convergence: Convergence | None = None, entries: UnfoldedEntries | None = None
    ) -> Solution:
        """From each trial's factor on the prior in each truth cell."""
        return _CellFactors(convergence, self, np.array(factors), entries)

    def _pieces(self, parts: list[Part]) -> Iterator[Located]:
        return (part.located(self.detector_grid, self.truth_grid) for part in parts)

    def _occupied(self) -> Ints:
        """The sorted numbers (detector cell) * (number of truth cells) + (truth cell) that a matched row has, and 0."""
        occupied = np.zeros(1, np.int64)
        for piece in self._pieces(self.simulation):
            pairs = piece.detector * len(self.truth_grid) + piece.truth
            occupied = np.union1d(occupied, pairs[piece.rows.is_matched])
        return occupied


def _refined(binned: Binned, subdivisions: int) -> Grid:
    share = Share.at_most(_JETS_FOR_QUANTILES, sum(len(part.rows.load()) for part in binned.simulation))
    values = []
    for part in binned.simulation:
        assert part.truth
        rows = part.rows.load()
        values.append(part.truth.load()[rows.truth[rows.has_truth & share(rows.group)]])
    return binned.truth_grid.refined(np.concatenate(values), subdivisions)


@dataclass(frozen=True)
class _CellFactors(Solution):
    binned: Binned
    table: Floats
    unfolded_entries: UnfoldedEntries | None

    def entries(self) -> UnfoldedEntries | None:
        return self.unfolded_entries

    def factors(self, piece: int) -> Floats:
        binned = self.binned
        return self.table[:, binned.simulation[piece].located(binned.detector_grid, binned.truth_grid).truth]
