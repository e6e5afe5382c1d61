"""One member of OmniFold's ensemble: its two halves of the events, solved for a batch of trials."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from jqexp.core.arrays import Array, Floats
from jqexp.core.compute import Handle
from jqexp.core.spill import joined
from jqexp.corrections.base import Solution
from jqexp.corrections.convergence import Convergence, converge
from jqexp.corrections.problem import Rows
from jqexp.corrections.trials import Replica, Trial
from jqexp.corrections.unbinned.batch import Half
from jqexp.corrections.unbinned.features import Features, by_columns
from jqexp.corrections.unbinned.iteration import Coefficients, Iteration
from jqexp.corrections.unbinned.learning import Columns, Learned
from jqexp.corrections.unbinned.sampling import unfolding_half
from jqexp.corrections.unbinned.warm_start import require_bounded

SIDES = (0, 1)
MOST_WEIGHTS = 17_000_000
"""Trials x rows in one batch. The iteration holds about six such arrays, of four bytes a weight."""
# A replica's weights move this share of the way: little enough to be linear, and far above single precision.
_LINEAR_STEP = 0.02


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


@dataclass(frozen=True)
class LogLinear(Solution):
    """Factors from the `Coefficients` of each half of the events. If `propagated`, the nominal ones come first."""

    member: Member
    by_side: list[Coefficients]
    is_propagated: bool = False

    def factors(self, piece: int) -> Floats:
        sides = unfolding_half(self.member.simulated_rows[piece].load().group)
        count = len(self.by_side[0].offset)
        factors = np.empty((count - 1 if self.is_propagated else count, len(sides)))
        for side, columns in zip(SIDES, self.member.simulation[piece].load(), strict=True):
            assert columns.truth is not None
            learned = self.member.taught_by_side[1 - side].load()
            coefficients = self.by_side[side]
            rows = columns.rows
            logarithms = np.zeros((count, len(rows)), np.float32)
            logarithms[:, rows.has_truth] = Features(learned.truth, columns.truth).times(coefficients.truth)
            logarithms[:, rows.has_truth] += Features(learned.smooth, columns.truth).times(coefficients.smooth)
            fakes = Features(learned.detector, columns.detector[rows.is_fake[rows.has_detector]])
            logarithms[:, rows.is_fake] = fakes.times(coefficients.fakes)
            offset = coefficients.offset
            if self.is_propagated:
                logarithms = of_replicas(logarithms)
                offset = offset[1:]
            require_bounded(logarithms)
            factors[:, sides == side] = np.exp(offset) * np.exp(logarithms)
        return factors


def solve_nominal(member: Member, iterations: int | None, is_warm: bool) -> LogLinear:
    """Both halves in step, since they share one number of iterations. Their chi-squares add up."""
    batches = [member.half(side).alone(Trial()) for side in SIDES]
    runs = [Iteration(batch, is_warm) for batch in batches]

    def chi2_after(count: int) -> float:
        for run in runs:
            run.after(count)
        return sum(run.chi2() for run in runs)

    convergence: Convergence = converge(chi2_after, sum(batch.seen.size for batch in batches), iterations)
    return LogLinear(convergence, member, [run.after(convergence.iterations) for run in runs])


def solve_trials(member: Member, trials: Sequence[Trial], iterations: int, is_warm: bool) -> LogLinear:
    are_replicas = all(isinstance(trial, Replica) for trial in trials)
    by_side = []
    for side in SIDES:
        half = member.half(side)
        if are_replicas:
            by_side.append(propagated(half, trials, iterations, is_warm))
        else:
            solved = [astuple(Iteration(half.alone(trial), is_warm).after(iterations)) for trial in trials]
            by_side.append(Coefficients(*map(np.concatenate, zip(*solved, strict=True))))
        del half
    return LogLinear(None, member, by_side, are_replicas)


def propagated(half: Half, replicas: Sequence[Trial], iterations: int, is_warm: bool) -> Coefficients:
    """The nominal coefficients, then each replica's to first order. With c(w) what the whole iteration gives:

        c(w) = c(w0) + [c(w0 + step (w - w0)) - c(w0)] / step

    So close to the nominal weights w0, all replicas can share its Hessians, and each stage is one matrix product.
    """
    at_once = max(MOST_WEIGHTS // max(len(half.data), len(half.seen)), 1)
    parts: list[list[Floats]] = []
    for numbers in np.array_split(np.arange(len(replicas)), -(-len(replicas) // at_once)):
        batch = half.near_nominal([replicas[number] for number in numbers], _LINEAR_STEP)
        near = astuple(Iteration(batch, is_warm).after(iterations))
        if not parts:
            parts.append([each[:1] for each in near])
        nominal = parts[0]
        parts.append([own + (each[1:] - each[0]) / _LINEAR_STEP for own, each in zip(nominal, near, strict=True)])
    return Coefficients(*map(np.concatenate, zip(*parts, strict=True)))


def of_replicas(log_factors: Floats) -> Floats:
    """The replicas' log-factors, from the nominal ones in row 0 and the `propagated` ones below.

    First order means a factor f0 (1 + d), with d the change of its logarithm. A jet that is alone in some direction
    can have a large d, for which f0 exp(d) would explode and f0 (1 + d) turn negative. f0 exp(asinh(d)) does neither.
    """
    return log_factors[0] + np.arcsinh(log_factors[1:] - log_factors[0])
