"""What every correction does."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr

from jqexp.core.plugins import Plugin
from jqexp.corrections.problem import Measurement, Problem, Unfolded
from jqexp.learning.compute import Compute
from jqexp.observables.base import Observable
from jqexp.statistics.bootstrap import SplitBootstrap

Purpose = Literal["result", "closure", "variation"]


class Correction(Plugin):
    """Corrects to the view `to`, with the simulated sample `response`, or with one for each class.

    `closure_samples` are independent simulations, unfolded as if they were the first class's data; a mapping
    gives them for each class. A closure test fails if it is significant and misplaces more than `tolerance`
    of the jets. `export` writes the unfolded jets and their weights.
    """

    kind: ClassVar[str] = "correction"
    unbinned: ClassVar[bool] = False
    to: str
    response: str | dict[str, str]
    closure: bool = True
    closure_samples: list[str] | dict[str, list[str]] = []
    tolerance: Annotated[float, Field(ge=0, le=1)] = 0.05
    export: bool = False
    # A closure test needs fewer of the errors than a result does, and a variation none.
    _purpose: Purpose = PrivateAttr("result")

    @abstractmethod
    def unfold(
        self, problems: Sequence[Problem], measurement: Measurement, bootstrap: SplitBootstrap, context: Compute
    ) -> list[Unfolded]:
        """Solve independent problems."""

    def trainings(self) -> int:
        """How many models one problem trains."""
        return 0

    def learning(self, measured: list[Observable]) -> str:
        """Text that is equal for corrections that train the same models on the same problem."""
        return repr(self)

    def for_closure(self) -> "Correction":
        """The same method, at the precision that a closure test needs."""
        return self._for("closure")

    def for_variation(self) -> "Correction":
        """The same central values, without the work that only their errors need."""
        return self._for("variation", closure=False, export=False)

    def _for(self, purpose: Purpose, **update: object) -> Self:
        copy = self.model_copy(update=update)
        copy._purpose = purpose
        return copy

    def response_of(self, name: str) -> str:
        return self.response if isinstance(self.response, str) else self.response[name]

    def closure_samples_of(self, name: str, classes: list[str]) -> list[str]:
        listed = self.closure_samples
        by_class = listed if isinstance(listed, dict) else {classes[0]: listed}
        return by_class.get(name, []) if self.closure else []
