"""A piece's entries by row and column, and how they migrate between the two levels of a matched jet."""

from dataclasses import dataclass

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Ints, wrap
from jqexp.core.jets import Jets
from jqexp.corrections.problem import ABSENT, Rows, row_of_jet
from jqexp.observables.binning import Binning, Placed
from jqexp.observables.jet_parts import OfParts, Parts

# In rapidity, between the parts of one row and those of the next in a search for neighbours.
_ROWS_APART = 100.0


@dataclass(frozen=True)
class EntryList:
    """Row number `row[k]` has `value[k]` in `column[k]` of the binning's flattened shape."""

    row: Ints
    column: Ints
    value: Floats

    @classmethod
    def merged(cls, row: Ints, column: Ints, value: Floats) -> "EntryList":
        """With a row's entries in one column added up, and without those of jets that have no row."""
        has_row = row != ABSENT
        width = column.max(initial=0) + 1
        cells, place = np.unique(row[has_row] * width + column[has_row], return_inverse=True)
        return cls(cells // width, cells % width, np.bincount(place, value[has_row], len(cells)).astype(np.float64))


@dataclass(frozen=True)
class EntryTable:
    """`detector` has the entries as they are measured, and `own` those of them that are not from a background.

    The `matched` ones are the own entries that have a partner in `truth`. Their column is (the one at detector level)
    times (the number of columns) plus (the partner's), and their value is that at detector level.
    """

    detector: EntryList
    own: EntryList
    matched: EntryList
    truth: EntryList


def measured_entries(binning: Binning, rows: Rows, jets: Jets) -> EntryList:
    return _by_row(binning, binning.placed(jets), row_of_jet(rows.detector, len(jets)))


def simulated_entries(binning: Binning, rows: Rows, detector: Jets, truth: Jets) -> EntryTable:
    """Constituents, subjets and emissions are matched by their directions.

    Other entries, such as pairs, are taken to stay in their bin: the distance of two tracks is measured well.
    """
    detector_row = row_of_jet(rows.detector, len(detector))
    truth_row = row_of_jet(rows.truth, len(truth))
    observable = binning.bins.observable
    if isinstance(observable, OfParts):
        seen = observable.parts(detector)
        true = observable.parts(truth)
        seen_columns = _columns_of_parts(binning, detector, seen)
        own_row = np.where(seen.is_background, ABSENT, detector_row[seen.jet])
        own = EntryList.merged(own_row, seen_columns, seen.value)
        reference_phi = np.append(truth.phi, 0.0)[rows.truth]
        at_seen, at_true = _partners(
            seen, own_row, true, truth_row[true.jet], reference_phi, observable.match_distance()
        )
        true_columns = _columns_of_parts(binning, truth, true)[at_true]
        pairs = EntryList(own_row[at_seen], seen_columns[at_seen], seen.value[at_seen])
    else:
        placed = binning.placed(detector.keeping(~detector.particles.background))
        # A jet's slice is that of the whole jet.
        placed = Placed(placed.jet, placed.x, binning.slice_of_jets(detector)[placed.jet], placed.value)
        own = _by_row(binning, placed, detector_row)
        is_matched = rows.is_matched[own.row]
        pairs = EntryList(own.row[is_matched], own.column[is_matched], own.value[is_matched])
        width = binning.shape[1]
        true_columns = binning.slice_of_jets(truth)[rows.truth[pairs.row]] * width + pairs.column % width
    matched = EntryList.merged(pairs.row, pairs.column * np.prod(binning.shape) + true_columns, pairs.value)
    return EntryTable(
        detector=measured_entries(binning, rows, detector),
        own=own,
        matched=matched,
        truth=_by_row(binning, binning.placed(truth), truth_row),
    )


def _by_row(binning: Binning, placed: Placed, rows: Ints) -> EntryList:
    return EntryList.merged(rows[placed.jet], binning.column(placed), placed.value)


def _columns_of_parts(binning: Binning, jets: Jets, parts: Parts) -> Ints:
    slice_cell = binning.slice_of_jets(jets)[parts.jet]
    if binning.slices and isinstance(binning.slices.observable, OfParts):
        slice_cell = binning.slices.cell(binning.slices.observable.parts(jets).x)
    return binning.column(Placed(parts.jet, parts.x, slice_cell, parts.value))


def _partners(
    seen: Parts, seen_row: Ints, true: Parts, true_row: Ints, reference_phi: Floats, max_distance: float
) -> tuple[Ints, Ints]:
    """The numbers of the parts of one row that are each other's nearest, within `max_distance`."""
    numbers = []
    trees = []
    for parts, row in ((seen, seen_row), (true, true_row)):
        own = np.flatnonzero(row != ABSENT)
        if len(own) == 0:
            return own, own
        places = parts.rapidity[own] + _ROWS_APART * row[own], wrap(parts.phi[own] - reference_phi[row[own]])
        numbers.append(own)
        trees.append(scipy.spatial.KDTree(np.column_stack(places)))
    distance, nearest_true = trees[1].query(trees[0].data)
    _, nearest_seen = trees[0].query(trees[1].data)
    is_mutual = (nearest_seen[nearest_true] == np.arange(len(nearest_true))) & (distance < max_distance)
    return numbers[0][is_mutual], numbers[1][nearest_true[is_mutual]]
