"""Views: named recipes from events to jets."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from jqexp.core.arrays import Floats, Ints, Mask, ratio, wrap
from jqexp.core.errors import InputError
from jqexp.core.events import Events
from jqexp.core.jets import Jets, Momenta
from jqexp.core.particles import Particles
from jqexp.core.plugins import Model, chosen_from, error_at
from jqexp.core.streams import key, mix
from jqexp.reconstruction.acceptance import Background
from jqexp.reconstruction.base import Catchment, JetSubtractor, Subtractor
from jqexp.reconstruction.clustering import JetChanges, JetDefinition, cluster, cluster_with_ghosts, cones
from jqexp.reconstruction.jet_energy import JetEnergy
from jqexp.reconstruction.mixing import mixed, rows_to_mix

# Of each batch, the background of this many particles must reach this share of the subtractor's max_eta.
_CHECKED_PARTICLES = 5000
_LEAST_COVERAGE = 0.8


class Cone(Model):
    """All particles within the jet radius of each jet of the view `around`, after a `turn` in degrees of phi."""

    around: str
    turn: float = 0.0


class View(Model):
    """Which particles, after which subtraction, clustered or taken in a cone.

    `charged` drops neutral particles first, and so makes charged jets. `min_constituent_pt` (GeV) acts last:
    the jets keep their pT and axes, so the same jets are selected whatever the threshold.
    A jet's hardest constituent must lie between `leading_track` and `max_track` (GeV), whether or not it
    is background: data cannot tell, so embedded events must not either.
    `jets` changes the top-level jet definition for this view. A cone has its anchor's, and can change the radius.
    With `mixed`, the jets are those of mixed events, and so all combinatorial.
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

    def particle_fields(self) -> set[str]:
        return {"charge"} if self.charged else set()

    def particles(self, events: Events) -> Particles:
        """Before any subtraction."""
        particles: Particles = getattr(events, self.source)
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


@dataclass(frozen=True)
class Found:
    """A view's jets, the row of each one's event, and the number of jets after each cut."""

    jets: Jets
    event: Ints
    cutflow: Counter[str]

    def cut(self, passing: Mask, name: str) -> "Found":
        return Found(
            self.jets.select(passing), self.event[passing], Counter({**self.cutflow, name: int(passing.sum())})
        )


@dataclass(frozen=True)
class _Prepared:
    """Events ready for jet finding, their background density, and its ghosts for a jet-by-jet subtractor."""

    particles: Particles
    rho: Floats
    ghosts: Particles | None = None


