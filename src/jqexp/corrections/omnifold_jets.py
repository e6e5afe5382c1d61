"""OmniFold as a study's correction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, TypeAdapter, model_validator

from jqexp.core.plugins import OneOrMore
from jqexp.corrections.base import Correction
from jqexp.corrections.ensemble import Task, solve
from jqexp.corrections.inputs import Inputs
from jqexp.corrections.look_alikes import look_alikes_of
from jqexp.corrections.package_engine import DEFAULT_ITERATIONS, solve_with_package
from jqexp.corrections.problem import Measurement, Problem, Unfolded
from jqexp.learning.base import FeatureLearner
from jqexp.learning.compute import Compute
from jqexp.learning.particle_classifiers import PFN
from jqexp.learning.table_classifiers import TableNetwork
from jqexp.learning.trees import TableTrees
from jqexp.observables.base import AnyObservable, Observable
from jqexp.statistics.bootstrap import SplitBootstrap

_BATCH = 512
_CLOSURE_REPLICAS = 40
_PACKAGE_REPLICAS = 10
_OBSERVABLES: TypeAdapter[list[Observable]] = TypeAdapter(OneOrMore[AnyObservable])


def _particles_or_observables(given: Any, info: Any) -> Any:
    return given if given in ("particles", None) else _OBSERVABLES.validate_python(given, context=info.context)


Choice = Annotated[list[Observable] | Literal["particles"] | None, PlainValidator(_particles_or_observables)]


class OmniFold(Correction):
    """Unbinned unfolding of the `inputs`: a list of observables and bases, or `particles`.

    By default they are seventeen standard observables and whatever the study measures. Jet pT is always one.
    With `warm_start`, jqexp's engine iterates from a smooth fit to the data, and not from the bare simulation.
    """

    type: Literal["omnifold"] = "omnifold"
    unbinned: ClassVar[bool] = True
    inputs: Choice = None
    classifier: Literal["network", "trees"] = "network"
    engine: Literal["jqexp", "omnifold"] = "jqexp"
    iterations: Annotated[int, Field(ge=1, le=1000)] | None = None
    warm_start: bool = True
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

    def learning(self, measured: list[Observable]) -> str:
        return repr((self._inputs(measured), self.inputs == "particles", self.classifier, self.engine, self.warm_start))

    def _inputs(self, measured: list[Observable]) -> Inputs:
        return Inputs.exactly(self.inputs) if isinstance(self.inputs, list) else Inputs.standard(measured)

    def for_closure(self) -> Self:
        return self._for("closure", ensemble=1, replicas=min(self.replica_count(), _CLOSURE_REPLICAS))

    def for_variation(self) -> Correction:
        return super().for_variation().model_copy(update={"replicas": 4})

    def _tasks(
        self, problems: Sequence[Problem], measured: list[Observable], bootstrap: SplitBootstrap, context: Compute
    ) -> list[Task]:
        inputs = self._inputs(measured)
        tasks = [
            Task(inputs.levels(problem, context, self.inputs == "particles"), problem.weights(), bootstrap)
            for problem in problems
        ]
        if self._purpose == "variation" or self.engine == "omnifold":
            return tasks
        tasks = [replace(task, variations=each.variations()) for task, each in zip(tasks, problems, strict=True)]
        if self._purpose == "closure":
            return tasks
        alikes = look_alikes_of(problems, inputs.truth, context)
        return [replace(task, look_alikes=each) for task, each in zip(tasks, alikes, strict=True)]

    def unfold(
        self, problems: Sequence[Problem], measurement: Measurement, bootstrap: SplitBootstrap, context: Compute
    ) -> list[Unfolded]:
        bootstrap = replace(bootstrap, replicas=self.replica_count())
        tasks = self._tasks(problems, measurement.observables, bootstrap, context)
        if self.engine == "omnifold":
            solutions = solve_with_package(tasks, self.ensemble, self.iterations, context)
        else:
            classifier = learner(self.classifier, self.inputs == "particles")
            solutions = solve(tasks, classifier, self.ensemble, self.iterations, context, self.warm_start)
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


def learner(classifier: str, particles: bool) -> FeatureLearner:
    """The classifier that learns the features. Tables reach it already conditioned."""
    if particles:
        return PFN(batch_size=_BATCH, patience=2)
    return (
        TableTrees(type="trees")
        if classifier == "trees"
        else TableNetwork(type="dnn", sparsity=0, batch_size=_BATCH, patience=2)
    )
