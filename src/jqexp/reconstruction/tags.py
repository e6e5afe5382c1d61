"""Tags: the one object of an event that its jets recoil against."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from jqexp.core.arrays import Floats, Ints, Mask, wrap
from jqexp.core.errors import InputError
from jqexp.core.events import Events
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.core.plugins import Plugin
from jqexp.core.streams import key, mix, uniform
from jqexp.core.windows import Window
from jqexp.readers.expression import Condition, parse, parse_cuts, passing
from jqexp.readers.values import is_marker
from jqexp.reconstruction.ownership import is_from_own_event

TAG_PT = "tag_pt"
TAG_ETA = "tag_eta"
TAG_PHI = "tag_phi"
TAG_SCALARS = (TAG_PT, TAG_ETA, TAG_PHI)
"""What a jet of a tagged view has among its scalars."""
# In eta and phi: wider than a track's resolution, so that both levels mostly choose the same hadron.
_CELL = 0.02


@dataclass(frozen=True)
class Scene:
    """A batch of events at one `level`: its particles before subtraction, and its untagged view's jets by falling pT.

    If it `is_embedded` into real events, their hadrons and jets are of another scattering, and tag nothing.
    """

    events: Events
    level: str
    particles: Particles
    jets: Jets
    event_of_jet: Ints
    is_embedded: bool


@dataclass(frozen=True)
class Tags:
    """Each event's. The pT is NaN where there is none."""

    pt: Floats
    eta: Floats
    phi: Floats

    @classmethod
    def first_of(cls, candidates: Jets | Particles, ranked: Ints, event: Ints, count: int) -> "Tags":
        """In each of `count` events, the first of the `ranked` candidates. `event` has the event of every candidate."""
        tagged, first = np.unique(event[ranked], return_index=True)
        columns = np.full((3, count), np.nan)
        columns[:, tagged] = np.array([candidates.pt, candidates.eta, candidates.phi])[:, ranked[first]]
        return cls(*columns)


class Tag(Plugin):
    """A tag is the one object of an event that its jets recoil against. The tag's own jet is not among the view's."""

    kind: ClassVar[str] = "tag"
    partner_name: ClassVar[str] = "Hardest jet"
    pt: Window
    """The window `[low, high]` in GeV in which the tag's pT must lie for the event to be tagged."""
    max_eta: PositiveFloat | None = None
    """The tag must have abs(eta) below this. Null sets no limit."""
    min_dphi: Annotated[float, Field(ge=0, le=np.pi)] = 0.0
    """Only jets at least this far from the tag in azimuth are kept, in radians from 0 to pi."""
    only_hardest: bool = False
    """Whether to keep only the hardest of those jets in each event. Beside a `leading_jet`, that must be the event's
    second jet: if the second is closer than `min_dphi`, a third does not take its place.
    """

    @abstractmethod
    def find(self, scene: Scene) -> Tags: ...

    def noun(self) -> str:
        return self.type.replace("_", " ")

    def scalars_at(self, level: str) -> set[str]:
        """The event scalars that it reads in a view from this level."""
        return set()

    def accepts(self, pt: Floats, eta: Floats) -> Mask:
        return (pt >= self.pt[0]) & (pt < self.pt[1]) & (np.abs(eta) < (self.max_eta or np.inf))

    def recoiling(self, scene: Scene, tags: Tags, is_tagged: Mask) -> Mask:
        """For each jet. The tag's own is the nearest one, if that is within its radius."""
        jets = scene.jets
        event = scene.event_of_jet
        dphi = np.abs(wrap(jets.phi - tags.phi[event]))
        distance = np.hypot(jets.eta - tags.eta[event], dphi)
        nearest = np.full(len(is_tagged), np.inf)
        np.fmin.at(nearest, event, distance)
        is_tags_own = (distance == nearest[event]) & (distance < jets.radius)
        is_candidate = is_tagged[event] & ~is_tags_own
        is_opposite = dphi >= self.min_dphi
        if self.only_hardest:
            return self.partners(event, is_candidate, is_opposite)
        return is_candidate & is_opposite

    def partners(self, event: Ints, is_candidate: Mask, is_opposite: Mask) -> Mask:
        """Mark each event's one jet for `only_hardest`, which is the hardest of those that are opposite the tag."""
        return _first_in_event(event, is_candidate & is_opposite)

    def caption(self) -> str:
        which = self.partner_name if self.only_hardest else "Jets"
        where = f"over {self.min_dphi:.3g} in azimuth from" if self.min_dphi else "in events with"
        return f"{which} {where} a {self.noun()} of {self.pt[0]:g} to {self.pt[1]:g} GeV"