@dataclass
class JetFinder:
    """Makes views of one batch of events. Views share their anchors and their subtracted events."""

    events: Events
    views: Mapping[str, View]
    definition: JetDefinition
    energy: JetEnergy | None = None
    is_mixed: bool = False
    _found: dict[str, Found] = field(default_factory=dict)
    _prepared: dict[str, _Prepared] = field(default_factory=dict)

    def __call__(self, name: str) -> Found:
        if self.views[name].mixed and not self.is_mixed:
            return self._in_mixed_events(name)
        if name not in self._found:
            view = self.views[name]
            prepared = self._prepare(name)
            definition = definition_of(name, self.views, self.definition)
            if view.cone:
                found = self._cones(view, prepared, view.cone, definition.radius)
            else:
                found = self._clustered(view, prepared, definition)
            scalars = {each: values[found.event] for each, values in self.events.scalars.items()}
            found = replace(found, jets=replace(found.jets, rho=prepared.rho[found.event], scalars=scalars))
            if view.source == "detector" and self.events.triggered is not None:
                found = found.cut(self.events.triggered[found.event], "jets in triggered events")
            if view.leading_track or view.max_track:
                hardest = found.jets.particles.max(found.jets.particles.pt)
                passing = (hardest >= view.leading_track) & (hardest <= (view.max_track or np.inf))
                found = found.cut(passing, "jets passing the track cuts")
            self._found[name] = found
        return self._found[name]

    @cached_property
    def _of_mixed_events(self) -> "JetFinder":
        events = mixed(self.events.take(rows_to_mix(self.events)))
        return JetFinder(events, self.views, self.definition, self.energy, is_mixed=True)

    def _in_mixed_events(self, name: str) -> Found:
        found = self._of_mixed_events(name)
        # Not the ids of the same events' real jets.
        jets = replace(found.jets, id=mix(found.jets.id, key("mixed")))
        return Found(jets, rows_to_mix(self.events)[found.event], found.cutflow)

    def _prepare(self, name: str) -> _Prepared:
        view = self.views[name]
        recipe, subtractor = repr((view.source, view.charged, view.subtract)), view.subtract
        if recipe not in self._prepared:
            particles = view.particles(self.events)
            if subtractor is None:
                self._prepared[recipe] = _Prepared(particles, np.zeros(len(particles)))
            else:
                _check_coverage(particles, subtractor.max_eta, name)
                ghosts = subtractor.ghosts(particles) if isinstance(subtractor, JetSubtractor) else None
                self._prepared[recipe] = _Prepared(subtractor.subtract(particles), subtractor.rho(particles), ghosts)
        return self._prepared[recipe]

    def _clustered(self, view: View, prepared: _Prepared, definition: JetDefinition) -> Found:
        radius = definition.radius
        energy = self.energy if view.source == "detector" else None
        min_pt = definition.min_pt / energy.largest_factor() if energy else definition.min_pt
        if isinstance(view.subtract, JetSubtractor) and prepared.ghosts is not None:
            constituents, ghosts, event = cluster_with_ghosts(prepared.particles, prepared.ghosts, radius, min_pt)
            jets = view.subtract.subtract_jets(Catchment(Jets.of(constituents, radius), ghosts, is_cone=False))
        else:
            constituents, event = cluster(prepared.particles, radius, min_pt)
            jets = Jets.of(constituents, radius)
        if energy:
            jets = energy(jets, self.events.id[event])
        order = np.lexsort((-jets.pt, event))
        order = order[jets.pt[order] >= definition.min_pt]
        jets, event = jets.take(order), event[order]
        rank, ids = np.arange(len(event)) - np.searchsorted(event, event), self.events.id[event]
        of_event: dict[str, Any] = {
            "event": ids,
            "group": self.events.group[event],
            "weight": self.events.weight[event],
        }
        jets = replace(jets, id=mix(rank, ids), anchor_pt=jets.pt, **of_event)
        found = Found(jets, event, Counter({"jets above min_pt": len(jets)}))
        return found.cut(np.abs(jets.eta) < definition.max_eta, "jets within max_eta")

    def _cones(self, view: View, prepared: _Prepared, cone: Cone, radius: float) -> Found:
        anchors = self(cone.around)
        phi = wrap(anchors.jets.phi + np.radians(cone.turn))
        axes = replace(anchors.jets, phi=phi, radius=np.full(len(phi), radius))
        constituents = cones(prepared.particles, anchors.event, axes.rapidity, axes.phi, radius)
        jets = replace(axes, particles=constituents, pt=Momenta.of(constituents).pt)
        if isinstance(view.subtract, JetSubtractor) and prepared.ghosts is not None:
            ghosts = cones(prepared.ghosts, anchors.event, axes.rapidity, axes.phi, radius)
            # A cone's area is known, and better than its count of ghosts tells it.
            covered = ghosts.counts * 4 * np.pi * view.subtract.max_eta / prepared.ghosts.counts.max(initial=1)
            whole = np.abs(axes.rapidity) + radius <= view.subtract.max_eta
            scale = np.where(whole, ratio(np.array(np.pi * radius**2), covered), 1)
            jets = view.subtract.subtract_jets(Catchment(jets, replace(ghosts, pt=ghosts.pt * scale[ghosts.row]), True))
        return Found(jets, anchors.event, Counter({"cones": len(jets)}))


def _check_coverage(events: Particles, max_eta: float, view: str) -> None:
    """Refuse events whose background stops well short of `max_eta`, which was set from their sample's first events."""
    first = np.flatnonzero(events.offsets[:-1] < _CHECKED_PARTICLES)
    edge = Background.of(events.take(first), max_eta).edge()
    if edge < _LEAST_COVERAGE * max_eta:
        raise InputError(
            f"views.{view}: some events' particles end at abs(eta) = {edge:g}, but the subtraction expects "
            f"background up to {max_eta:g}; cut all particles to one acceptance under 'select'"
        )
