"""What every correction does: it prepares a problem, and solves it for a batch of trials."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from jqexp.core.arrays import Floats
from jqexp.core.compute import Compute
from jqexp.core.plugins import Plugin
from jqexp.core.windows import Window
from jqexp.core.work import Work
from jqexp.corrections.convergence import Convergence, Refolding
from jqexp.corrections.problem import Problem
from jqexp.corrections.trials import Trial
from jqexp.observables.base import Observable


@dataclass(frozen=True)
class UnfoldedEntries:
    """A spectrum of many entries for a jet, as trials x (pT windows times slices) x bins.

    `true` is the same of the truth that a trial knows, as a look-alike does, and is 0 in the others.
    """

    found: Floats
    true: Floats


@dataclass(frozen=True)
class Solution(ABC):
    """Every method ends here. In each trial, a truth jet's unfolded weight is its prior times its factor.

    A solution is small: it holds a rule for the factors, not one for each jet. An iterative method that chose its
    number of iterations says so in `convergence`.
    """

    convergence: Convergence | None

    @abstractmethod
    def factors(self, piece: int) -> Floats:
        """Trials x the rows of this piece of the simulation."""

    def entries(self) -> UnfoldedEntries | None:
        """If the method has unfolded the target's `entries` themselves, and not only weighted their jets."""
        return None


class Correction(Plugin):
    """Takes a study's result from detector level back to truth level."""

    kind: ClassVar[str] = "correction"
    unbinned: ClassVar[bool] = False
    unfolds_entries: ClassVar[bool] = False
    to: str
    """The view that the result is corrected to, usually one from the truth."""
    response: str | dict[str, str]
    """The simulated sample that has both levels, or a mapping that gives each class its own."""
    detector_pt: Window | dict[str, Window] | None = None
    """The range in GeV of the measured jets that are used, or one for each class. By default all are, but with an
    embedded response only those above four widths of the background's fluctuations."""
    closure: bool = True
    """Whether the closure, refolding and background tests are run."""
    closure_samples: list[str] | dict[str, list[str]] = []
    """Independent simulations, unfolded as if they were the first class's data. A mapping gives them for each class."""
    tolerance: Annotated[float, Field(ge=0, le=1)] = 0.05
    """A closure test fails if it is significant and puts more than this share of the jets in the wrong bin."""
    export: bool = False
    """Whether the unfolded jets are written, with all their weights, as an unbinned release."""

    @abstractmethod
    def prepare(self, problem: Problem, context: Compute) -> Any:
        """All that does not depend on the trial. It holds handles, not jets: `context` does the work on those."""

    @abstractmethod
    def solve(self, prepared: Any, trials: Sequence[Trial]) -> Solution:
        """On a worker, for each of these trials."""

    # The rest has defaults that suit most methods.

    def prepare_ensembles(self, problems: Sequence[Problem], context: Compute) -> list[list[Any]]:
        """For each problem, a preparation for each member of an ensemble. The result is the members' mean."""
        return [[self.prepare(problem, context)] for problem in problems]

    def replicate(self, prepared: Any, nominal: Solution, replicas: Sequence[Trial]) -> Solution:
        """`solve` for bootstrap replicas. They lie close to the `nominal` solution, which a method may make use of."""
        return self.solve(prepared, replicas)

    def settled(self, convergence: Convergence) -> Self:
        """The method with the choice that its nominal solution made, for all further trials."""
        return self

    def variations(self) -> dict[str, list["Correction"]]:
        """Other settings of a `settled` method, by name. Their distance from the result is an error."""
        return {}

    def prepares_as(self, other: "Correction") -> bool:
        """Whether one of its `variations` can use its own preparation."""
        return False

    def is_regularised(self) -> bool:
        """Whether the prior, the pT range and the unresolved directions are to be varied."""
        return True

    def takes_negative_weights(self) -> bool:
        """Combinatorial jets are subtracted as measured jets of negative weight, if it does."""
        return True

    def for_tilts(self) -> "Correction | None":
        """The method whose bias on tilted truths is this one's `unseen` error. It must heed `Trial.folded`."""
        return self if self.is_regularised() else None

    def refolding(self, prepared: Any, nominal: Solution, seed: int) -> Refolding:
        """By default the last chi-square of `nominal.convergence`, which is taken to follow its ndf."""
        convergence = nominal.convergence
        assert convergence
        return Refolding(convergence.last_chi2, mean=convergence.ndf, variance=2 * convergence.ndf)

    def replica_count(self, of_study: int) -> int:
        return of_study

    def trials_at_once(self) -> int:
        """The most in one call of `solve`: enough to share the reading of the rows, and few enough for memory."""
        return 64

    def for_closure(self) -> Self:
        """The same method, at the precision that a closure test needs."""
        return self

    def looks_at(self, measured: list[Observable]) -> list[Observable]:
        """The observables that decide the solution, when a study measures these."""
        return measured

    def work(self, measured: list[Observable], jets: float, trials: int) -> list[Work]:
        """For `jqexp check`: the cost of one problem with this many jets, measured and simulated together."""
        return [Work("binned trial", jets, count=trials)]

    def response_of(self, name: str) -> str:
        return self.response if isinstance(self.response, str) else self.response[name]

    def detector_pt_of(self, name: str) -> tuple[float, float] | None:
        return self.detector_pt.get(name) if isinstance(self.detector_pt, dict) else self.detector_pt

    def closure_samples_of(self, name: str, classes: list[str]) -> list[str]:
        listed = self.closure_samples
        by_class = listed if isinstance(listed, dict) else {classes[0]: listed}
        return by_class.get(name, []) if self.closure else []

    def method(self) -> Self:
        """Without the keys that only the driver reads, so that studies that differ in those share solutions."""
        blank = {"to": "", "response": "", "closure": True, "closure_samples": [], "tolerance": 0.0, "export": False}
        return self.model_copy(update=blank | {"detector_pt": None})
