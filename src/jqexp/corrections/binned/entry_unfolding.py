"""The binned methods for a spectrum with many entries for a jet, once they have unfolded the jets themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.corrections.base import UnfoldedEntries
from jqexp.corrections.binned.counting import Binned, Counts
from jqexp.corrections.binned.entry_counting import EntryCounts, RowWeights
from jqexp.corrections.binned.iteration import Iteration
from jqexp.corrections.problem import Rows
from jqexp.corrections.trials import LookAlike, Trial


@dataclass(frozen=True)
class JetFactors:
    """What multiplies the weights of jets before their entries are counted, as trials x the jets' cells.

    `truth` acts on a truth jet. At detector level, a matched jet has that and `matched`, a fake has `fakes`, and a
    measured jet has `measured`.
    """

    truth: Floats
    matched: Floats
    fakes: Floats
    measured: Floats


def by_bin(binned: Binned, trials: Sequence[Trial]) -> UnfoldedEntries:
    """unfolded = truth * measured / detector, in each pT window and bin."""
    true_ones = np.ones((len(trials), len(binned.truth_grid)))
    seen_ones = np.ones((len(trials), len(binned.detector_grid)))
    edges = binned.truth_grid.pt_edges
    counts = _counted(binned, trials, JetFactors(true_ones, seen_ones, seen_ones, seen_ones), edges)
    return _in_panels(binned, counts, ratio(counts.measured, counts.detector), edges)


def by_bayes(
    binned: Binned, trials: Sequence[Trial], jets: Sequence[Counts], factors: Sequence[Floats], iterations: int
) -> UnfoldedEntries:
    """D'Agostini's iteration on the entries, from a simulation that has the unfolded jets' weights.

    At detector level that simulation is scaled to have exactly the data's jets in each cell, so that only the entries
    of a jet are left to differ. A background's entries come with each jet, whatever its own are. So what is left of
    them after any subtraction is taken from the data as the simulation has it, and not as a share:

        m = (measured entries) - (simulated entries at detector level - those of them that are the jets' own)
    """
    assert binned.entries
    matched, fakes, measured = [], [], []
    for counts, of_truth in zip(jets, factors, strict=True):
        run = Iteration(counts)
        folded = run.response @ of_truth
        is_used = (folded > 0) & (run.signal > 0)
        matched.append(ratio(run.signal, folded) * is_used)
        fakes.append(ratio(counts.measured, counts.detector) * is_used)
        measured.append(is_used)
    edges = binned.entries.truth_edges(binned.truth_grid.pt_edges)
    entries = _counted(binned, trials, JetFactors(*map(np.array, (factors, matched, fakes, measured))), edges)

    found = []
    for trial in range(len(trials)):
        response = entries.response(trial)
        own = entries.own[trial]
        signal = entries.measured[trial] - (entries.detector[trial] - own)
        counts = Counts(signal, response, fakes=own - response.sum(axis=1), misses=np.zeros(response.shape[1]))
        found.append(_with_negative_cells(counts, iterations))
    return _in_panels(binned, entries, np.array(found), edges)


def _with_negative_cells(counts: Counts, iterations: int) -> Floats:
    """The iteration takes a cell below zero for empty, which would turn a subtraction's noise into entries.

    So what it leaves out is shared among the truth cells as the simulation has them, and added.
    """
    run = Iteration(counts)
    left_out = np.minimum(counts.measured * run.purity, 0)
    shared = run.response.T @ ratio(left_out, run.response.sum(axis=1))
    return run.after(iterations) + ratio(shared, run.response.sum(axis=0))


def _counted(binned: Binned, trials: Sequence[Trial], factors: JetFactors, truth_edges: Floats) -> EntryCounts:
    grids = binned.detector_grid, binned.truth_grid

    def of_data(number: int) -> tuple[Rows, Floats]:
        piece = binned.data[number].located(*grids)
        weights = np.array([trial.measured(piece.rows) for trial in trials])
        return piece.rows, weights * factors.measured[:, piece.detector]

    def of_simulation(number: int) -> RowWeights:
        piece = binned.simulation[number].located(*grids)
        rows = piece.rows
        prior = np.array([trial.prior(rows) for trial in trials])
        is_seen = np.array([trial.is_seen(rows) for trial in trials])
        truth = prior * factors.truth[:, piece.truth] * rows.has_truth
        matched = truth * factors.matched[:, piece.detector] * is_seen
        fakes = prior * factors.fakes[:, piece.detector] * (is_seen & ~rows.has_truth)
        known = np.zeros_like(prior)
        for place, trial in enumerate(trials):
            if isinstance(trial, LookAlike):
                known[place] = rows.weight * trial.true_factors(rows)
        folded = known * factors.measured[:, piece.detector]
        return RowWeights(rows, matched + fakes, matched, truth, folded, known)

    assert binned.entries
    return binned.entries.count(binned.detector_grid.pt_edges, truth_edges, of_data, of_simulation)


def _in_panels(binned: Binned, counts: EntryCounts, factors: Floats, truth_edges: Floats) -> UnfoldedEntries:
    assert binned.entries
    found = binned.entries.in_panels(counts.truth * factors, truth_edges)
    return UnfoldedEntries(found, binned.entries.in_panels(counts.known, truth_edges))
