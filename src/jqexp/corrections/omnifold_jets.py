"""OmniFold as a study's correction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, TypeAdapter, model_validator

from jqexp.core.arrays import Ids, Ints
from jqexp.core.jets import Jets
from jqexp.core.plugins import OneOrMore, make_plugin
from jqexp.corrections.base import Correction
from jqexp.corrections.ensemble import Task, solve
from jqexp.corrections.features import Level, Levels
from jqexp.corrections.package_engine import DEFAULT_ITERATIONS, solve_with_package
from jqexp.corrections.problem import Measurement, Problem, Unfolded
from jqexp.learning.base import FeatureLearner
from jqexp.learning.compute import Compute, tabulate
from jqexp.learning.particle_classifiers import PFN
from jqexp.learning.table_classifiers import TableNetwork
from jqexp.learning.trees import TableTrees
from jqexp.observables.base import AnyObservable, Basis, Observable, conditioned
from jqexp.observables.shapes import JetPt
from jqexp.statistics.bootstrap import SplitBootstrap

DEFAULT_INPUTS: list[Observable] = [
    make_plugin(settings, "observable")
    for settings in (
        *("pt", "girth", "thrust", "multiplicity", "mass", "ptd", "leading_particle", "leading_subjet"),
        *("zg", "theta_g", "groomed_mass", "n_sd"),
        *({"type": "tau", "n": n} for n in (2, 3, 5)),
        *({"type": "angularity", "alpha": alpha, "kappa": kappa} for alpha, kappa in ((0.5, 1), (1, 2), (2, 2))),
    )
]
_BATCH = 512
_CLOSURE_REPLICAS = 40
_PACKAGE_REPLICAS = 10
_OBSERVABLES: TypeAdapter[list[Observable]] = TypeAdapter(OneOrMore[AnyObservable])


def _particles_or_observables(given: Any, info: Any) -> Any:
    return given if given in ("particles", None) else _OBSERVABLES.validate_python(given, context=info.context)


Inputs = Annotated[list[Observable] | Literal["particles"] | None, PlainValidator(_particles_or_observables)]


class OmniFold(Correction):
    """Unbinned unfolding of the `inputs`: a list of observables and bases, or `particles`.

    By default they are eighteen standard observables and whatever the study measures. Jet pT is always one.
    """

    type: Literal["omnifold"] = "omnifold"
    unbinned: ClassVar[bool] = True
    inputs: Inputs = None
    classifier: Literal["network", "trees"] = "network"
    engine: Literal["jqexp", "omnifold"] = "jqexp"
    iterations: Annotated[int, Field(ge=1, le=1000)] | None = None
    ensemble: Annotated[int, Field(ge=1, le=100)] = 4
    replicas: Annotated[int, Field(ge=4, le=10_000, multiple_of=2)] | None = None

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.inputs == "particles" and (self.classifier == "trees" or self.engine == "omnifold"):
            raise ValueError("particles need 'classifier: network' and 'engine: jqexp'")
        if self.engine == "omnifold" and self.classifier == "trees":
            raise ValueError("the omnifold package has no trees")
        if isinstance(self.response, dict) and len(set(self.response.values())) > 1:
            raise ValueError(
                "OmniFold needs one response for all classes: with two, what the detector cannot see "
                "stays at their difference and looks measured"
            )
        return self

    def replica_count(self) -> int:
        return self.replicas or (100 if self.engine == "jqexp" else _PACKAGE_REPLICAS)

    def trainings(self) -> int:
        if self.engine == "jqexp":
            return 4 * self.ensemble
        iterations = self.iterations or DEFAULT_ITERATIONS
        return 2 * (self.ensemble * (iterations + 2) + self.replica_count() * iterations)

    def for_closure(self) -> Self:
        return self.model_copy(update={"ensemble": 1, "replicas": min(self.replica_count(), _CLOSURE_REPLICAS)})

    def for_variation(self) -> Correction:
        return super().for_variation().model_copy(update={"replicas": 4})

    def observables(self, measured: Sequence[Observable]) -> list[Observable]:
        if isinstance(self.inputs, list):
            return [JetPt(), *(each for each in self.inputs if each != JetPt())]
        # Only the first columns get hinges, so single observables go before bases.
        added = [each for each in measured if each not in DEFAULT_INPUTS]
        return sorted([*added, *DEFAULT_INPUTS], key=lambda each: isinstance(each, Basis))

    def unfold(
        self, problems: Sequence[Problem], measurement: Measurement, bootstrap: SplitBootstrap, context: Compute
    ) -> list[Unfolded]:
        observables, bootstrap = (
            self.observables(measurement.observables),
            replace(bootstrap, replicas=self.replica_count()),
        )
        tasks = [
            Task(self._levels(problem, observables, context), problem.weights(), bootstrap, problem.variations())
            for problem in problems
        ]
        if self.engine == "omnifold":
            solutions = solve_with_package(tasks, self.ensemble, self.iterations, context)
        else:
            solutions = solve(
                tasks, learner(self.classifier, self.inputs == "particles"), self.ensemble, self.iterations, context
            )
        return [
            Unfolded(
                simulation.truth,
                np.arange(len(simulation.truth)),
                simulation.of_truth(solution.factors),
                bootstrap,
                solution.convergence,
                {name: list(map(simulation.of_truth, each)) for name, each in solution.variations.items()},
                list(map(simulation.of_truth, solution.seeds)),
            )
            for simulation, solution in zip((problem.simulation for problem in problems), solutions, strict=True)
        ]

    def _levels(self, problem: Problem, observables: list[Observable], context: Compute) -> Levels:
        def level(jets: Jets, index: Ints, groups: Ids) -> Level:
            rows = np.maximum(index, 0)
            table = conditioned(observables, tabulate(context, observables, jets)).astype(np.float32)[rows]
            return Level(table, jets.take(rows) if self.inputs == "particles" else table, groups)

        data, simulation = problem.data, problem.simulation
        return Levels(
            level(data, np.arange(len(data)), data.group),
            level(simulation.detector, simulation.seen, simulation.groups),
            level(simulation.truth, simulation.true, simulation.groups),
        )


def learner(classifier: str, particles: bool) -> FeatureLearner:
    """The classifier that learns the features. Tables reach it already conditioned."""
    if particles:
        return PFN(batch_size=_BATCH, patience=2)
    return (
        TableTrees(type="trees")
        if classifier == "trees"
        else TableNetwork(type="dnn", sparsity=0, batch_size=_BATCH, patience=2)
    )
