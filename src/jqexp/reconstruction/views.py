"""Views: named recipes from events to jets."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from jqexp.core.errors import InputError
from jqexp.core.events import Events
from jqexp.core.particles import Particles
from jqexp.core.plugins import Model, chosen_from, error_at
from jqexp.reconstruction.area import AreaMedian, LearnedCorrection
from jqexp.reconstruction.base import JetSubtractor, Subtractor
from jqexp.reconstruction.clustering import JetChanges, JetDefinition, SmallJets
from jqexp.reconstruction.tags import LeadingJet, Tag

# Beyond this radius, a cone turned by 90 degrees overlaps the jet.
WIDEST_TURNED = 0.785


class Cone(Model):
    """All particles within the jet radius of each jet of the view `around`, after a `turn` in degrees of phi.

    They are centred on the `axis`: the `jet`'s own, or its `winner_take_all` one.
    """

    around: str
    turn: float = 0.0
    axis: Literal["jet", "winner_take_all"] = "jet"


class View(Model):
    """Which particles, after which subtraction, clustered or taken in a cone.

    `charged` drops neutral particles first, and so makes charged jets. `min_constituent_pt` (GeV) acts last:
    the jets keep their pT and axes, so the same jets are selected whatever the threshold.
    A jet's hardest constituent must lie between `leading_track` and `max_track` (GeV), whether or not it
    is background: data cannot tell, so embedded events must not either.
    `jets` changes the top-level jet definition for this view. A cone has its anchor's, and can change the radius.
    With `mixed`, the jets are those of mixed events, and so all combinatorial.

    `from_jets` first clusters the particles into small jets, which become the constituents. With a `tag`, the view
    holds the jets that recoil against it. `background_from` says where the background's entries in a spectrum
    of constituents or of pairs are measured, to be subtracted.
    """

    source: Literal["truth", "detector"] = Field(alias="from")
    subtract: Annotated[Subtractor, chosen_from("subtractor")] | None = None
    cone: Cone | None = None
    charged: bool = False
    leading_track: NonNegativeFloat = 0.0
    max_track: PositiveFloat | None = None
    min_constituent_pt: NonNegativeFloat = 0.0
    jets: JetChanges = JetChanges()
    mixed: bool = False
    from_jets: SmallJets | None = None
    tag: Annotated[Tag, chosen_from("tag")] | None = None
    background_from: Literal["turned_cones", "mixed_events"] | None = None

    @model_validator(mode="after")
    def _a_cone_selects_no_jets(self) -> Self:
        if self.cone and (self.jets.max_eta or self.jets.min_pt):
            raise error_at(("jets",), f"a cone takes the jets of '{self.cone.around}'; set max_eta and min_pt there")
        return self

    @model_validator(mode="after")
    def _mixes_the_detector_level(self) -> Self:
        if self.mixed and self.source == "truth":
            raise error_at(("mixed",), "only the detector level can be mixed")
        return self

    @model_validator(mode="after")
    def _can_be_tagged(self) -> Self:
        if self.tag is None:
            return self
        if self.cone:
            raise error_at(("tag",), f"a cone has the tag of '{self.cone.around}'; set it there")
        if self.mixed:
            raise error_at(("tag",), "mixed events have no tag")
        if isinstance(self.subtract, LearnedCorrection) and (isinstance(self.tag, LeadingJet) or self.tag.only_hardest):
            raise error_at(("tag",), "a learned correction comes too late to say which jet is the hardest")
        try:
            self.tag.scalars_at(self.source)
        except InputError as problem:
            raise error_at(("tag",), str(problem)) from None
        return self

    @model_validator(mode="after")
    def _suits_its_subtractor(self) -> Self:
        if self.from_jets and isinstance(self.subtract, JetSubtractor):
            raise error_at(("from_jets",), "small jets need a subtractor of whole events, such as 'constituent'")
        changes_each_jet = isinstance(self.subtract, JetSubtractor) and not isinstance(self.subtract, AreaMedian)
        if self.background_from and changes_each_jet:
            raise error_at(("background_from",), "this subtractor leaves less in a jet than in the cones beside it")
        if self.background_from == "mixed_events" and self.source == "truth":
            raise error_at(("background_from",), "only the detector level has mixed events")
        return self

    def particle_fields(self) -> set[str]:
        of_tag = self.tag.particle_fields() if self.tag else set()
        return ({"charge"} if self.charged else set()) | of_tag

    def particles(self, events: Events) -> Particles:
        """Before any subtraction."""
        return self.taken_from(getattr(events, self.source))

    def taken_from(self, particles: Particles) -> Particles:
        return particles.select(particles.charge != 0) if self.charged else particles

    def as_stored(self) -> "View":
        """Without the threshold, which is applied on reading, so that all thresholds share their jets."""
        return self.model_copy(update={"min_constituent_pt": 0.0})


MIXED = " (mixed)"
"""Added to a view's name, it names the same view of mixed events. An unfolding that needs one adds it to the config."""


def lineage(name: str, views: Mapping[str, View]) -> list[str]:
    """A view, then its anchor, then that one's anchor, up to the view that is clustered."""
    cone = views[name].cone
    return [name, *(lineage(cone.around, views) if cone else [])]


def definition_of(name: str, views: Mapping[str, View], top_level: JetDefinition) -> JetDefinition:
    definition = top_level
    for each in reversed(lineage(name, views)):
        definition = views[each].jets.applied_to(definition)
    return definition


def tag_of(name: str, views: Mapping[str, View]) -> Tag | None:
    """A cone has its anchor's."""
    return views[lineage(name, views)[-1]].tag
