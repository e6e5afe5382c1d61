"""A solved problem: the unfolded weights of the simulation's rows in every trial, made piece by piece."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.compute import Compute, Handle
from jqexp.core.jets import Jets
from jqexp.core.pieces import Share
from jqexp.corrections.base import Solution
from jqexp.corrections.convergence import Convergence, Refolding
from jqexp.corrections.problem import Rows, Source
from jqexp.corrections.trials import LookAlike, Trial
from jqexp.observables.binning import BINS
from jqexp.observables.entries import Entries
from jqexp.statistics.sums import NOMINAL, REPLICAS, Sums, added_up
from jqexp.statistics.uncertainty import SEEDS

# At any pT. They fit in memory with their constituents.
_MOST_TRUTH_JETS = 400_000


@dataclass(frozen=True)
class Solved:
    """Some trials of one `kind`, as one `member` of the ensemble solved them."""

    kind: str
    member: int
    trials: list[Trial]
    solution: Handle[Solution]


@dataclass(frozen=True)
class UnfoldedPiece:
    """All that a worker needs to weight one piece's rows. `members` are each member's nominal solution."""

    number: int
    rows: Handle[Rows]
    members: list[Handle[Solution]]
    varied: list[Solved]

    def weights(self) -> Iterator[tuple[str, Floats]]:
        """The kind of each trial, and its unfolded weight for each row.

        The nominal factors are the members' mean. A trial that one member solved moves that mean by as much as it
        moves the member.
        """
        rows = self.rows.load()
        members = [solution.load().factors(self.number)[0] for solution in self.members]
        mean = np.mean(members, axis=0)
        nominal = rows.weight * mean
        yield NOMINAL, nominal
        for member in members if len(members) > 1 else []:
            yield SEEDS, rows.weight * member
        for solved in self.varied:
            to_mean = ratio(mean, members[solved.member]) if len(members) > 1 else 1.0
            for trial, factors in zip(solved.trials, solved.solution.load().factors(self.number), strict=True):
                if isinstance(trial, LookAlike):
                    yield solved.kind, nominal * _bias(trial, rows, factors)
                else:
                    yield solved.kind, trial.prior(rows) * factors * to_mean

    def sums(self, entries: dict[str, Entries]) -> Sums:
        """Of entries of the piece's truth jets."""
        return Sums.of(self.rows.load().truth_entries(entries), self.weights())

    def nominal_factors(self) -> Floats:
        return np.mean([solution.load().factors(self.number)[0] for solution in self.members], axis=0)

    def jets(self, truth: Jets) -> Jets:
        """The piece's truth jets with their unfolded weights."""
        rows = self.rows.load()
        return replace(truth, weight=rows.of_truth_jets(rows.weight * self.nominal_factors(), len(truth)))


def _chosen_jets(piece: UnfoldedPiece, truth: Jets, pt: tuple[float, float], share: Share) -> Jets:
    return piece.jets(truth).select(truth.within(pt) & share(truth.group))


def _bias(look_alike: LookAlike, rows: Rows, found: Floats) -> Floats:
    """The look-alike's truth over what the method found. The rows that it knows stand in for all."""
    true = look_alike.true_factors(rows)
    return 1 + (true != 0) * (ratio(true, found) - 1) / look_alike.fraction


@dataclass(frozen=True)
class Unfolded:
    """One problem's `simulation`, with each member's nominal solution and those of all other trials.

    No error is made of `by_iterations`, nor of the `released_tilts`, which has an item for each direction.
    """

    simulation: Source
    members: list[Handle[Solution]]
    varied: list[Solved]
    convergence: Convergence | None
    refolding: Refolding | None = None
    by_iterations: dict[int, Solved] = field(default_factory=dict)
    released_tilts: list[Solved] = field(default_factory=list)

    def pieces(self) -> list[UnfoldedPiece]:
        return [UnfoldedPiece(n, rows, self.members, self.varied) for n, rows in enumerate(self.simulation.rows)]

    def replica_count(self) -> int:
        return sum(len(each.trials) for each in self.varied if each.kind == REPLICAS)

    def central(self) -> "Unfolded":
        """Without the other trials. What is computed from it is the same for any number of them."""
        return replace(self, varied=[])

    def truth_jets(self, pt: tuple[float, float], share: Share, context: Compute) -> Jets:
        """Those of this `share` of the events that lie in the window, with their unfolded weights."""
        pieces = zip(self.central().pieces(), self.simulation.truth, strict=True)
        parts = context.store(_chosen_jets, [(piece, jets, pt, share) for piece, jets in pieces], "unfolded jets")
        return Jets.concatenate(part.load() for part in parts)

    def bounded_share(self) -> Share:
        """Of the events whose truth jets are held together, to fit a score, a balancing and a calibration to them."""
        return Share.at_most(_MOST_TRUTH_JETS, self.simulation.count())

    def sums(self, entries: list[Handle[dict[str, Entries]]], context: Compute) -> Sums:
        """The histograms of these entries of the truth jets, in every trial."""
        calls = list(zip(self.pieces(), entries, strict=True))
        sums = added_up(context.store(UnfoldedPiece.sums, calls, "unfolded histograms"))
        unfolded = self.members[0].load().entries()
        if unfolded is None:
            return sums
        spectra = self._unfolded_entries(unfolded.found[0])
        return Sums({kind: named | {BINS: np.array(spectra[kind])} for kind, named in sums.tables.items()})

    def _unfolded_entries(self, nominal: Floats) -> dict[str, list[Floats]]:
        """The spectrum in each trial of each kind. A look-alike moves the nominal one by its truth over its result."""
        spectra = {NOMINAL: [nominal]}
        for solved in self.varied:
            unfolded = solved.solution.load().entries()
            assert unfolded
            for trial, found, true in zip(solved.trials, unfolded.found, unfolded.true, strict=True):
                if isinstance(trial, LookAlike):
                    found = nominal * (1 + ratio(true - found, found))
                spectra.setdefault(solved.kind, []).append(found)
        return spectra
