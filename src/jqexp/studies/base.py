"""What every study does, and what it may ask of the workflow."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, ClassVar, Protocol, Self

from pydantic import AfterValidator, Field

from jqexp.core.jets import Jets
from jqexp.core.plugins import OneOrMore, Plugin, fields_of
from jqexp.learning.compute import Compute
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.views import View
from jqexp.results.base import StudyResult
from jqexp.statistics.bootstrap import Bootstrap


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


class Context(Compute, Protocol):
    """A study's access to stored jets and to cached, parallel computing."""

    @property
    def definition(self) -> JetDefinition: ...

    @property
    def views(self) -> Mapping[str, View]: ...

    def jets(self, sample: str, view: str, pt: tuple[float, float] | None) -> Jets:
        """The jets with low <= anchor pT < high, or all stored ones."""

    def keep(self, folder: str, name: Sequence[str], suffix: str, write: Callable[[Path], None]) -> str:
        """Have `write` make a file of this study in the output folder, and return its path there."""


class Study(Plugin):
    """A question about `classes` (samples) in `views`, for jets in the `pt` window (GeV).

    `intended_species` are the PDG codes that may be stable in one class and decayed in another.
    """

    kind: ClassVar[str] = "study"
    classes: Names
    views: Names
    pt: Window | None = None
    replicas: Annotated[int, Field(ge=20, le=100_000)] = 500
    intended_species: list[int] = []

    def particle_fields(self) -> set[str]:
        return fields_of([value for _, value in self])

    def derived_views(self, views: Mapping[str, View]) -> dict[str, View]:
        """Further views that the study makes from those of the config."""
        return {}

    def needs(self) -> list[Need]:
        return [Need(sample, view, self.particle_fields()) for view in self.views for sample in self.classes]

    def trainings(self) -> int:
        """How many models the study trains for itself."""
        return 0

    def shared_trainings(self) -> dict[str, int]:
        """How many more it needs, under keys that are equal for studies that share them."""
        return {}

    def check(self, context: Context) -> None:
        """Raise `InputError` for what the jets show to be impossible. Called before any study runs."""

    @abstractmethod
    def run(self, context: Context) -> StudyResult: ...

    def for_variation(self) -> Self:
        """The same central values, without the work that only their errors and checks need."""
        return self.model_copy(update={"replicas": 20})

    def bootstrap(self, context: Context) -> Bootstrap:
        return Bootstrap(context.seed, self.replicas)
