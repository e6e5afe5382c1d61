"""Making the jets of views from a batch of events."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats, Ints, Mask, ratio, wrap
from jqexp.core.errors import InputError
from jqexp.core.events import PASSED_TRIGGER, Events
from jqexp.core.jets import Jets, Momenta
from jqexp.core.particles import Particles
from jqexp.core.streams import key, mix
from jqexp.reconstruction.acceptance import Background
from jqexp.reconstruction.area import LearnedCorrection
from jqexp.reconstruction.axes import on_winner_take_all_axis
from jqexp.reconstruction.base import Catchment, JetSubtractor
from jqexp.reconstruction.clustering import JetDefinition, cluster, cluster_with_ghosts, cones
from jqexp.reconstruction.fragments import BackgroundProbability
from jqexp.reconstruction.jet_energy import JetEnergy, scaled
from jqexp.reconstruction.mixing import Donors, rows_to_mix
from jqexp.reconstruction.ownership import with_origin, with_owner
from jqexp.reconstruction.tags import TAG_ETA, TAG_PHI, TAG_PT, Scene, Tag
from jqexp.reconstruction.views import Cone, View, definition_of, uses_detector

# Of each batch, the background of this many particles must reach this share of the subtractor's max_eta.
_CHECKED_PARTICLES = 5000
_LEAST_COVERAGE = 0.8
# A learned correction comes after the storing, and can lift a jet from this share of min_pt.
_SHARE_BEFORE_LEARNING = 0.5


@dataclass(frozen=True)
class Found:
    """A view's jets, the row of each one's event, and the number of jets after each cut.

    In a view with a tag, `is_tagged` says which events have one, with or without jets.
    """

    jets: Jets
    event: Ints
    cutflow: Counter[str]
    is_tagged: Mask | None = None

    def cut(self, passing: Mask, name: str) -> "Found":
        cutflow = Counter({**self.cutflow, name: int(passing.sum())})
        return Found(self.jets.select(passing), self.event[passing], cutflow, self.is_tagged)


@dataclass(frozen=True)
class _Prepared:
    """Events ready for jet finding, their background density, and its ghosts for a jet-by-jet subtractor."""

    particles: Particles
    rho: Floats
    ghosts: Particles | None = None


@dataclass
class JetFinder:
    """Makes views of one batch of events. Views share their anchors and their subtracted events.

    Events that are embedded come with what is known of their `pool_tracks`. Mixed events are made of the `donors`'
    tracks. Jets that a trigger loses are kept, and marked by `PASSED_TRIGGER`.
    """

    events: Events
    views: Mapping[str, View]
    definition: JetDefinition
    energy: JetEnergy | None = None
    pool_tracks: BackgroundProbability | None = None
    donors: Donors | None = None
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
            scalars = {each: values[found.event] for each, values in self.events.scalars.items()} | found.jets.scalars
            found = replace(found, jets=replace(found.jets, rho=prepared.rho[found.event], scalars=scalars))
            if view.source == "detector" and not view.cone:
                found = replace(found, jets=self._with_origin(found, view))
            if view.leading_track or view.max_track:
                hardest = found.jets.particles.max(found.jets.particles.pt)
                passing = (hardest >= view.leading_track) & (hardest <= (view.max_track or np.inf))
                found = found.cut(passing, "jets passing the track cuts")
            if view.tag:
                found = self._tagged(found, view, view.tag)
            if self.events.triggered is not None:
                found = self._with_trigger(found, name, self.events.triggered)
            if view.background_from:
                found = replace(found, jets=replace(found.jets, backgrounds=self._backgrounds(found, view, prepared)))
            self._found[name] = found
        return self._found[name]

    def _with_origin(self, found: Found, view: View) -> Jets:
        jets = with_origin(found.jets)
        if self.pool_tracks is None:
            return jets
        detector = self.events.detector
        own = view.taken_from(detector.select(~detector.background))
        return with_owner(jets, found.event, own, detector.select(detector.background), self.pool_tracks)

    def _with_trigger(self, found: Found, name: str, triggered: Mask) -> Found:
        passed = triggered[found.event]
        found = replace(found, jets=replace(found.jets, scalars=found.jets.scalars | {PASSED_TRIGGER: passed}))
        if not uses_detector(name, self.views):
            return found
        cutflow = Counter({**found.cutflow, "jets in triggered events": int(passed.sum())})
        if found.is_tagged is None:
            return replace(found, cutflow=cutflow)
        return replace(found, cutflow=cutflow, is_tagged=found.is_tagged & triggered)

    @cached_property
    def _of_mixed_events(self) -> "JetFinder":
        assert self.donors, "a chain with a mixed view has its donors"
        events = self.donors.mixed(self.events.take(rows_to_mix(self.events)))
        return JetFinder(events, self.views, self.definition, self.energy, self.pool_tracks, is_mixed=True)

    def _in_mixed_events(self, name: str) -> Found:
        found = self._of_mixed_events(name)
        # Not the ids of the same events' real jets.
        jets = replace(found.jets, id=mix(found.jets.id, key("mixed")))
        return Found(jets, rows_to_mix(self.events)[found.event], found.cutflow)

    def _prepare(self, name: str) -> _Prepared:
        view = self.views[name]
        recipe, subtractor = repr((view.source, view.charged, view.subtract, view.from_jets)), view.subtract
        if recipe not in self._prepared:
            particles = view.particles(self.events)
            if subtractor is None:
                prepared = _Prepared(particles, np.zeros(len(particles)))
            else:
                _check_coverage(particles, subtractor.max_eta, name)
                ghosts = subtractor.ghosts(particles) if isinstance(subtractor, JetSubtractor) else None
                prepared = _Prepared(subtractor.subtract(particles), subtractor.rho(particles), ghosts)
            if view.from_jets:
                prepared = replace(prepared, particles=view.from_jets(prepared.particles))
            self._prepared[recipe] = prepared
        return self._prepared[recipe]

    def _clustered(self, view: View, prepared: _Prepared, definition: JetDefinition) -> Found:
        radius = definition.radius
        energy = self.energy if view.source == "detector" else None
        stored_pt = definition.min_pt
        if isinstance(view.subtract, LearnedCorrection):
            stored_pt *= _SHARE_BEFORE_LEARNING
        min_pt = stored_pt / energy.largest_factor() if energy else stored_pt
        if isinstance(view.subtract, JetSubtractor) and prepared.ghosts is not None:
            constituents, ghosts, event = cluster_with_ghosts(prepared.particles, prepared.ghosts, radius, min_pt)
            jets = view.subtract.subtract_jets(Catchment(Jets.of(constituents, radius), ghosts, is_cone=False))
        else:
            constituents, event = cluster(prepared.particles, radius, min_pt)
            jets = Jets.of(constituents, radius)
        if energy:
            jets = energy(jets, self.events.id[event])
        order = np.lexsort((-jets.pt, event))
        order = order[jets.pt[order] >= stored_pt]
        jets, event = jets.take(order), event[order]
        rank, ids = np.arange(len(event)) - np.searchsorted(event, event), self.events.id[event]
        of_event: dict[str, Any] = {
            "event": ids,
            "group": self.events.group[event],
            "weight": self.events.weight[event],
        }
        jets = replace(jets, id=mix(rank, ids), anchor_pt=jets.pt, **of_event)
        found = Found(jets, event, Counter({"jets above min_pt": len(jets)}))
        return found.cut(definition.is_inside(jets), "jets within max_eta")

    def _tagged(self, found: Found, view: View, tag: Tag) -> Found:
        is_embedded = self.pool_tracks is not None and view.source == "detector"
        particles = view.particles(self.events)
        scene = Scene(self.events, view.source, particles, found.jets, found.event, is_embedded)
        tags = tag.find(scene)
        is_tagged = tag.accepts(tags.pt, tags.eta)
        of_tags = {TAG_PT: tags.pt[found.event], TAG_ETA: tags.eta[found.event], TAG_PHI: tags.phi[found.event]}
        jets = replace(found.jets, scalars=found.jets.scalars | of_tags)
        found = Found(jets, found.event, Counter({**found.cutflow, "tags": int(is_tagged.sum())}), is_tagged)
        return found.cut(tag.recoiling(scene, tags, is_tagged), "jets recoiling from a tag")

    def _backgrounds(self, found: Found, view: View, prepared: _Prepared) -> tuple[Particles, ...]:
        """Two cones for each jet, moved onto its axis. Their particles have been through all that the jet's have."""
        sources = [(prepared.particles, np.pi / 2), (prepared.particles, -np.pi / 2)]
        if view.background_from == "mixed_events":
            others = [view.taken_from(each) for each in self.events.mixed_with]
            others = [view.subtract.subtract(each) if view.subtract else each for each in others]
            sources = [(view.from_jets(each) if view.from_jets else each, 0.0) for each in others]
        jets = found.jets
        backgrounds = []
        for particles, turn in sources:
            inside = cones(particles, found.event, jets.rapidity, jets.phi + turn, jets.radius.max(initial=0))
            inside = replace(inside, phi=wrap(inside.phi - turn))
            if self.energy and view.source == "detector" and not view.cone:
                inside = scaled(inside, self.energy.factors(jets, jets.event))
            backgrounds.append(inside)
        return tuple(backgrounds)

    def _cones(self, view: View, prepared: _Prepared, cone: Cone, radius: float) -> Found:
        anchors = self(cone.around)
        axes = on_winner_take_all_axis(anchors.jets) if cone.axis == "winner_take_all" else anchors.jets
        phi = wrap(axes.phi + np.radians(cone.turn))
        axes = replace(axes, phi=phi, radius=np.full(len(phi), radius), backgrounds=())
        constituents = cones(prepared.particles, anchors.event, axes.rapidity, axes.phi, radius)
        jets = replace(axes, particles=constituents, pt=Momenta.of(constituents).pt)
        if isinstance(view.subtract, JetSubtractor) and prepared.ghosts is not None:
            ghosts = cones(prepared.ghosts, anchors.event, axes.rapidity, axes.phi, radius)
            # A cone's area is known, and better than its count of ghosts tells it.
            covered = ghosts.counts * 4 * np.pi * view.subtract.max_eta / prepared.ghosts.counts.max(initial=1)
            whole = np.abs(axes.rapidity) + radius <= view.subtract.max_eta
            scale = np.where(whole, ratio(np.array(np.pi * radius**2), covered), 1)
            jets = view.subtract.subtract_jets(Catchment(jets, replace(ghosts, pt=ghosts.pt * scale[ghosts.row]), True))
        return Found(jets, anchors.event, Counter({"cones": len(jets)}), anchors.is_tagged)


def _check_coverage(events: Particles, max_eta: float, view: str) -> None:
    """Refuse events whose background stops well short of `max_eta`, which was set from their sample's first events."""
    first = np.flatnonzero(events.offsets[:-1] < _CHECKED_PARTICLES)
    edge = Background.of(events.take(first), max_eta).edge()
    if edge < _LEAST_COVERAGE * max_eta:
        raise InputError(
            f"views.{view}: some events' particles end at abs(eta) = {edge:g}, but the subtraction expects "
            f"background up to {max_eta:g}; cut all particles to one acceptance under 'select'"
        )
