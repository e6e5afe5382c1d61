"""Spectra with an entry for each part of a jet: each constituent, each subjet or each emission."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from jqexp.core.arrays import Floats, Ints, Mask, ratio, wrap
from jqexp.core.jets import Jets, Momenta
from jqexp.core.particles import Particles
from jqexp.observables.base import Contributions, Correlator
from jqexp.observables.conventions import AroundAxis, Shares, ZOver
from jqexp.observables.declustering import Declustering
from jqexp.observables.entries import Entries, axis, with_last_edge
from jqexp.reconstruction.clustering import cluster

# What is 0, or below it after a subtraction, counts as this in a logarithm, and so lies outside any bins.
_TINY = 1e-30


@dataclass(frozen=True)
class Parts(Contributions):
    """Entries that each have a direction, and that are mostly of an embedding's background or mostly not."""

    rapidity: Floats
    phi: Floats
    is_background: Mask


class OfParts(Correlator):
    @abstractmethod
    def parts(self, jets: Jets) -> Parts:
        """Of the jets as they are, with no background taken off."""

    @abstractmethod
    def match_distance(self) -> float:
        """How far apart a part's directions at truth and at detector level may be."""

    def contributions(self, jets: Jets, edges: Floats) -> Contributions:
        return self.parts(jets)

    def histograms(self, jets: Jets, edges: Floats) -> Floats:
        added = self.contributions(jets, edges)
        axes = [axis(np.arange(len(jets) + 2)), axis(edges)]
        entries = Entries.on(axes, [added.jet, with_last_edge(added.x, edges)], added.jet, added.value)
        return entries.sums(np.ones(len(jets)))[:-1]


class OfConstituents(Shares, AroundAxis, OfParts):
    subtracts_backgrounds: ClassVar[bool] = True
    z_over: ZOver = "jet"
    """What "jet pT" means: the pT of the `jet` (for a cone, its anchor), that of all `constituents` before any
    threshold or grooming, or that of the `kept` constituents.
    """

    @abstractmethod
    def entry(self, pt: Floats, dr: Floats, jet_pt: Floats) -> tuple[Floats, Floats]:
        """The place and the weight of each particle, from its pT, its distance from the axis and its jet's pT."""

    def match_distance(self) -> float:
        """Well above a track's angular resolution. A closer neighbour is taken by its own partner."""
        return 0.05

    def parts(self, jets: Jets) -> Parts:
        return self._around(jets, jets.particles)

    def contributions(self, jets: Jets, edges: Floats) -> Contributions:
        """The jet's entries, less the mean of its backgrounds'."""
        found = [self.parts(jets)]
        for particles in jets.backgrounds:
            parts = self._around(jets, particles)
            found.append(replace(parts, value=-parts.value / len(jets.backgrounds)))
        return Contributions(
            *(np.concatenate([getattr(each, name) for each in found]) for name in ("jet", "x", "value"))
        )

    def _around(self, jets: Jets, particles: Particles) -> Parts:
        dr = replace(self.centred(jets), particles=particles).dr
        x, value = self.entry(particles.pt, dr, self.reference_pt(jets)[particles.row])
        return Parts(particles.row, x, value, particles.rapidity, particles.phi, particles.background)


class Fragmentation(OfConstituents):
    """The fragmentation function: an entry for each constituent."""

    type: Literal["fragmentation"] = "fragmentation"
    variable: Literal["z", "xi", "pt"] = "z"
    """Where the entry lies: at `z` = pT cos(dR) / jet pT, at `xi` = ln(1 / z), or at the constituent's `pt` in GeV."""

    def symbols(self) -> list[str]:
        return [{"z": "z", "xi": r"\xi", "pt": r"p_\mathrm{T}^\mathrm{const}"}[self.variable]]

    @property
    def unit(self) -> str:  # type: ignore[override]
        return "GeV" if self.variable == "pt" else ""

    def entry(self, pt: Floats, dr: Floats, jet_pt: Floats) -> tuple[Floats, Floats]:
        z = ratio(pt * np.cos(dr), jet_pt)
        places = {"z": z, "xi": -np.log(np.maximum(z, _TINY)), "pt": pt}
        return places[self.variable], np.ones(len(pt))


class RadialProfile(OfConstituents):
    """An entry for each constituent, at dR, with the weight pT / jet pT."""

    type: Literal["radial_profile"] = "radial_profile"
    latex: ClassVar[str] = "r"

    def entry(self, pt: Floats, dr: Floats, jet_pt: Floats) -> tuple[Floats, Floats]:
        return dr, ratio(pt, jet_pt)


class Subjets(Shares, OfParts):
    """An entry for each subjet that the jet's constituents are reclustered into (arXiv:2204.10270)."""

    type: Literal["subjets"] = "subjets"
    radius: Annotated[float, Field(gt=0, le=1.5)] = 0.1
    """The anti-kT R of the subjets."""
    variable: Literal["z", "distance"] = "z"
    """Where the entry lies: at the subjet's share `z` of the pT, or at its `distance` from the jet's axis."""

    def symbols(self) -> list[str]:
        return [("z" if self.variable == "z" else r"\Delta R") + f"_{{r={self.radius:g}}}"]

    def match_distance(self) -> float:
        """As for jets."""
        return 0.6 * self.radius

    def parts(self, jets: Jets) -> Parts:
        constituents, jet = cluster(jets.particles, self.radius, 0.0)
        subjets = Momenta.of(constituents)
        if self.variable == "z":
            x = ratio(subjets.pt, self.reference_pt(jets)[jet])
        else:
            x = np.hypot(subjets.rapidity - jets.rapidity[jet], wrap(subjets.phi - jets.phi[jet]))
        is_background = _is_mostly_background(constituents, constituents.row, len(jet))
        return Parts(jet, x, np.ones(len(jet)), subjets.rapidity, subjets.phi, is_background)


class LundPlane(OfParts):
    """An entry for each primary splitting, along one axis of the Lund plane (arXiv:1807.04758)."""

    type: Literal["lund_plane"] = "lund_plane"
    variable: Literal["angle", "kt", "z"] = "angle"
    """`angle` is ln(R / dR), `kt` is ln(softer pT times dR, in GeV), and `z` is ln(1 / z)."""

    def symbols(self) -> list[str]:
        return [{"angle": r"\ln(R/\Delta R)", "kt": r"\ln(k_\mathrm{T}/\mathrm{GeV})", "z": r"\ln(1/z)"}[self.variable]]

    def match_distance(self) -> float:
        """A branch that loses a track turns by more than a track does."""
        return 0.1

    def parts(self, jets: Jets) -> Parts:
        splittings = Declustering.of(jets)
        dr = np.maximum(splittings.dr, _TINY)
        arguments = {"angle": jets.radius[splittings.jet] / dr, "kt": splittings.soft_pt * dr, "z": 1 / splittings.z}
        count = len(dr)
        # The last constituent left is in no softer branch, and goes to a place past all splittings.
        is_last = splittings.leaves_at == splittings.offsets[jets.particles.row + 1]
        branch = np.where(is_last, count, splittings.leaves_at)
        is_background = _is_mostly_background(jets.particles, branch, count + 1)[:count]
        x = np.log(arguments[self.variable])
        return Parts(splittings.jet, x, np.ones(count), splittings.soft_rapidity, splittings.soft_phi, is_background)


def _is_mostly_background(particles: Particles, part: Ints, count: int) -> Mask:
    """For each of `count` parts, by its pT. `part` says which one each particle is in."""
    return np.bincount(part, np.where(particles.background, particles.pt, -particles.pt), count) > 0
