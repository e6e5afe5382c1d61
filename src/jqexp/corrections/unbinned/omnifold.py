"""OmniFold as a study's correction."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainValidator, TypeAdapter, model_validator

from jqexp.core.compute import Compute
from jqexp.core.plugins import OneOrMore
from jqexp.core.streams import SIDES, key
from jqexp.core.work import Work
from jqexp.corrections.base import Correction, Solution
from jqexp.corrections.convergence import Convergence, Refolding, varied_iterations
from jqexp.corrections.problem import Problem
from jqexp.corrections.trials import Trial
from jqexp.corrections.unbinned.inputs import Inputs, Tables
from jqexp.corrections.unbinned.learning import MOST_TAUGHT, columns_of, learn
from jqexp.corrections.unbinned.package import DEFAULT_ITERATIONS, PackageMember, solve_with_package
from jqexp.corrections.unbinned.refolding import refolding
from jqexp.corrections.unbinned.solving import LogLinear, Member, solve_nominal, solve_replicas, solve_trials
from jqexp.corrections.unbinned.support import require_support
from jqexp.learning.base import FeatureLearner
from jqexp.learning.particle_classifiers import PFN
from jqexp.learning.table_classifiers import TableNetwork
from jqexp.learning.trees import TableTrees
from jqexp.observables.base import AnyObservable, Observable

# The networks only find features, which the iteration then weights. So they may learn quickly and stop soon.
_SCHEDULE = {"batch_size": 512, "patience": 2}
_PACKAGE_REPLICAS = 10
_OBSERVABLES: TypeAdapter[list[Observable]] = TypeAdapter(OneOrMore[AnyObservable])


def _particles_or_observables(given: Any, info: Any) -> Any:
    return given if given in ("particles", None) else _OBSERVABLES.validate_python(given, context=info.context)


Choice = Annotated[list[Observable] | Literal["particles"] | None, PlainValidator(_particles_or_observables)]


class OmniFold(Correction):
    """OmniFold: unbinned unfolding, which reweights the simulated jets in many observables at once."""

    type: Literal["omnifold"] = "omnifold"
    unbinned: ClassVar[bool] = True
    inputs: Choice = None
    """What is unfolded beside jet pT: a list of observables and bases. Null means seventeen standard observables and
    whatever the study measures, and `particles` adds the constituents themselves to those.
    """
    classifier: Literal["network", "trees"] = "network"
    """What learns the reweighting: a `network` or boosted `trees`. Trees cannot read `particles`."""
    engine: Literal["jqexp", "omnifold"] = "jqexp"
    """`jqexp` is the built-in implementation. `omnifold` runs the omnifold package, which is far slower and takes
    neither trees, particles nor negative weights.
    """
    iterations: Annotated[int, Field(ge=1, le=1000)] | None = None
    """The number of iterations. Null chooses it from how the chi-square of the refolded result against the data levels
    off; with the omnifold package, null is 5.
    """
    warm_start: bool = True
    """Whether jqexp's engine iterates from a smooth fit to the data, and not from the bare simulation."""
    ensemble: Annotated[int, Field(ge=1, le=100)] = 4
    """The number of unfoldings, each trained from its own seed, whose results are averaged."""
    replicas: Annotated[int, Field(ge=4, le=100_000)] | None = None
    """The number of bootstrap replicas for the statistical error. Null means the study's, or ten with the omnifold
    package, where each is a whole run.
    """

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.inputs == "particles" and (self.classifier == "trees" or self.engine == "omnifold"):
            raise ValueError("particles need 'classifier: network' and 'engine: jqexp'")
        if self.engine == "omnifold" and self.classifier == "trees":
            raise ValueError("the omnifold package has no trees")
        return self

    def prepare(self, problem: Problem, context: Compute) -> Any:
        """The ensemble's first member."""
        return self.model_copy(update={"ensemble": 1}).prepare_ensembles([problem], context)[0][0]

    def prepare_ensembles(self, problems: Sequence[Problem], context: Compute) -> list[list[Any]]:
        """All trainings go to the workers together."""
        tabulated = [self.tables(problem, context) for problem in problems]
        checks = [(tables, each.name, each.target.windows) for tables, each in zip(tabulated, problems, strict=True)]
        context.map(require_support, checks, "comparing ranges")
        seeds = [key(context.seed, "omnifold", member) for member in range(self.ensemble)]
        if self.engine == "omnifold":
            return [[PackageMember(tables, seed % 2**31) for seed in seeds] for tables in tabulated]
        calls = [(self._learner(), tables, side, seed) for tables, seed, side in product(tabulated, seeds, SIDES)]
        taught = iter(context.store(learn, calls, "OmniFold's trainings"))
        members = [(tables, [next(taught) for _ in SIDES]) for tables, _ in product(tabulated, seeds)]
        uses = [(part, *by_side) for tables, by_side in members for part in [*tables.data, *tables.simulation]]
        columns = iter(context.store(columns_of, uses, "OmniFold's features"))
        prepared = [
            Member(
                by_side,
                data=[next(columns) for _ in tables.data],
                simulation=[next(columns) for _ in tables.simulation],
                simulated_rows=[part.rows for part in tables.simulation],
            )
            for tables, by_side in members
        ]
        return [prepared[start : start + self.ensemble] for start in range(0, len(prepared), self.ensemble)]

    def solve(self, prepared: Any, trials: Sequence[Trial]) -> Solution:
        if self.engine == "omnifold":
            return solve_with_package(prepared, trials, self.iterations or DEFAULT_ITERATIONS)
        if list(trials) == [Trial()]:
            return solve_nominal(prepared, self.iterations, self.warm_start)
        assert self.iterations, "the driver settles the method on its nominal solution"
        return solve_trials(prepared, trials, self.iterations, self.warm_start)

    def replicate(self, prepared: Any, nominal: Solution, replicas: Sequence[Trial]) -> Solution:
        if self.engine == "omnifold":
            return self.solve(prepared, replicas)
        assert isinstance(nominal, LogLinear)
        assert self.iterations
        return solve_replicas(nominal, replicas, self.iterations, self.warm_start)

    def refolding(self, prepared: Any, nominal: Solution, seed: int) -> Refolding:
        assert isinstance(nominal, LogLinear)
        assert self.iterations
        return refolding(nominal, seed, self.iterations, self.warm_start)

    def tables(self, problem: Problem, context: Compute) -> Tables:
        return self._inputs(problem.target.observables).tables(problem.data, problem.simulation, context)

    def _inputs(self, measured: list[Observable]) -> Inputs:
        if isinstance(self.inputs, list):
            return Inputs.exactly(self.inputs)
        return Inputs.standard(measured, particles=self.inputs == "particles")

    def _learner(self) -> FeatureLearner:
        """The classifier that learns the features. Tables reach it already conditioned."""
        if self.inputs == "particles":
            # The standard observables beside it already hold what pairs of particles would tell.
            return PFN.model_validate(_SCHEDULE | {"pairwise": False})
        if self.classifier == "trees":
            return TableTrees(type="trees")
        return TableNetwork.model_validate({"type": "dnn", "sparsity": 0} | _SCHEDULE)

    def settled(self, convergence: Convergence) -> Self:
        return self.model_copy(update={"iterations": convergence.iterations})

    def variations(self) -> dict[str, list[Correction]]:
        iterations = self.iterations or DEFAULT_ITERATIONS
        counts = varied_iterations(iterations)
        if self.engine == "omnifold":
            # Each of its iterations trains two networks.
            counts = [max(iterations - 2, 1), iterations + 2]
        return {"iterations": [self.model_copy(update={"iterations": count}) for count in counts]}

    def prepares_as(self, other: Correction) -> bool:
        return other.model_copy(update={"iterations": self.iterations}) == self

    def is_regularised(self) -> bool:
        return self.engine == "jqexp"

    def takes_negative_weights(self) -> bool:
        return self.engine == "jqexp"

    def replica_count(self, of_study: int) -> int:
        return self.replicas or (of_study if self.engine == "jqexp" else _PACKAGE_REPLICAS)

    def trials_at_once(self) -> int:
        return 128 if self.engine == "jqexp" else 1

    def for_closure(self) -> Self:
        return self.model_copy(update={"ensemble": 1})

    def looks_at(self, measured: list[Observable]) -> list[Observable]:
        return self._inputs(measured).truth

    def method(self) -> Self:
        return super().method().model_copy(update={"replicas": None})

    def work(self, measured: list[Observable], jets: float, trials: int) -> list[Work]:
        if self.engine == "omnifold":
            runs = self.ensemble + trials
            return [Work("table training", jets, count=2 * runs * (self.iterations or DEFAULT_ITERATIONS))]
        learner = self._learner()
        shared = repr((self._inputs(measured), learner))
        # A training sees one half of the events, and there is one for each step.
        taught = min(jets / 2, 2 * MOST_TAUGHT)
        kind = "particle training" if self.inputs == "particles" else "table training"
        trainings = [Work(kind, taught, 2 * len(SIDES), f"{shared} {member}") for member in range(self.ensemble)]
        return [*trainings, Work("unbinned trial", jets, trials, f"{shared} {self.method()!r}")]