def _first_in_event(event: Ints, is_wanted: Mask) -> Mask:
    """Mark the first wanted jet of each event. Jets come by falling pT, so that is the hardest."""
    numbers = np.flatnonzero(is_wanted)
    _, first = np.unique(event[numbers], return_index=True)
    return np.isin(np.arange(len(event)), numbers[first])


class LeadingJet(Tag):
    """The hardest jet that the view would have without a tag."""

    type: Literal["leading_jet"] = "leading_jet"
    partner_name: ClassVar[str] = "Subleading jet"

    def partners(self, event: Ints, is_candidate: Mask, is_opposite: Mask) -> Mask:
        """A dijet is the event's two hardest jets, if those are back to back (arXiv:2205.00682)."""
        return _first_in_event(event, is_candidate) & is_opposite

    def find(self, scene: Scene) -> Tags:
        _, hardest = np.unique(scene.event_of_jet, return_index=True)
        if scene.is_embedded:
            hardest = hardest[is_from_own_event(scene.jets)[hardest]]
        return Tags.first_of(scene.jets, hardest, scene.event_of_jet, len(scene.events))


class Hadron(Tag):
    """One at random of the view's particles in the window, before any subtraction (arXiv:1506.03984)."""

    type: Literal["hadron"] = "hadron"
    pids: list[int] = []
    """Only particles with one of these PDG codes, of either sign, are candidates. An empty list allows all."""

    def particle_fields(self) -> set[str]:
        return {"pid"} if self.pids else set()

    def find(self, scene: Scene) -> Tags:
        particles = scene.particles
        is_candidate = self.accepts(particles.pt, particles.eta)
        if self.pids:
            is_candidate &= np.isin(np.abs(particles.pid), np.abs(self.pids))
        if scene.is_embedded:
            is_candidate &= ~particles.background
        candidates = particles.select(is_candidate)
        # A candidate's lots come from its event and its direction. The second decides within a cell.
        salt = mix(scene.events.id[candidates.row], key("trigger hadron"))
        lots = []
        for cell in (_CELL, _CELL * 1e-4):
            eta, phi = (np.floor(each / cell).astype(np.int64) for each in (candidates.eta, wrap(candidates.phi)))
            lots.append(uniform(phi, mix(eta, salt)))
        return Tags.first_of(candidates, np.lexsort(lots[::-1]), candidates.row, len(scene.events))

    def noun(self) -> str:
        return "trigger particle" if self.pids else "trigger hadron"


class TaggedObject(Tag):
    """A photon or a Z, from the event's scalars NAME_pt (GeV), NAME_eta and NAME_phi."""

    type: Literal["object"] = "object"
    detector: str | None = None
    """The NAME in a view from the detector level, such as `photon`. It may be null if there is no such view."""
    truth: str | None = None
    """The NAME in a view from the truth level. It may be null if there is no such view."""
    detector_where: Condition | None = None
    """A condition on the event's scalars that a detector-level tag must also meet, such as an isolation. Null sets
    none.
    """
    truth_where: Condition | None = None
    """A condition on the event's scalars that a truth-level tag must also meet. Null sets none."""
    label: str = "tag"
    """What figures call the object, such as `photon`."""

    @model_validator(mode="after")
    def _has_a_name(self) -> Self:
        if not (self.detector or self.truth):
            raise ValueError("name its scalars, as 'detector: photon' for photon_pt, photon_eta and photon_phi")
        return self

    def noun(self) -> str:
        return self.label

    def _momentum_names(self, level: str) -> list[str]:
        name = getattr(self, level)
        if name is None:
            raise InputError(f"a view from the {level} level needs the key '{level}' in its tag")
        return [f"{name}_pt", f"{name}_eta", f"{name}_phi"]

    def scalars_at(self, level: str) -> set[str]:
        return {*self._momentum_names(level), *parse(getattr(self, f"{level}_where") or "1").names}

    def find(self, scene: Scene) -> Tags:
        """An embedded event has its own photon, and not the background event's."""
        scalars = scene.events.scalars | scene.events.own_scalars
        known = {
            name: np.where(is_marker(scalars[name]), np.nan, scalars[name]) for name in self.scalars_at(scene.level)
        }
        pt, eta, phi = (known[name].astype(np.float64) for name in self._momentum_names(scene.level))
        condition = getattr(self, f"{scene.level}_where")
        is_good = np.isfinite(phi) & passing(parse_cuts(condition) if condition else [], known, len(pt))
        return Tags(np.where(is_good, pt, np.nan), eta, phi)
