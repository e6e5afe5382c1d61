"""The driver: it takes any method through a problem's nominal solution, its replicas and its variations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jqexp.core.compute import Compute, Handle
from jqexp.core.pieces import Share
from jqexp.corrections.base import Correction, Solution
from jqexp.corrections.errors.look_alikes import look_alikes
from jqexp.corrections.errors.unfolded import Solved, Unfolded
from jqexp.corrections.problem import Problem, Rows
from jqexp.corrections.trials import NarrowedRange, Replica, TiltedPrior, Trial
from jqexp.statistics.sums import DATA_REPLICAS, NOMINAL, REPLICAS
from jqexp.statistics.uncertainty import UNRESOLVED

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


@dataclass(frozen=True)
class Wanted:
    """Which errors an unfolding is to have. A result has all, a closure test fewer, and a systematic's result none."""

    replicas: int = 0
    statistical_shares: bool = False
    variations: bool = False
    unresolved: bool = False

    @property
    def data_replicas(self) -> int:
        return min(self.replicas // 2, _MOST_DATA_REPLICAS) if self.statistical_shares else 0


@dataclass(frozen=True)
class _Job:
    """One call of a method's `solve`."""

    kind: str
    member: int
    method: Correction
    prepared: Any
    trials: list[Trial]


def unfold(method: Correction, problems: Sequence[Problem], wanted: Wanted, context: Compute) -> list[Unfolded]:
    """Independent problems, whose jobs go to the workers together.

    The first member's nominal solution comes first, since it chooses the number of iterations for all the rest.
    """
    method = method.method()
    ensembles = method.prepare_ensembles(problems, context)
    first = context.store(_solve, [(method, members[0], [Trial()]) for members in ensembles], "unfolding")
    convergences = [solution.load().convergence for solution in first]
    other_trials = _other_trials(method, problems, wanted, context)

    jobs_by_problem = []
    for problem, members, convergence, trials in zip(problems, ensembles, convergences, other_trials, strict=True):
        settled = method.settled(convergence) if convergence else method
        jobs = [_Job(NOMINAL, member, settled, members[member], [Trial()]) for member in range(1, len(members))]
        jobs += _replica_jobs(settled, members, wanted, context.seed)
        jobs += _variation_jobs(settled, members, trials)
        if wanted.variations:
            for name, others in settled.variations().items():
                jobs += [_Job(name, 0, other, other.prepare(problem, context), [Trial()]) for other in others]
        jobs_by_problem.append(jobs)
    calls = [(job.method, job.prepared, job.trials) for jobs in jobs_by_problem for job in jobs]
    solutions = iter(context.store(_solve, calls, "replicas and variations"))

    results = []
    for problem, nominal, convergence, jobs in zip(problems, first, convergences, jobs_by_problem, strict=True):
        solved = [Solved(job.kind, job.member, job.trials, next(solutions)) for job in jobs]
        members = [nominal, *(each.solution for each in solved if each.kind == NOMINAL)]
        varied = [each for each in solved if each.kind != NOMINAL]
        results.append(Unfolded(problem.simulation, members, varied, convergence))
    return results


def _solve(method: Correction, prepared: Any, trials: list[Trial]) -> Solution:
    return method.solve(prepared, trials)


def _replica_jobs(method: Correction, members: list[Any], wanted: Wanted, seed: int) -> Iterator[_Job]:
    """Equal batches, dealt out to the members. A data-only replica goes to the member that has its twin."""
    rounds = -(-wanted.replicas // (method.trials_at_once() * len(members)))
    batches = np.array_split(np.arange(wanted.replicas), rounds * len(members)) if rounds else []
    for kind, count in ((REPLICAS, wanted.replicas), (DATA_REPLICAS, wanted.data_replicas)):
        for index, numbers in enumerate(batches):
            member = index % len(members)
            trials: list[Trial] = [Replica(seed, int(n), kind == DATA_REPLICAS) for n in numbers if n < count]
            if trials:
                yield _Job(kind, member, method, members[member], trials)


def _variation_jobs(method: Correction, members: list[Any], trials: dict[str, list[Trial]]) -> Iterator[_Job]:
    for kind, values in trials.items():
        size = min(method.trials_at_once(), _LOOK_ALIKES_AT_ONCE)
        for index, start in enumerate(range(0, len(values), size)):
            member = index % len(members)
            yield _Job(kind, member, method, members[member], values[start : start + size])


def _other_trials(
    method: Correction, problems: Sequence[Problem], wanted: Wanted, context: Compute
) -> list[dict[str, list[Trial]]]:
    """Each problem's trials that probe the regularisation, by the name of their error."""
    by_problem: list[dict[str, list[Trial]]] = [{} for _ in problems]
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
        sampled.append(rows.detector_pt[rows.has_detector & share(rows.group)])
    return float(min(_NARROWING * lowest, np.quantile(np.concatenate(sampled), _MOST_NARROWED)))
