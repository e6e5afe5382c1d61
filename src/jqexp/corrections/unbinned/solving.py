"""One member of OmniFold's ensemble: its two halves of the events, solved for a batch of trials."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from jqexp.core.arrays import Array, Floats
from jqexp.core.compute import Handle
from jqexp.core.spill import joined
from jqexp.core.streams import SIDES
from jqexp.corrections.base import Solution
from jqexp.corrections.convergence import converge
from jqexp.corrections.problem import Rows
from jqexp.corrections.trials import Trial
from jqexp.corrections.unbinned.features import Features, by_columns
from jqexp.corrections.unbinned.first_order import Derivatives, relative_factors
from jqexp.corrections.unbinned.halves import Half
from jqexp.corrections.unbinned.iteration import Coefficients, Iteration
from jqexp.corrections.unbinned.learning import Columns, Learned
from jqexp.corrections.unbinned.sampling import unfolding_half
from jqexp.corrections.unbinned.warm_start import require_bounded

# Step 2 has seen no jet like a miss far below the detector-level range, and its terms there can be anything. So on
# top of the smooth start, it moves a miss by at most a factor of ten.
_MOST_EXTRAPOLATED = np.log(10)


@dataclass(frozen=True)
class Member:
    """What OmniFold prepares: what each half taught, and each piece's `Columns` in both halves."""

    taught_by_side: list[Handle[Learned]]
    data: list[Handle[list[Columns]]]
    simulation: list[Handle[list[Columns]]]
    simulated_rows: list[Handle[Rows]]

    def half(self, side: int) -> Half:
        """Its rows are in the order of the events, however those are cut into pieces. Large tables stay on disk."""

        def data() -> Iterator[dict[str, Array]]:
            for piece in self.data:
                columns = piece.load()[side]
                yield columns.rows.select(columns.rows.has_detector).columns() | {"table": columns.detector}

        def seen() -> Iterator[dict[str, Array]]:
            for has_truth in (True, False):
                for piece in self.simulation:
                    columns = piece.load()[side]
                    rows = columns.rows.select(columns.rows.has_detector)
                    is_wanted = rows.has_truth == has_truth
                    yield rows.select(is_wanted).columns() | {"table": columns.detector[is_wanted]}

        def truth() -> Iterator[dict[str, Array]]:
            for piece in self.simulation:
                columns = piece.load()[side]
                assert columns.truth is not None
                yield {"table": columns.truth[columns.rows.has_detector[columns.rows.has_truth]]}

        learned = self.taught_by_side[1 - side].load()
        of_data = joined(data())
        of_seen = joined(seen())
        truth_table = by_columns(joined(truth())["table"])
        return Half(
            data=Features(learned.detector, by_columns(of_data.pop("table"))),
            seen=Features(learned.detector, by_columns(of_seen.pop("table"))),
            truth=Features(learned.truth, truth_table),
            smooth=Features(learned.smooth, truth_table),
            data_rows=Rows(**of_data),
            seen_rows=Rows(**of_seen),
        )


def _logarithms(member: Member, by_side: list[Coefficients], piece: int) -> tuple[Floats, Floats]:
    """As trials x the rows of a piece of the simulation: the offset, and the terms that depend on the jet."""
    sides = unfolding_half(member.simulated_rows[piece].load().group)
    offsets = np.hstack([coefficients.offset for coefficients in by_side])[:, sides]
    terms = np.empty(offsets.shape, np.float32)
    for side, columns in zip(SIDES, member.simulation[piece].load(), strict=True):
        assert columns.truth is not None
        learned = member.taught_by_side[1 - side].load()
        coefficients = by_side[side]
        rows = columns.rows
        own = np.zeros((len(terms), len(rows)), np.float32)
        own[:, rows.has_truth] = Features(learned.truth, columns.truth).times(coefficients.truth)
        is_miss = ~rows.has_detector
        own[:, is_miss] = np.clip(own[:, is_miss], -_MOST_EXTRAPOLATED, _MOST_EXTRAPOLATED)
        own[:, rows.has_truth] += Features(learned.smooth, columns.truth).times(coefficients.smooth)
        fakes = Features(learned.detector, columns.detector[rows.is_fake[rows.has_detector]])
        own[:, rows.is_fake] = fakes.times(coefficients.fakes)
        terms[:, sides == side] = own
    return offsets, terms


@dataclass(frozen=True)
class LogLinear(Solution):
    """Factors from the `Coefficients` of each half of the events, which have a row for each trial."""

    member: Member
    by_side: list[Coefficients]

    def factors(self, piece: int) -> Floats:
        offsets, terms = _logarithms(self.member, self.by_side, piece)
        require_bounded(terms)
        return np.exp(offsets + terms)


@dataclass(frozen=True)
class FirstOrder(Solution):
    """The factors of replicas, from the changes of the `nominal` coefficients."""

    nominal: LogLinear
    changes_by_side: list[Coefficients]

    def factors(self, piece: int) -> Floats:
        offsets, terms = _logarithms(self.nominal.member, self.changes_by_side, piece)
        return self.nominal.factors(piece) * np.exp(offsets) * relative_factors(terms)


def solve_nominal(member: Member, iterations: int | None, is_warm: bool) -> LogLinear:
    """Both halves in step, since they share one number of iterations. Their chi-squares add up."""
    halves = [member.half(side).used_by(Trial()) for side in SIDES]
    runs = [Iteration(rows, is_warm) for rows in halves]

    def chi2_after(count: int) -> float:
        for run in runs:
            run.after(count)
        return sum(run.chi2() for run in runs)

    convergence = converge(chi2_after, sum(rows.seen.size for rows in halves), iterations)
    return LogLinear(convergence, member, [Coefficients.stacked([run.after(convergence.iterations)]) for run in runs])


def solve_trials(member: Member, trials: Sequence[Trial], iterations: int, is_warm: bool) -> LogLinear:
    def of_half(half: Half) -> Coefficients:
        return Coefficients.stacked([Iteration(half.used_by(trial), is_warm).after(iterations) for trial in trials])

    return LogLinear(None, member, [of_half(member.half(side)) for side in SIDES])


def derivatives(nominal: LogLinear, iterations: int, is_warm: bool) -> Iterator[Derivatives]:
    for side in SIDES:
        coefficients = Coefficients(*(each[0] for each in astuple(nominal.by_side[side])))
        yield Derivatives(nominal.member.half(side), coefficients, iterations, is_warm)


def solve_replicas(nominal: LogLinear, replicas: Sequence[Trial], iterations: int, is_warm: bool) -> FirstOrder:
    return FirstOrder(None, nominal, [half.changes(replicas) for half in derivatives(nominal, iterations, is_warm)])
