"""What an unfolding is given: measured jets and a simulation, piece by piece, and what is wanted of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from jqexp.core.arrays import Array, Floats, Ids, Ints, Mask
from jqexp.core.compute import Compute, Handle, Value
from jqexp.core.jets import Jets
from jqexp.core.pieces import Choice, Pieces, Share, subsets
from jqexp.core.streams import key, mix
from jqexp.corrections.counted import ALL, Counted
from jqexp.observables.base import Observable
from jqexp.observables.binning import Binning
from jqexp.observables.entries import Entries
from jqexp.reconstruction.matching import match
from jqexp.reconstruction.ownership import own_pt

MATCH_DISTANCE = 0.6
"""In units of the jet radius, as in arXiv:2111.14589."""
ABSENT = -1
Variable = Callable[[Jets], Floats]


@dataclass(frozen=True)
class Rows:
    """The outer join of one piece's jets at two levels, without their constituents.

    `detector` and `truth` number a row's jet among the piece's jets of that level, or are `ABSENT`. A row with both
    is *matched*, one without a truth jet is a *fake*, and one without a detector-level jet is a *miss*. Measured jets
    are rows with a detector level only. An absent jet's pT is 0.

    `prior_pt` is where a row stands in the simulated spectrum: at its truth jet's pT. A fake of an embedded event is
    mostly a jet from below the stored range, and stands at the pT that it has from that event. Other fakes stand at
    their own. A row that `is_mixed` is a jet of a mixed event, whose negative weight subtracts it from the data.
    """

    detector: Ints
    truth: Ints
    id: Ids
    event: Ids
    group: Ids
    weight: Floats
    detector_pt: Floats
    truth_pt: Floats
    prior_pt: Floats
    is_mixed: Mask

    @classmethod
    def of(cls, detector: Jets, truth: Jets | None = None, counted: Counted = ALL) -> "Rows":
        if truth is None:
            truth = detector.take(np.zeros(0, np.int64))
        radius = float(truth.radius[0]) if len(truth) else 0.0
        numbers = np.flatnonzero(counted(detector))
        among_counted, at_truth = match(detector.take(numbers), truth, MATCH_DISTANCE * radius)
        at_detector = np.where(among_counted == ABSENT, ABSENT, at_rows(numbers, among_counted))
        has_truth = at_truth != ABSENT

        def of_either(of_detector: Array, of_truth: Array) -> Array:
            return np.where(has_truth, at_rows(of_truth, at_truth), at_rows(of_detector, at_detector))

        return cls(
            detector=at_detector,
            truth=at_truth,
            # An event's hardest jet has one id at both levels, whether or not the two are matched.
            id=of_either(mix(detector.id, key("detector level")), truth.id),
            event=of_either(detector.event, truth.event),
            group=of_either(detector.group, truth.group),
            weight=of_either(detector.weight, truth.weight),
            detector_pt=at_rows(detector.anchor_pt, at_detector),
            truth_pt=at_rows(truth.anchor_pt, at_truth),
            prior_pt=of_either(own_pt(detector) if counted.is_embedded else detector.anchor_pt, truth.anchor_pt),
            is_mixed=np.zeros(len(has_truth), bool),
        )

    def __len__(self) -> int:
        return len(self.id)

    @property
    def has_detector(self) -> Mask:
        return self.detector != ABSENT

    @property
    def has_truth(self) -> Mask:
        return self.truth != ABSENT

    @property
    def is_matched(self) -> Mask:
        return self.has_detector & self.has_truth

    @property
    def is_fake(self) -> Mask:
        return self.has_detector & ~self.has_truth

    def columns(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def select(self, keep: Mask | Ints | slice) -> "Rows":
        return Rows(**{name: values[keep] for name, values in self.columns().items()})

    @staticmethod
    def concatenate(parts: Sequence["Rows"]) -> "Rows":
        """The jets' numbers still refer to their own pieces."""
        columns = [part.columns() for part in parts]
        return Rows(**{name: np.concatenate([each[name] for each in columns]) for name in columns[0]})

    def truth_entries(self, entries: dict[str, Entries]) -> dict[str, Entries]:
        """Entries of the piece's truth jets, as entries of these rows. Those of a jet without a row are left out."""
        return _as_entries_of_rows(entries, self.truth)

    def detector_entries(self, entries: dict[str, Entries]) -> dict[str, Entries]:
        """The same of its detector-level jets."""
        return _as_entries_of_rows(entries, self.detector)

    def of_truth_jets(self, per_row: Floats, jets: int) -> Floats:
        """Values from the order of the rows to that of the piece's truth jets. A jet without a row gets 0."""
        values = np.zeros(jets)
        values[self.truth[self.has_truth]] = per_row[self.has_truth]
        return values


