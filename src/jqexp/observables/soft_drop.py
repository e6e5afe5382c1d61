"""Soft drop (arXiv:1402.2657): the first Cambridge/Aachen splitting with z > z_cut (dR / R)^beta."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from jqexp.core.arrays import Floats, Ints, kernel
from jqexp.core.jets import Jets
from jqexp.observables.base import UNTAGGED, Observable
from jqexp.observables.reclustering import ENERGY, PHI, PT, PZ, Y, distance2, merge_history

_Z, _THETA, _MASS, _SPLITTINGS = range(4)


@kernel
def _groom(offsets: Ints, momenta: Floats, radius: Floats, z_cut: float, beta: float) -> Floats:
    groomed = np.full((len(radius), 4), UNTAGGED)
    groomed[:, _SPLITTINGS] = 0
    for jet, result in enumerate(groomed):
        count = offsets[jet + 1] - offsets[jet]
        if count < 2:
            continue
        nodes, children = merge_history(momenta[offsets[jet] : offsets[jet + 1]], False)
        parent = len(nodes) - 1
        while parent >= count:
            hard, soft = children[parent - count]
            if nodes[soft, PT] > nodes[hard, PT]:
                hard, soft = soft, hard
            z = nodes[soft, PT] / (nodes[soft, PT] + nodes[hard, PT])
            theta = np.sqrt(distance2(nodes[hard, Y], nodes[hard, PHI], nodes[soft, Y], nodes[soft, PHI])) / radius[jet]
            if z > z_cut * theta**beta:
                if result[_SPLITTINGS] == 0:
                    mass2 = nodes[parent, ENERGY] ** 2 - nodes[parent, PZ] ** 2 - nodes[parent, PT] ** 2
                    result[_Z], result[_THETA], result[_MASS] = z, theta, np.sqrt(max(mass2, 0))
                result[_SPLITTINGS] += 1
            parent = hard
    return groomed


class SoftDrop(Observable):
    groomed: ClassVar[bool] = True
    quantity: ClassVar[int]
    z_cut: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    beta: float = 0.0

    def __call__(self, jets: Jets) -> Floats:
        key = "soft drop", self.z_cut, self.beta
        if key not in jets.remembered:
            momenta = np.column_stack(jets.particles.four_momenta())
            jets.remembered[key] = _groom(jets.particles.offsets, momenta, jets.radius, self.z_cut, self.beta)
        return jets.remembered[key][:, self.quantity].copy()


class Zg(SoftDrop):
    """The softer prong's share of the pT in the soft drop splitting; -1 if untagged."""

    type: Literal["zg"] = "zg"
    latex: ClassVar[str] = r"z_\mathrm{g}"
    quantity: ClassVar[int] = _Z


class ThetaG(SoftDrop):
    """The angle of the soft drop splitting over the jet radius; -1 if untagged."""

    type: Literal["theta_g"] = "theta_g"
    latex: ClassVar[str] = r"\theta_\mathrm{g}"
    quantity: ClassVar[int] = _THETA


class GroomedMass(SoftDrop):
    """The mass after soft drop, in GeV; -1 if untagged."""

    type: Literal["groomed_mass"] = "groomed_mass"
    latex: ClassVar[str] = r"m_\mathrm{g}"
    unit: ClassVar[str] = "GeV"
    quantity: ClassVar[int] = _MASS

    def is_irc_safe(self) -> bool:
        """A collinear split can tag a jet, and so take its value from -1 to 0. A negative beta never does."""
        return self.beta < 0


class Splittings(SoftDrop):
    """The number of splittings along the harder branch that pass soft drop."""

    type: Literal["n_sd"] = "n_sd"
    latex: ClassVar[str] = r"n_\mathrm{SD}"
    groomed: ClassVar[bool] = False
    quantity: ClassVar[int] = _SPLITTINGS
