"""Jet shapes, with z = pT / jet pT and dR measured from the jet axis in rapidity and azimuth."""

from typing import ClassVar, Literal

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.jets import Jets
from jqexp.observables.base import Observable


class Girth(Observable):
    """sum(z dR), not divided by R."""

    type: Literal["girth"] = "girth"
    symbol: ClassVar[str] = "g"

    def __call__(self, jets: Jets) -> Floats:
        return jets.particles.sum(jets.z * jets.dr)


class Thrust(Observable):
    """sum(z dR^2), not divided by R."""

    type: Literal["thrust"] = "thrust"
    symbol: ClassVar[str] = r"\lambda_2"

    def __call__(self, jets: Jets) -> Floats:
        return jets.particles.sum(jets.z * jets.dr**2)


class Multiplicity(Observable):
    """The number of constituents."""

    type: Literal["multiplicity"] = "multiplicity"
    symbol: ClassVar[str] = r"n_\mathrm{const}"

    def __call__(self, jets: Jets) -> Floats:
        return jets.particles.counts.astype(np.float64)


class Mass(Observable):
    """The invariant mass of the constituents, in GeV."""

    type: Literal["mass"] = "mass"
    symbol: ClassVar[str] = r"m_\mathrm{jet}"
    unit: ClassVar[str] = "GeV"

    def __call__(self, jets: Jets) -> Floats:
        return jets.total.mass


class Ptd(Observable):
    """sqrt(sum(pT^2)) / sum(pT)."""

    type: Literal["ptd"] = "ptd"
    symbol: ClassVar[str] = r"p_\mathrm{T}D"

    def __call__(self, jets: Jets) -> Floats:
        particles = jets.particles
        return ratio(np.sqrt(particles.sum(particles.pt**2)), particles.sum(particles.pt))
