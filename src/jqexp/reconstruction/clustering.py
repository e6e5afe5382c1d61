"""Jet finding with FastJet (arXiv:1111.6097), and cones around given axes."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import awkward as ak
import fastjet
import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from jqexp.core.arrays import Floats, Ints, Mask, kernel
from jqexp.core.jets import Jets, Momenta
from jqexp.core.particles import Particles
from jqexp.core.plugins import Model

# A static method of FastJet's ClusterSequence, which the package exports only through its subclasses.
fastjet.ClusterSequenceArea.set_fastjet_banner_stream(None)

Algorithm = Literal["antikt", "kt"]
_GHOST_PT = 1e-50


JetEdge = Annotated[float, Field(gt=0, le=8)]


class _Edge(Model):
    """A jet definition whose axis is bounded either in eta or in rapidity."""

    max_rapidity: JetEdge | None = None
    """Bounds the jet's axis in abs(y), in place of `max_eta`; give at most one of the two. Null leaves the bound as it
    is.
    """

    @model_validator(mode="before")
    @classmethod
    def _has_one_edge(cls, given: Any) -> Any:
        """`max_eta` takes its value, since it also says how far backgrounds must reach."""
        if not isinstance(given, dict) or given.get("max_rapidity") is None:
            return given
        if given.get("max_eta") not in (None, given["max_rapidity"]):
            raise ValueError("give either max_eta or max_rapidity")
        return given | {"max_eta": given["max_rapidity"]}


class JetDefinition(_Edge):
    """Anti-kT jets in the E-scheme. Every view uses this definition, unless it changes it."""

    radius: Annotated[float, Field(gt=0, le=1.5)] = 0.4
    """The anti-kT resolution parameter R, in rapidity and azimuth."""
    max_eta: JetEdge = 2.0
    """Jets are kept if their axis has abs(eta) below this. Left out, it is lowered where need be, so that whole jets
    lie within the background that is subtracted.
    """
    min_pt: PositiveFloat = 60.0
    """Jets are stored from this pT in GeV, after subtraction. No study's `pt` window may start below it."""

    def is_inside(self, jets: Jets) -> Mask:
        return np.abs(jets.rapidity if self.max_rapidity else jets.eta) < self.max_eta

    def numbers(self) -> dict[str, float]:
        """As results state it."""
        return {name: value for name, value in self if value is not None}


class JetChanges(_Edge):
    """The keys of the top-level `jets` that one view sets for itself."""

    radius: Annotated[float, Field(gt=0, le=1.5)] | None = None
    """The anti-kT R of this view's jets, or the radius of its cones. Null keeps the top-level one, or for a cone its
    anchor's.
    """
    max_eta: JetEdge | None = None
    """The largest abs(eta) of a jet's axis in this view. Null keeps the top-level bound; a cone cannot set it."""
    min_pt: PositiveFloat | None = None
    """The least pT in GeV of a jet in this view. Null keeps the top-level one; a cone cannot set it."""

    def applied_to(self, definition: JetDefinition) -> JetDefinition:
        changes: dict[str, float | None] = {name: value for name, value in self if value is not None}
        if self.max_eta:
            changes["max_rapidity"] = self.max_rapidity
        return definition.model_copy(update=changes)


class SmallJets(Model):
    """Small anti-kT jets, which take the place of the particles."""

    radius: Annotated[float, Field(gt=0, le=1.5)]
    """The anti-kT R of the small jets."""
    min_pt: PositiveFloat
    """Small jets below this pT in GeV are dropped."""

    def __call__(self, events: Particles) -> Particles:
        constituents, event = cluster(events, self.radius, self.min_pt)
        total = Momenta.of(constituents)
        of_background = constituents.sum(constituents.pt * constituents.background)
        return Particles.of(
            np.bincount(event, minlength=len(events)),
            pt=total.pt,
            eta=total.eta,
            phi=total.phi,
            mass=total.mass,
            charge=constituents.sum(constituents.charge),
            background=of_background > total.pt / 2,
        )


def _members(events: Particles, radius: float, min_pt: float, algorithm: Algorithm) -> tuple[Ints, Ints, Ints]:
    """The flat positions of the jets' constituents, each jet's number of them, and each jet's event."""
    if len(events.pt) == 0:
        return np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64)
    momenta = ak.zip(dict(zip(("px", "py", "pz", "E"), events.four_momenta(), strict=True)))
    definition = fastjet.JetDefinition(getattr(fastjet, f"{algorithm}_algorithm"), radius)
    found = fastjet.ClusterSequence(ak.unflatten(momenta, events.counts), definition).constituent_index(min_pt)
    event = np.repeat(np.arange(len(events)), ak.to_numpy(ak.num(found)))
    counts = ak.to_numpy(ak.num(ak.flatten(found)))
    return ak.to_numpy(ak.flatten(found, axis=None)) + np.repeat(events.offsets[event], counts), counts, event


def cluster(events: Particles, radius: float, min_pt: float) -> tuple[Particles, Ints]:
    """The constituents of each anti-kT jet above `min_pt`, and the event that each jet is in."""
    index, counts, event = _members(events, radius, min_pt, "antikt")
    return events.gather(index, counts), event


def cluster_with_ghosts(
    events: Particles, ghosts: Particles, radius: float, min_pt: float, algorithm: Algorithm = "antikt"
) -> tuple[Particles, Particles, Ints]:
    """Each jet's constituents, the ghosts that it catches when they are made infinitely soft, and its event.

    Ghosts on a fixed grid give the same active areas in every run, which FastJet's scattered ones do not.
    """
    # Slightly unequal, as ties between equal ghosts would leave the clustering order undefined.
    softness = _GHOST_PT * (1 + 0.1 * np.sin(ghosts.eta * 1e3 + ghosts.phi * 7e3))
    both = events.overlay(ghosts)
    is_ghost = np.arange(len(both.pt)) - both.offsets[both.row] >= events.counts[both.row]
    index, counts, event = _members(events.overlay(replace(ghosts, pt=softness)), radius, min_pt, algorithm)
    members = both.gather(index, counts)
    return members.select(~is_ghost[index]), members.select(is_ghost[index]), event


def cones(events: Particles, event: Ints, y: Floats, phi: Floats, radius: float) -> Particles:
    """For each axis, the particles of its event within `radius` in rapidity and azimuth."""
    return events.gather(*_inside(events.offsets, events.rapidity, events.phi, event, y, phi, radius))


@kernel
def _inside(
    offsets: Ints, y: Floats, phi: Floats, event: Ints, axis_y: Floats, axis_phi: Floats, radius: float
) -> tuple[Ints, Ints]:
    index = []
    counts = np.zeros(len(event), np.int64)
    for axis, row in enumerate(event):
        for i in range(offsets[row], offsets[row + 1]):
            dphi = phi[i] - axis_phi[axis]
            dphi -= 2 * np.pi * np.rint(dphi / (2 * np.pi))
            if (y[i] - axis_y[axis]) ** 2 + dphi**2 < radius**2:
                index.append(i)
                counts[axis] += 1
    return np.array(index, np.int64), counts
