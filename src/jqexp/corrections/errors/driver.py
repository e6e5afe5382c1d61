"""The driver: it takes any method through a problem's nominal solution, its replicas and its variations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jqexp.core.compute import Compute, Handle
from jqexp.core.pieces import Share
from jqexp.corrections.base import Correction, Solution
from jqexp.corrections.convergence import Convergence, Refolding, varied_iterations
from jqexp.corrections.errors.look_alikes import look_alikes
from jqexp.corrections.errors.tilts import tilts
from jqexp.corrections.errors.unfolded import Solved, Unfolded
from jqexp.corrections.problem import Problem, Rows, Variable
from jqexp.corrections.trials import NarrowedRange, Replica, ScaledSubtraction, TiltedPrior, Trial
from jqexp.statistics.refit import COMBINATORIAL
from jqexp.statistics.sums import DATA_REPLICAS, NOMINAL, REPLICAS
from jqexp.statistics.uncertainty import UNRESOLVED, UNSEEN

# As in ALICE's Pb-Pb substructure analyses.
_PRIOR_POWER = 0.5
# The lowest detector-level pT is raised by this factor, but not past this quantile of the data.
_NARROWING = 1.15
_MOST_NARROWED = 0.25
_JETS_FOR_QUANTILE = 100_000
# They only share the statistical error out between the data and the simulation, to about 10%.
_MOST_DATA_REPLICAS = 40
# Look-alikes are solved one by one, so small jobs balance the workers better.
_LOOK_ALIKES_AT_ONCE = 6
_SCAN = "iterations"


@dataclass(frozen=True)
class Wanted:
    """Which errors an unfolding is to have. A result has all, a closure test fewer, and a systematic's result none."""

    replicas: int = 0
    statistical_shares: bool = False
    variations: bool = False
    unresolved: bool = False
    unseen: bool = False
    refolding: bool = False
    iteration_scan: bool = False
    released_tilts: Sequence[Variable] = ()
    """For a release: the directions along which a later user's observable may lie."""

    @property
    def data_replicas(self) -> int:
        return min(self.replicas // 2, _MOST_DATA_REPLICAS) if self.statistical_shares else 0


@dataclass(frozen=True)
class _Job:
    """One call of a method's `solve`, or with a `nominal` solution of its `replicate`."""

    kind: str
    member: int
    method: Correction
    prepared: Any
    trials: list[Trial]
    nominal: Handle[Solution] | None = None


def unfold(method: Correction, problems: Sequence[Problem], wanted: Wanted, context: Compute) -> list[Unfolded]:
    """Independent problems, whose jobs go to the workers together.

    The first member's nominal solution comes first, since it chooses the number of iterations for all the rest.
    """
    method = method.method()
    ensembles = method.prepare_ensembles(problems, context)
    first = context.store(_solve, [(method, members[0], [Trial()], None) for members in ensembles], "unfolding")
    convergences = [solution.load().convergence for solution in first]
    other_trials = _other_trials(method, problems, wanted, context)
    settled = [method.settled(convergence) if convergence else method for convergence in convergences]

    jobs_by_problem = []
    for problem, own, members, trials in zip(problems, settled, ensembles, other_trials, strict=True):
        jobs = [_Job(NOMINAL, member, own, members[member], [Trial()]) for member in range(1, len(members))]
        if wanted.variations:
            for name, others in own.variations().items():
                jobs += [_job_of(other, name, [Trial()], own, members[0], problem, context) for other in others]
        jobs_by_problem.append(jobs + list(_variation_jobs(own, members, trials)))

    def job(number: int, other: Correction, kind: str, trials: list[Trial]) -> _Job:
        return _job_of(other, kind, trials, settled[number], ensembles[number][0], problems[number], context)

    def tilt_jobs(directions: Sequence[Variable]) -> list[_Job]:
        """One for each problem."""
        by_problem = enumerate(tilts(problems, directions, first, context))
        return [job(n, settled[n].for_tilts() or settled[n], UNSEEN, tilted) for n, tilted in by_problem]

    if problems and wanted.unseen and method.for_tilts():
        target = problems[0].target
        for jobs, tilted in zip(jobs_by_problem, tilt_jobs(target.directions or [target.variable]), strict=True):
            jobs.append(tilted)
    solved = _run(jobs_by_problem, context, "variations")
    nominal = [
        [solution, *(each.solution for each in others if each.kind == NOMINAL)]
        for solution, others in zip(first, solved, strict=True)
    ]

    by_problem = zip(settled, ensembles, nominal, strict=True)
    replicas = _run([list(_replica_jobs(*each, wanted, context.seed)) for each in by_problem], context, "replicas")

    refoldings: Sequence[Refolding | None] = [None] * len(problems)
    if wanted.refolding and all(convergences):
        calls = [(settled[n], ensembles[n][0], first[n], context.seed) for n in range(len(problems))]
        refoldings = context.map(_refolding, calls, "refolding")

    scans = [_scanned(method, each) if each and wanted.iteration_scan else {} for each in convergences]
    scan_jobs = [[job(n, other, _SCAN, [Trial()]) for other in scan.values()] for n, scan in enumerate(scans)]
    scanned = _run(scan_jobs, context, "iterations")
    by_direction = [tilt_jobs([each]) for each in wanted.released_tilts] if method.for_tilts() else []
    released = _run([[jobs[n] for jobs in by_direction] for n in range(len(problems))], context, "tilts of the inputs")

    results = []
    for number, problem in enumerate(problems):
        varied = [each for each in replicas[number] + solved[number] if each.kind != NOMINAL]
        unfolded = Unfolded(problem.simulation, nominal[number], varied, convergences[number], refoldings[number])
        by_iterations = dict(zip(scans[number], scanned[number], strict=True))
        results.append(replace(unfolded, by_iterations=by_iterations, released_tilts=released[number]))
    return results


def _scanned(method: Correction, convergence: Convergence) -> dict[int, Correction]:
    """With the numbers of iterations that its error has, which are solved already, and with a quarter and with one."""
    chosen = convergence.iterations
    counts = {1, max(chosen // 4, 1), *varied_iterations(chosen)} - {chosen}
    return {count: method.settled(replace(convergence, iterations=count)) for count in sorted(counts)}


def _job_of(
    other: Correction,
    kind: str,
    trials: list[Trial],
    own: Correction,
    prepared: Any,
    problem: Problem,
    context: Compute,
) -> _Job:
    """For an `other` method than the problem's `own`, with what that one has `prepared` if it serves."""
    if other is not own and not own.prepares_as(other):
        prepared = other.prepare(problem, context)
    return _Job(kind, 0, other, prepared, trials)


def _run(jobs_by_problem: list[list[_Job]], context: Compute, title: str) -> list[list[Solved]]:
    calls = [(job.method, job.prepared, job.trials, job.nominal) for jobs in jobs_by_problem for job in jobs]
    solutions = iter(context.store(_solve, calls, title))
    return [[Solved(job.kind, job.member, job.trials, next(solutions)) for job in jobs] for jobs in jobs_by_problem]


def _solve(method: Correction, prepared: Any, trials: list[Trial], nominal: Solution | None) -> Solution:
    if nominal is None:
        return method.solve(prepared, trials)
    return method.replicate(prepared, nominal, trials)


def _refolding(method: Correction, prepared: Any, nominal: Solution, seed: int) -> Refolding:
    return method.refolding(prepared, nominal, seed)


def _replica_jobs(
    method: Correction, members: list[Any], nominal: list[Handle[Solution]], wanted: Wanted, seed: int
) -> Iterator[_Job]:
    """Equal batches, dealt out to the members. A data-only replica goes to the member that has its twin."""
    rounds = -(-wanted.replicas // (method.trials_at_once() * len(members)))
    batches = np.array_split(np.arange(wanted.replicas), rounds * len(members)) if rounds else []
    for kind, count in ((REPLICAS, wanted.replicas), (DATA_REPLICAS, wanted.data_replicas)):
        for index, numbers in enumerate(batches):
            member = index % len(members)
            trials: list[Trial] = [Replica(seed, int(n), kind == DATA_REPLICAS) for n in numbers if n < count]
            if trials:
                yield _Job(kind, member, method, members[member], trials, nominal[member])


def _variation_jobs(method: Correction, members: list[Any], trials: dict[str, list[Trial]]) -> Iterator[_Job]:
    for kind, values in trials.items():
        size = min(method.trials_at_once(), _LOOK_ALIKES_AT_ONCE)
        for index, start in enumerate(range(0, len(values), size)):
            member = index % len(members)
            yield _Job(kind, member, method, members[member], values[start : start + size])


def _other_trials(
    method: Correction, problems: Sequence[Problem], wanted: Wanted, context: Compute
) -> list[dict[str, list[Trial]]]:
    """Each problem's trials that probe the subtraction and the regularisation, by the name of their error."""
    by_problem: list[dict[str, list[Trial]]] = [{} for _ in problems]
    if wanted.variations and any(problem.data.mixed_pieces for problem in problems):
        for trials, problem in zip(by_problem, problems, strict=True):
            error = problem.data.mixing_error
            trials[COMBINATORIAL] = [ScaledSubtraction(max(1 - error, 0)), ScaledSubtraction(1 + error)]
    if not problems or not method.is_regularised():
        return by_problem
    if wanted.variations:
        floors = context.map(_raised_floor, [(problem.data.rows,) for problem in problems], "pT ranges")
        for trials, floor in zip(by_problem, floors, strict=True):
            trials["prior"] = [TiltedPrior(-_PRIOR_POWER), TiltedPrior(_PRIOR_POWER)]
            trials["pt_range"] = [NarrowedRange(floor)]
    if wanted.unresolved:
        seen = method.looks_at(problems[0].target.observables)
        for trials, alikes in zip(by_problem, look_alikes(problems, seen, context), strict=True):
            trials[UNRESOLVED] = alikes
    return by_problem


def _raised_floor(data: list[Handle[Rows]]) -> float:
    share = Share.at_most(_JETS_FOR_QUANTILE, sum(len(part.load()) for part in data))
    lowest = np.inf
    sampled = []
    for part in data:
        rows = part.load()
        lowest = min(lowest, rows.detector_pt[rows.has_detector].min(initial=np.inf))
        sampled.append(rows.detector_pt[rows.has_detector & ~rows.is_mixed & share(rows.group)])
    return float(min(_NARROWING * lowest, np.quantile(np.concatenate(sampled), _MOST_NARROWED)))
