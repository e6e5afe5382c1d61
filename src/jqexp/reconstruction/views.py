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
    """In place of clustering: all particles within the jet radius of each jet of another view, the anchor."""

    around: str
    """The name of the anchor view. There is one cone for each of its jets, and studies select it by that jet's pT."""
    turn: float = 0.0
    """The angle in degrees by which the cone is turned away from the jet in azimuth. At 90 it samples
    the background.
    """
    axis: Literal["jet", "winner_take_all"] = "jet"
    """Which axis of the anchor jet is the cone's centre: the `jet`'s own, or its `winner_take_all` one."""


class View(Model):
    """A recipe from events to jets: which particles, after which subtraction, clustered or taken in a cone."""

    source: Literal["truth", "detector"] = Field(alias="from")
    """The level whose particles are used: `truth`, or `detector`, which has been through the sample's steps."""
    subtract: Annotated[Subtractor, chosen_from("subtractor")] | None = None
    """The subtractor that removes the underlying event. Null subtracts nothing."""
    cone: Cone | None = None
    """Takes the particles in cones around another view's jets. With null, the view clusters its own jets."""
    charged: bool = False
    """Whether to drop the neutral particles first, and so make charged jets."""
    leading_track: NonNegativeFloat = 0.0
    """A jet's hardest constituent must have at least this pT in GeV. It counts whether or not it is background: data
    cannot tell, so embedded events must not either.
    """
    max_track: PositiveFloat | None = None
    """Jets whose hardest constituent is above this pT in GeV are dropped, background or not. Null sets no limit."""
    min_constituent_pt: NonNegativeFloat = 0.0
    """Only constituents above this pT in GeV are kept. It acts last: the jets keep their pT and axes, so the same jets
    are selected whatever the threshold.
    """
    jets: JetChanges = JetChanges()
    """Changes to the top-level jet definition for this view. A cone has its anchor's, and can change
    only the radius.
    """
    mixed: bool = False
    """Whether the jets are found in mixed events, and so are all combinatorial: whole tracks of other events of the
    sample, with the multiplicity and the flow of a real event. Only at detector level.
    """
    from_jets: SmallJets | None = None
    """First clusters the subtracted particles into small jets, which become the constituents. With null, the
    constituents are particles.
    """
    tag: Annotated[Tag, chosen_from("tag")] | None = None
    """A trigger object: the view then holds only the jets that recoil against it. Null gives inclusive jets."""
    background_from: Literal["turned_cones", "mixed_events"] | None = None
    """Where the background's entries in a spectrum of constituents or of pairs are measured, to be subtracted: in
    `turned_cones` at 90 degrees from the jet, or in the `mixed_events` of a `mix` step. Null subtracts none.
    """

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
"""Added to a view's name, it names the same view of mixed events. A study that needs one adds it to the config."""


def lineage(name: str, views: Mapping[str, View]) -> list[str]:
    """A view, then its anchor, then that one's anchor, up to the view that is clustered."""
    cone = views[name].cone
    return [name, *(lineage(cone.around, views) if cone else [])]


def definition_of(name: str, views: Mapping[str, View], top_level: JetDefinition) -> JetDefinition:
    definition = top_level
    for each in reversed(lineage(name, views)):
        definition = views[each].jets.applied_to(definition)
    return definition


def uses_detector(name: str, views: Mapping[str, View]) -> bool:
    """Return whether a view or any of its anchors is from the detector level."""
    return any(views[each].source == "detector" for each in lineage(name, views))


def is_found_in_detector(name: str, views: Mapping[str, View]) -> bool:
    """Return whether a view's jets, or its cones' anchors, are clustered at the detector level of real events."""
    return views[lineage(name, views)[-1]].source == "detector" and not views[name].mixed


def tag_of(name: str, views: Mapping[str, View]) -> Tag | None:
    """A cone has its anchor's."""
    return views[lineage(name, views)[-1]].tag
