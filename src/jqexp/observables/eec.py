"""The energy-energy correlator inside jets (arXiv:2004.11381)."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import PositiveFloat

from jqexp.core.arrays import Floats, Ints, kernel, wrap
from jqexp.core.jets import Jets
from jqexp.observables.base import Correlator
from jqexp.observables.reclustering import distance2


class EnergyCorrelator(Correlator):
    """Every ordered pair of different constituents, at its dR and with the weight (z_i z_j)^power."""

    type: Literal["eec"] = "eec"
    latex: ClassVar[str] = r"R_\mathrm{L}"
    power: PositiveFloat = 1.0

    def histograms(self, jets: Jets, edges: Floats) -> Floats:
        particles = jets.particles
        return _pairs(particles.offsets, jets.z**self.power, particles.rapidity, wrap(particles.phi), edges)


@kernel
def _pairs(offsets: Ints, weight: Floats, y: Floats, phi: Floats, edges: Floats) -> Floats:
    filled = np.zeros((len(offsets) - 1, len(edges) + 1))
    for jet, histogram in enumerate(filled):
        for i in range(offsets[jet], offsets[jet + 1]):
            for j in range(offsets[jet], i):
                dr = np.sqrt(distance2(y[i], phi[i], y[j], phi[j]))
                histogram[np.searchsorted(edges, dr, side="right")] += 2 * weight[i] * weight[j]
    return filled[:, 1:-1]
