"""Jet shapes, in each constituent's share z of the pT and its distance dR from the axis in rapidity and azimuth."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from jqexp.core.arrays import Floats, ratio
from jqexp.core.jets import Jets, Momenta
from jqexp.observables.base import Observable
from jqexp.observables.conventions import AroundAxis, Shares
from jqexp.reconstruction.clustering import cluster


class Girth(Shares, AroundAxis, Observable):
    """sum(z dR), not divided by R."""

    type: Literal["girth"] = "girth"
    latex: ClassVar[str] = "g"

    def is_irc_safe(self) -> bool:
        return True

    def __call__(self, jets: Jets) -> Floats:
        return jets.particles.sum(self.z(jets) * self.centred(jets).dr)


class Thrust(Shares, AroundAxis, Observable):
    """sum(z dR^2), not divided by R."""

    type: Literal["thrust"] = "thrust"
    latex: ClassVar[str] = r"\mathrm{thrust}"

    def is_irc_safe(self) -> bool:
        return True

    def __call__(self, jets: Jets) -> Floats:
        return jets.particles.sum(self.z(jets) * self.centred(jets).dr ** 2)


class Multiplicity(Observable):
    """The number of constituents."""

    type: Literal["multiplicity"] = "multiplicity"
    latex: ClassVar[str] = r"n_\mathrm{const}"

    def __call__(self, jets: Jets) -> Floats:
        return jets.particles.counts.astype(np.float64)


class Mass(Observable):
    """The invariant mass of the constituents, in GeV."""

    type: Literal["mass"] = "mass"
    latex: ClassVar[str] = r"m_\mathrm{jet}"
    unit: ClassVar[str] = "GeV"

    def is_irc_safe(self) -> bool:
        return True

    def __call__(self, jets: Jets) -> Floats:
        return jets.total.mass


class Ptd(Observable):
    """sqrt(sum(pT^2)) / sum(pT)."""

    type: Literal["ptd"] = "ptd"
    latex: ClassVar[str] = r"p_\mathrm{T}D"

    def __call__(self, jets: Jets) -> Floats:
        particles = jets.particles
        return ratio(np.sqrt(particles.sum(particles.pt**2)), particles.sum(particles.pt))


class Angularity(Shares, AroundAxis, Observable):
    """sum(z^kappa (dR / R)^alpha), of arXiv:1408.3122."""

    type: Literal["angularity"] = "angularity"
    alpha: NonNegativeFloat = 1.0
    """The angular exponent. A larger one gives more weight to radiation at wide angles."""
    kappa: NonNegativeFloat = 1.0
    """The exponent of the momentum fraction. Only 1 is IRC safe."""

    def symbols(self) -> list[str]:
        return [rf"\lambda_{{{self.alpha:g}}}^{{{self.kappa:g}}}"]

    def is_irc_safe(self) -> bool:
        return self.kappa == 1

    def __call__(self, jets: Jets) -> Floats:
        theta = self.centred(jets).dr / jets.radius[jets.particles.row]
        return jets.particles.sum(self.z(jets) ** self.kappa * theta**self.alpha)


class JetCharge(Shares, Observable):
    """sum(charge z^kappa)."""

    type: Literal["jet_charge"] = "jet_charge"
    kappa: NonNegativeFloat = 0.5
    """The exponent of the momentum fraction. A smaller one gives more weight to soft particles."""

    def symbols(self) -> list[str]:
        return [rf"Q^{{{self.kappa:g}}}"]

    def particle_fields(self) -> set[str]:
        return {"charge"}

    def __call__(self, jets: Jets) -> Floats:
        return jets.particles.sum(jets.particles.charge * self.z(jets) ** self.kappa)


class LeadingParticle(Shares, Observable):
    """The z of the hardest constituent."""

    type: Literal["leading_particle"] = "leading_particle"
    latex: ClassVar[str] = r"z_\mathrm{lead}"

    def __call__(self, jets: Jets) -> Floats:
        return jets.particles.max(self.z(jets))


class LeadingSubjet(Shares, Observable):
    """The z of the hardest subjet that the jet's constituents are reclustered into."""

    type: Literal["leading_subjet"] = "leading_subjet"
    radius: Annotated[float, Field(gt=0, le=1.5)] = 0.1
    """The anti-kT R of the subjets."""

    def symbols(self) -> list[str]:
        return [rf"z_{{r={self.radius:g}}}"]

    def is_irc_safe(self) -> bool:
        return True

    def __call__(self, jets: Jets) -> Floats:
        subjets, parent = cluster(jets.particles, self.radius, 0.0)
        hardest = np.zeros(len(jets))
        np.maximum.at(hardest, parent, Momenta.of(subjets).pt)
        return ratio(hardest, self.reference_pt(jets))


class JetPt(Observable):
    """The jet's pT as its view measures it, in GeV."""

    type: Literal["pt"] = "pt"
    latex: ClassVar[str] = r"p_\mathrm{T}"
    unit: ClassVar[str] = "GeV"

    def is_irc_safe(self) -> bool:
        return True

    def __call__(self, jets: Jets) -> Floats:
        return jets.pt