def _as_entries_of_rows(entries: dict[str, Entries], jet_of_row: Ints) -> dict[str, Entries]:
    jets = max([jet_of_row.max(initial=0), *(each.jet.max(initial=0) for each in entries.values())]) + 1
    renumbered = {}
    rows = row_of_jet(jet_of_row, jets)
    for name, each in entries.items():
        row = rows[each.jet]
        has_row = row != ABSENT
        renumbered[name] = Entries(each.shape, row[has_row], each.cell[has_row], each.value[has_row])
    return renumbered


def row_of_jet(jet_of_row: Ints, jets: int) -> Ints:
    """For each of this many jets, the row that names it, or `ABSENT`."""
    has_jet = jet_of_row != ABSENT
    rows = np.full(jets, ABSENT)
    rows[jet_of_row[has_jet]] = np.flatnonzero(has_jet)
    return rows


def at_rows(per_jet: Array, numbers: Ints) -> Array:
    """Each row's entry of an array over jets, or zeros where the row has no such jet."""
    values = np.zeros((len(numbers), *per_jet.shape[1:]), per_jet.dtype)
    is_present = numbers != ABSENT
    values[is_present] = per_jet[numbers[is_present]]
    return values


@dataclass(frozen=True)
class Source:
    """A sample in an unfolding: its pieces at each level, and for each piece the rows that take part.

    Closure tests split and reweight the rows and leave the pieces alone. So whatever is computed from the jets
    themselves is computed once. The last `mixed_pieces` are of the background's jets, whose number has the
    relative `mixing_error`.
    """

    detector: Pieces
    truth: Pieces
    rows: list[Handle[Rows]]
    counted: Counted = ALL
    mixed_pieces: int = 0
    mixing_error: float = 0.0

    @classmethod
    def of(cls, context: Compute, detector: Pieces, truth: Pieces = (), counted: Counted = ALL) -> "Source":
        """Measured jets have no `truth`. A simulation's pieces hold the same events at both levels."""
        calls = [(piece, truth[number] if truth else None, counted) for number, piece in enumerate(detector)]
        return cls(detector, truth, context.store(Rows.of, calls, "matching"), counted)

    def less(self, mixed: Pieces, error: float, context: Compute) -> "Source":
        """Measured jets, with the combinatorial ones subtracted: those of these `mixed` events."""
        rows = context.store(_subtracted, [(piece, self.counted) for piece in mixed], "combinatorial jets")
        detector = [*self.detector, *mixed]
        return replace(self, detector=detector, rows=self.rows + rows, mixed_pieces=len(mixed), mixing_error=error)

    def __iter__(self) -> Iterator[Rows]:
        return (part.load() for part in self.rows)

    @property
    def own_rows(self) -> list[Handle[Rows]]:
        """Without those that are subtracted."""
        return self.rows[: len(self.rows) - self.mixed_pieces]

    def count(self) -> int:
        return sum(len(rows) for rows in self)

    def of_events(self, choice: Choice, context: Compute) -> "Source":
        calls = [(rows, choice) for rows in self.rows]
        return replace(self, rows=context.store(_of_events, calls, "choosing events"))

    def thinned(self, most: int, context: Compute) -> "Source":
        """About `most` rows at most, in pieces of their own, and with the weights that those pieces have."""
        share = Share.at_most(most, self.count())
        detector = subsets(self.detector, share)
        first_mixed = len(detector) - self.mixed_pieces
        thinned = Source.of(context, detector[:first_mixed], subsets(self.truth, share), self.counted)
        return thinned.less(detector[first_mixed:], self.mixing_error, context) if self.mixed_pieces else thinned


def _subtracted(mixed: Jets, counted: Counted) -> Rows:
    rows = Rows.of(mixed, counted=counted)
    return replace(rows, weight=-rows.weight, is_mixed=np.ones(len(rows), bool))


def _of_events(rows: Rows, choice: Choice) -> Rows:
    return rows.select(choice(rows.group))


def per_jet(context: Compute, function: Callable[[Jets], Value], pieces: Pieces, title: str) -> list[Handle[Value]]:
    """`function` of each piece's jets. It is a plugin or a frozen dataclass, so that the cache can tell it."""
    return context.store(_applied, [(function, piece) for piece in pieces], title)


def _applied(function: Callable[[Jets], Value], jets: Jets) -> Value:
    return function(jets)


@dataclass(frozen=True)
class Target:
    """What a study wants at truth level.

    A binned method unfolds the `variable` of each jet, in bins with these `edges`, within the pT `windows` (their
    edges, in GeV). An unbinned one must see the `observables`. If a jet has many `entries`, a binned method unfolds
    those too. The truth is tilted along each of the `directions`, by default along the variable.
    """

    variable: Variable
    edges: list[float]
    windows: list[float]
    observables: list[Observable]
    entries: Binning | None = None
    directions: Sequence[Variable] = ()


@dataclass(frozen=True)
class Problem:
    """The measured jets of the class `name` at any stored pT, and the simulation that corrects them."""

    name: str
    data: Source
    simulation: Source
    target: Target
