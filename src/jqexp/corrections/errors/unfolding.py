"""All classes of a study through one correction, with the closure tests that judge it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from jqexp.core.compute import Compute
from jqexp.core.pieces import Choice, Half
from jqexp.core.work import Work
from jqexp.corrections.base import Correction
from jqexp.corrections.errors.backgrounds import background_verdict
from jqexp.corrections.errors.closure import (
    MOST_REPLICAS,
    ClosureSums,
    ClosureTest,
    closure_tests,
    refolding_verdict,
    reweighted,
    true_sums,
)
from jqexp.corrections.errors.driver import Wanted, unfold
from jqexp.corrections.errors.propagation import ClassSums
from jqexp.corrections.errors.unfolded import Unfolded
from jqexp.corrections.problem import Problem, Source, per_jet
from jqexp.observables.base import Observable
from jqexp.observables.entries import Measurement
from jqexp.results.base import Verdict
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.sums import Sums

_PSEUDO_DATA = Half("closure", 0)
_RESPONSE = Half("closure", 1)


@dataclass(frozen=True)
class Closure:
    test: ClosureTest
    pseudo_data: Source
    unfolded: Unfolded


@dataclass(frozen=True)
class Unfolding:
    """The unfolded classes, and their closure tests."""

    problems: dict[str, Problem]
    classes: dict[str, Unfolded]
    closures: list[Closure]
    checks: list[Verdict]
    """The tests that need no measurement: each class's refolding and background."""

    def sums(self, measurement: Measurement, context: Compute) -> ClassSums:
        """The measurement's histograms at truth level, in every trial of every class and test."""

        def of_unfolded(unfolded: Unfolded) -> Sums:
            return unfolded.sums(per_jet(context, measurement, unfolded.simulation.truth, "entries"), context)

        closures = []
        for closure in self.closures:
            found = of_unfolded(closure.unfolded)
            entries = per_jet(context, measurement, closure.pseudo_data.truth, "entries")
            true = true_sums(closure.pseudo_data, entries, Bootstrap(context.seed, found.replica_count), context)
            closures.append(ClosureSums(closure.test, found, true))
        return ClassSums({name: of_unfolded(unfolded) for name, unfolded in self.classes.items()}, closures)

    def verdicts(self, prefix: str) -> list[Verdict]:
        return [test.model_copy(update={"name": f"{prefix}: {test.name}"}) for test in self.checks]


@dataclass(frozen=True)
class Recipe:
    """What is unfolded for a study's `classes`, and with which errors. A run follows it, and `check` prices it."""

    correct: Correction
    classes: list[str]
    wanted: Wanted
    events: Choice | None = None
    """Which of a class's events are unfolded, if not all."""

    @property
    def tests(self) -> list[ClosureTest]:
        return closure_tests(self.correct, self.classes) if self.wanted.variations else []

    @property
    def wanted_of_tests(self) -> Wanted:
        return Wanted(min(self.wanted.replicas, MOST_REPLICAS), variations=True)

    def run(self, problems: dict[str, Problem], other: Callable[[ClosureTest], Source], context: Compute) -> Unfolding:
        """`other` gives the independent simulation that a test names."""
        classes = dict(zip(problems, unfold(self.correct, list(problems.values()), self.wanted, context), strict=True))
        tested = []
        for test in self.tests:
            problem = problems[test.of_class]
            if test.kind == "sample":
                tested.append(replace(problem, data=other(test)))
                continue
            whole = reweighted(classes[test.of_class], context) if test.kind == "shape" else problem.simulation
            pseudo_data = whole.of_events(_PSEUDO_DATA, context)
            tested.append(
                replace(problem, data=pseudo_data, simulation=problem.simulation.of_events(_RESPONSE, context))
            )
        solved = unfold(self.correct.for_closure(), tested, self.wanted_of_tests, context)
        closures = list(map(Closure, self.tests, [each.data for each in tested], solved))
        return Unfolding(problems, classes, closures, self._checks(problems, classes, context))

    def _checks(self, problems: dict[str, Problem], classes: dict[str, Unfolded], context: Compute) -> list[Verdict]:
        """They go with the closure tests: an unfolding without those has none."""
        checks = []
        for name, unfolded in classes.items() if self.tests else []:
            if unfolded.convergence and unfolded.refolding:
                tolerance = self.correct.tolerance
                checks.append(
                    refolding_verdict(f"refolding, {name}", unfolded.convergence, unfolded.refolding, tolerance)
                )
            checks.append(
                background_verdict(f"background, {name}", problems[name].data, problems[name].simulation, context)
            )
        return checks

    def work(self, name: str, view: str, measured: list[Observable], jets: Callable[[str, str], float]) -> list[Work]:
        """Of the class `name` and its tests. `jets` counts those of a view and a sample."""
        response = self.correct.response_of(name)
        simulated = jets(view, response)

        def labelled(works: list[Work], label: str, *samples: str) -> list[Work]:
            reads = ((self.correct.to, response), *((view, sample) for sample in (response, *samples)))
            return [replace(each, shared=each.shared and f"{label} {each.shared}", reads=reads) for each in works]

        trials = self.wanted.replicas + self.wanted.data_replicas
        works = labelled(self.correct.work(measured, jets(view, name) + simulated, trials), repr(self.events), name)
        for test in self.tests:
            if test.of_class != name:
                continue
            # The two halves of the response are as many jets as the whole.
            size = simulated + (jets(view, test.sample) if test.sample else 0)
            of_test = self.correct.for_closure().work(measured, size, self.wanted_of_tests.replicas)
            if test.kind == "sample":
                works += labelled(of_test, repr(None), test.sample)
            elif test.kind == "shape":
                works += labelled(of_test, f"shape {self.events} {self.correct.method()!r}", name)
            else:
                works += labelled(of_test, "statistical")
        return works
