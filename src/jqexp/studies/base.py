"""What every study does, and what it may ask of the workflow."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol, Self

from pydantic import AfterValidator, Field, PrivateAttr, ValidationError, model_validator

from jqexp.core.arrays import Floats
from jqexp.core.compute import Compute
from jqexp.core.jets import Jets
from jqexp.core.pieces import Pieces
from jqexp.core.plugins import OneOrMore, Plugin, error_at, fields_of, first_error, parts_of, scalars_of
from jqexp.core.windows import Window
from jqexp.core.work import Work
from jqexp.observables.jet_formulas import Definitions, JetCut
from jqexp.readers.expression import Condition, parse
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.views import View, tag_of
from jqexp.results.base import CombinatorialJets, StudyResult
from jqexp.results.style import Presentation
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.studies.class_views import ClassViews, ViewName, as_written, view_of
from jqexp.studies.exposure import Exposure
from jqexp.studies.references import Reference
from jqexp.studies.released import Released

# A systematic's result needs no errors, but a study may divide by them.
_REPLICAS_IN_VARIATION = 20


def _distinct(names: list[str]) -> list[str]:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"'{name}' is listed twice")
    return names


Names = Annotated[OneOrMore[str], AfterValidator(_distinct)]
ViewNames = Annotated[OneOrMore[ViewName], AfterValidator(_distinct)]
JetCounter = Callable[[str, str], float]
"""About how many jets a view will have of a sample."""


@dataclass(frozen=True)
class Need:
    """Jets that a study reads, with the particle `fields` and the event `scalars` that they must have.

    `places` are the keys of the study that name the sample and the view.
    """

    sample: str
    view: str
    fields: set[str] = field(default_factory=set)
    places: tuple[str, str] = ("classes", "views")
    scalars: set[str] = field(default_factory=set)


class Context(Compute, Protocol):
    """A study's access to stored jets and to cached, parallel computing."""

    @property
    def definition(self) -> JetDefinition:
        """The config's top-level `jets`."""

    @property
    def views(self) -> Mapping[str, View]: ...

    def definition_of(self, view: str) -> JetDefinition: ...

    def jets(self, sample: str, view: str, pt: tuple[float, float] | None) -> Jets:
        """The jets with low <= anchor pT < high, or all stored ones, as one whole."""

    def pieces(self, sample: str, *views: str) -> list[Pieces]:
        """For each view, all stored jets as pieces for the workers. Piece n has the same events in every view."""

    def event_weight(self, sample: str, bootstrap: Bootstrap) -> Floats:
        """The summed weight of the selected events, then its replicas."""

    def tag_weight(self, sample: str, view: str, bootstrap: Bootstrap) -> Floats:
        """The same of the events that have this view's tag."""

    def exposure(self, sample: str) -> Exposure: ...

    def is_embedded(self, sample: str) -> bool:
        """Whether it is embedded into real events, which hold jets of their own."""

    def keep(self, folder: str, name: Sequence[str], suffix: str, write: Callable[[Path], None]) -> str:
        """Have `write` make a file of this study in the output folder, and return its path there."""

    def release(self, released: Released) -> dict[str, str]:
        """Have this unfolding in the study's unbinned release, and return the path of each class's jets."""


