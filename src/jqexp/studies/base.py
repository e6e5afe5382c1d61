"""What every study does, and what it may ask of the workflow."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Protocol, TypeVar

from pydantic import AfterValidator, Field

from jqexp.core.jets import Jets
from jqexp.core.plugins import OneOrMore, Plugin
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.results.base import StudyResult
from jqexp.statistics.bootstrap import Bootstrap

Value = TypeVar("Value")


def _ordered(window: tuple[float, float]) -> tuple[float, float]:
    if window[0] >= window[1]:
        raise ValueError("give the window as [low, high], with low below high")
    return window


def _distinct(names: list[str]) -> list[str]:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"'{name}' is listed twice")
    return names


Window = Annotated[tuple[float, float], AfterValidator(_ordered)]
Names = Annotated[OneOrMore[str], AfterValidator(_distinct)]


@dataclass(frozen=True)
class Need:
    """Jets that a study reads. `places` are the keys of the study that name the sample and the view."""

    sample: str
    view: str
    fields: set[str] = field(default_factory=set)
    places: tuple[str, str] = ("classes", "views")


class Context(Protocol):
    """A study's access to stored jets and to cached, parallel computing."""

    @property
    def seed(self) -> int: ...

    @property
    def definition(self) -> JetDefinition: ...

    def jets(self, sample: str, view: str, pt: tuple[float, float] | None) -> Jets:
        """The jets with low <= anchor pT < high, or all stored ones."""

    def share(self, value: Any) -> Any:
        """A stand-in for a large argument of `map`, so that it is stored once for all calls."""

    def map(self, function: Callable[..., Value], calls: Sequence[tuple[Any, ...]], title: str) -> list[Value]:
        """`function(*call)` for each call, from the cache or from a worker."""


class Study(Plugin):
    """A question about `classes` (samples) in `views`, for jets in the `pt` window (GeV)."""

    kind: ClassVar[str] = "study"
    classes: Names
    views: Names
    pt: Window | None = None
    replicas: Annotated[int, Field(ge=20, le=100_000)] = 500

    def needs(self) -> list[Need]:
        return [Need(sample, view, self.particle_fields()) for view in self.views for sample in self.classes]

    def trainings(self) -> int:
        """How many models the study trains."""
        return 0

    def check(self, context: Context) -> None:
        """Raise `InputError` for what the jets show to be impossible. Called before any study runs."""

    @abstractmethod
    def run(self, context: Context) -> StudyResult: ...

    def bootstrap(self, context: Context) -> Bootstrap:
        return Bootstrap(context.seed, self.replicas)
