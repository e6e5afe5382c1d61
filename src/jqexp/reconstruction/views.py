"""Views: named recipes from events to jets."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from jqexp.core.arrays import Ints
from jqexp.core.errors import InputError
from jqexp.core.events import Events
from jqexp.core.jets import Jets, Momenta
from jqexp.core.particles import Particles
from jqexp.core.plugins import Model, chosen_from
from jqexp.core.streams import mix
from jqexp.reconstruction.base import Subtractor
from jqexp.reconstruction.clustering import JetDefinition, cluster, cones


class Cone(Model):
    """All particles within the jet radius of each jet of the view `around`."""

    around: str


class View(Model):
    """Which particles, after which subtraction, clustered or taken in a cone.

    `charged` drops neutral particles first, and so makes charged jets. `min_constituent_pt` (GeV) acts last:
    the jets keep their pT and axes, so the same jets are selected whatever the threshold.
    """

    source: Literal["truth", "detector"] = Field(alias="from")
    subtract: Annotated[Subtractor, chosen_from("subtractor")] | None = None
    cone: Cone | None = None
    charged: bool = False
    min_constituent_pt: NonNegativeFloat = 0.0

    def particle_fields(self) -> set[str]:
        return {"charge"} if self.charged else set()

    def as_stored(self) -> "View":
        """Without the threshold, which is applied on reading, so that all thresholds share their jets."""
        return self.model_copy(update={"min_constituent_pt": 0.0})


def lineage(name: str, views: Mapping[str, View]) -> list[str]:
    """A view, then its anchor, then that one's anchor, up to the view that is clustered."""
    cone = views[name].cone
    return [name, *(lineage(cone.around, views) if cone else [])]


@dataclass(frozen=True)
class Found:
    """A view's jets, the row of each one's event, and the number of jets after each cut."""

    jets: Jets
    event: Ints
    cutflow: Counter[str]


@dataclass
class JetFinder:
    """Makes views of one batch of events. Views share their anchors and their subtracted events."""

    events: Events
    views: Mapping[str, View]
    definition: JetDefinition
    _found: dict[str, Found] = field(default_factory=dict)
    _subtracted: dict[str, Particles] = field(default_factory=dict)

    def __call__(self, name: str) -> Found:
        if name not in self._found:
            view = self.views[name]
            particles = self._particles(name)
            self._found[name] = self._cones(particles, view.cone) if view.cone else self._clustered(particles)
        return self._found[name]

    def _particles(self, name: str) -> Particles:
        view = self.views[name]
        particles: Particles = getattr(self.events, view.source)
        if view.charged:
            particles = particles.select(particles.charge != 0)
        if view.subtract is None:
            return particles
        recipe = repr((view.source, view.charged, view.subtract))
        if recipe not in self._subtracted:
            _check_coverage(particles, view.subtract.max_eta, name)
            self._subtracted[recipe] = view.subtract.subtract(particles)
        return self._subtracted[recipe]

    def _clustered(self, particles: Particles) -> Found:
        constituents, event = cluster(particles, self.definition.radius, self.definition.min_pt)
        jets = Jets.of(constituents, self.definition.radius)
        order = np.lexsort((-jets.pt, event))
        jets, event = jets.take(order), event[order]
        rank = np.arange(len(event)) - np.searchsorted(event, event)
        ids = self.events.id[event]
        jets = replace(
            jets,
            id=mix(rank, ids),
            event=ids,
            group=self.events.group[event],
            weight=self.events.weight[event],
        )
        inside = np.abs(jets.eta) < self.definition.max_eta
        cutflow = Counter({"jets above min_pt": len(jets), "jets within max_eta": int(inside.sum())})
        return Found(jets.select(inside), event[inside], cutflow)

    def _cones(self, particles: Particles, cone: Cone) -> Found:
        anchors = self(cone.around)
        axes = anchors.jets
        constituents = cones(particles, anchors.event, axes.rapidity, axes.phi, self.definition.radius)
        jets = replace(axes, particles=constituents, pt=Momenta.of(constituents).pt)
        return Found(jets, anchors.event, Counter({"cones": len(jets)}))


def _check_coverage(events: Particles, max_eta: float, view: str) -> None:
    """Refuse dense events that stop short of `max_eta`: empty cells would pull the median density down."""
    strip = 0.15
    crowded = events.counts > 500 * max_eta
    if crowded.any() and (edge := np.abs(events.eta).max()) < max_eta - strip:
        raise InputError(
            f"views.{view}: the particles end at abs(eta) = {edge:.2f}, but the subtraction expects "
            f"background up to {max_eta:g}; set jets.max_eta to the acceptance minus the radius, "
            "or set the subtractor's max_eta"
        )