class Study(Plugin, Presentation):
    """A question about some samples, seen in some views."""

    kind: ClassVar[str] = "study"
    needs_the_same_jets: ClassVar[bool] = False
    classes: Names
    """The samples that are measured or compared. `NAME.even` and `NAME.odd` are random halves of a sample."""
    views: ViewNames
    """The views in which they are seen. An item may be a mapping, which gives each class a view of its own."""
    pt: Window | None = None
    """The jets' pT window in GeV, applied after any correction. By default it holds all stored jets."""
    replicas: Annotated[int, Field(ge=20, le=100_000)] = 500
    """The number of bootstrap replicas behind the statistical errors."""
    intended_species: list[int] = []
    """PDG codes of particles that may be stable in one class and decayed in another. Otherwise that is an error."""
    where: Condition | None = None
    """A condition on the jets and their events. It is applied at every level."""
    define: Definitions = {}
    """Observables with parameters, under names that `where` can use."""
    _nominal: Any = PrivateAttr(None)
    _is_variation: bool = PrivateAttr(False)

    @model_validator(mode="after")
    def _views_name_the_classes(self) -> Self:
        for view in self.views:
            if isinstance(view, ClassViews) and self.needs_the_same_jets:
                raise error_at(("views",), f"a {self.type} study needs the same views for all classes")
            if isinstance(view, ClassViews) and view.by_class.keys() != set(self.classes):
                raise error_at(("views",), f"give one view for each of: {', '.join(self.classes)}")
        return self

    @model_validator(mode="after")
    def _can_cut(self) -> Self:
        if self.where and self.needs_the_same_jets:
            raise error_at(
                ("where",), f"a cut would leave each view other jets; a {self.type} study needs the same ones"
            )
        if any(each.results is None for each in parts_of(self.define, Reference)):
            raise error_at(("define",), "a cut can use a designed observable only from an earlier run's 'results'")
        try:
            self.cut()
        except ValidationError as failure:
            raise error_at(("where",), first_error(failure)) from None
        return self

    def cut(self) -> JetCut | None:
        return JetCut(where=self.where, define=self.define) if self.where else None

    def selection(self, views: Mapping[str, View]) -> list[str]:
        """In words: the tags of its views, and its cut."""
        tags = [tag_of(view, views) for view in self.reported_views() if view in views]
        lines = list(dict.fromkeys(tag.caption() for tag in tags if tag))
        if self.where:
            defined = [f"{name} is {observable.title()}" for name, observable in self.define.items()]
            lines.append("; ".join([f"Where {parse(self.where).text}", *defined]))
        return lines

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"views": [as_written(view) for view in self.views]}

    def pt_range(self) -> tuple[float, float] | None:
        """From the start of the first pT window to the end of the last."""
        return (self.pt[0], self.pt[-1]) if self.pt else None

    def particle_fields(self) -> set[str]:
        return fields_of([self.cut(), *(value for _, value in self)])

    def event_scalars(self) -> set[str]:
        return scalars_of([self.cut(), *(value for _, value in self)])

    def need(self, sample: str, view: str, places: tuple[str, str] = ("classes", "views")) -> Need:
        """Of jets that its observables and its cut are computed for."""
        return Need(sample, view, self.particle_fields(), places, self.event_scalars())

    def derived_views(self, views: Mapping[str, View]) -> dict[str, View]:
        """Further views that the study makes from those of the config."""
        return {}

    def needs(self) -> list[Need]:
        return [self.need(name, view_of(view, name)) for view in self.views for name in self.classes]

    def mixed_needs(self, is_embedded: Callable[[str], bool], views: Mapping[str, View]) -> list[Need]:
        """The jets of mixed events that it reads. Their views are those of its `needs`, with `MIXED` added."""
        return []

    def combinatorial_jets(self, context: Context) -> list[CombinatorialJets]:
        """Return their share in each measured class that it compares with an embedded one."""
        return []

    def in_config(self, views: Mapping[str, View]) -> Self:
        """Return the study as it is in a config that has these views."""
        return self

    def is_null_test(self) -> bool:
        return False

    def needs_exposure(self) -> bool:
        """Whether it asks its context for the classes' `exposure`."""
        return False

    def counts_events(self) -> bool:
        """Whether it may ask its context for the classes' `event_weight`."""
        return False

    def reported_views(self) -> list[str]:
        """Those whose jet definition the result is stated for."""
        return list(dict.fromkeys(view_of(view, name) for view in self.views for name in self.classes))

    def work(self, jets: JetCounter) -> list[Work]:
        """For `jqexp check`: what the study will ask of the workers."""
        return []

    def check_views(self, views: Mapping[str, View]) -> None:
        """Raise `InputError` if it cannot use its views as the config defines them."""

    def check_files(self) -> None:
        """Raise `InputError` if a file that it names cannot be used. Called before any jet is made."""

    def check(self, context: Context) -> None:
        """Raise `InputError` for what the jets show to be impossible. Called before any study runs."""

    @abstractmethod
    def run(self, context: Context) -> StudyResult: ...

    def judge(self, result: Any) -> StudyResult:
        """The result with the verdicts that need all its errors. Called last, once the systematics are in."""
        return result

    def compared(self, result: Any, studies: Mapping[str, StudyResult]) -> StudyResult:
        """The judged result, with whatever it takes from those of the run's other `studies`."""
        return result

    def for_variation(self, nominal: StudyResult | None = None) -> Self:
        """For a systematic: central values alone, with the choices that the `nominal` result made."""
        copy = self.model_copy(update={"replicas": _REPLICAS_IN_VARIATION})
        copy._nominal = nominal
        copy._is_variation = True
        return copy

    def bootstrap(self, context: Context) -> Bootstrap:
        return Bootstrap(context.seed, self.replicas)
