"""Many entries for a jet, counted in cells of the jet's pT and the entry's column, under weights for the jets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Ints
from jqexp.core.compute import Compute, Handle
from jqexp.corrections.binned.entry_tables import EntryList, EntryTable, measured_entries, simulated_entries
from jqexp.corrections.problem import Problem, Rows
from jqexp.observables.binning import Binning


@dataclass(frozen=True)
class RowWeights:
    """Of a piece of the simulation, as trials x rows.

    `detector` weights a row at detector level, and `matched` is the same for the rows whose truth is used. `truth`
    weights it at truth level. A look-alike also has weights with which the rows stand in for the data, `folded`, and
    those of its `known` truth.
    """

    rows: Rows
    detector: Floats
    matched: Floats
    truth: Floats
    folded: Floats
    known: Floats


@dataclass(frozen=True)
class EntryCounts:
    """Trials x cells of the sums that `EntryTable` and `RowWeights` name. `matched` has a column for each of `pairs`.

    A pair is (detector cell) * (number of truth cells) + (truth cell).
    """

    measured: Floats
    detector: Floats
    own: Floats
    truth: Floats
    known: Floats
    pairs: Ints
    matched: Floats

    def response(self, trial: int) -> "scipy.sparse.csr_array":
        shape = self.detector.shape[1], self.truth.shape[1]
        return scipy.sparse.csr_array((self.matched[trial], np.divmod(self.pairs, shape[1])), shape=shape)


@dataclass(frozen=True)
class EntryProblem:
    """Each piece's entries. Cell number = (pT cell) * (number of columns) + (column)."""

    binning: Binning
    windows: list[float]
    data: list[Handle[EntryList]]
    simulation: list[Handle[EntryTable]]

    @classmethod
    def of(cls, problem: Problem, context: Compute) -> "EntryProblem | None":
        binning = problem.target.entries
        if binning is None:
            return None
        data = problem.data
        simulation = problem.simulation
        of_data = [(binning, *each) for each in zip(data.rows, data.detector, strict=True)]
        levels = zip(simulation.rows, simulation.detector, simulation.truth, strict=True)
        return cls(
            binning,
            problem.target.windows,
            context.store(measured_entries, of_data, "entries of the data"),
            context.store(simulated_entries, [(binning, *each) for each in levels], "matching entries"),
        )

    @property
    def columns(self) -> int:
        return int(np.prod(self.binning.shape))

    def truth_edges(self, pt_edges: Floats) -> Floats:
        """No truth cell may reach over the edge of a window."""
        return np.union1d(pt_edges, [edge for edge in self.windows if np.isfinite(edge)])

    def count(
        self,
        detector_edges: Floats,
        truth_edges: Floats,
        of_data: Callable[[int], tuple[Rows, Floats]],
        of_simulation: Callable[[int], RowWeights],
    ) -> EntryCounts:
        """The two functions give the weights of the piece with a number. Pieces are held one at a time."""
        columns = self.columns
        seen_cells = (len(detector_edges) + 1) * columns
        true_cells = (len(truth_edges) + 1) * columns

        def at_detector(entries: EntryList, rows: Rows, weights: Floats) -> Floats:
            first_cell = np.searchsorted(detector_edges, rows.detector_pt, side="right") * columns
            return _sums(entries, first_cell[entries.row] + entries.column, seen_cells, weights)

        def at_truth(entries: EntryList, rows: Rows, weights: Floats) -> Floats:
            first_cell = np.searchsorted(truth_edges, rows.truth_pt, side="right") * columns
            return _sums(entries, first_cell[entries.row] + entries.column, true_cells, weights)

        measured = sum(at_detector(piece.load(), *of_data(number)) for number, piece in enumerate(self.data))
        detector, own, truth, known = (np.zeros((1, 1)) for _ in range(4))
        pairs = np.zeros(0, np.int64)
        matched: Floats = np.zeros((len(np.atleast_2d(measured)), 0))
        for number, piece in enumerate(self.simulation):
            table = piece.load()
            weights = of_simulation(number)
            rows = weights.rows
            detector = detector + at_detector(table.detector, rows, weights.detector)
            own = own + at_detector(table.own, rows, weights.detector)
            truth = truth + at_truth(table.truth, rows, weights.truth)
            if weights.known.any():
                measured = measured + at_detector(table.detector, rows, weights.folded)
                known = known + at_truth(table.truth, rows, weights.known)

            seen_column, true_column = np.divmod(table.matched.column, columns)
            row = table.matched.row
            seen_cell = np.searchsorted(detector_edges, rows.detector_pt[row], side="right") * columns + seen_column
            true_cell = np.searchsorted(truth_edges, rows.truth_pt[row], side="right") * columns + true_column
            of_piece = seen_cell * true_cells + true_cell
            so_far = pairs
            pairs = np.union1d(so_far, of_piece)
            added = _sums(table.matched, np.searchsorted(pairs, of_piece), len(pairs), weights.matched)
            added[:, np.searchsorted(pairs, so_far)] += matched
            matched = added
        return EntryCounts(np.asarray(measured), detector, own, truth, known + np.zeros_like(truth), pairs, matched)

    def in_panels(self, by_cell: Floats, truth_edges: Floats) -> Floats:
        """From trials x truth cells to trials x (pT windows times slices) x bins."""
        inner = by_cell.reshape(len(by_cell), -1, *self.binning.shape)[:, :, 1:-1, 1:-1]
        window_of_cell = np.searchsorted(self.windows, [-np.inf, *truth_edges], side="right") - 1
        by_window = [inner[:, window_of_cell == window].sum(axis=1) for window in range(len(self.windows) - 1)]
        return np.concatenate(by_window, axis=1)


def _sums(entries: EntryList, cell: Ints, cells: int, weights: Floats) -> Floats:
    """Trials x cells, from `weights` as trials x rows."""
    by_row = scipy.sparse.csr_array((entries.value, (cell, entries.row)), shape=(cells, weights.shape[1]))
    return np.ascontiguousarray((by_row @ weights.T).T)
