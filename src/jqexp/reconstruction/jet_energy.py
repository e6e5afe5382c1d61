"""A change of the measured jets' energy, for a systematic error."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import scipy
from pydantic import Field

from jqexp.core.arrays import Floats, Ids
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.core.plugins import Model
from jqexp.core.streams import key, mix, uniform

# In standard deviations. A smearing ends here, so that it is known which jets can reach `min_pt`.
_REACH = 4.0
# Two jets of an event differ by far more than this in azimuth, and rounding by far less.
_AZIMUTH_STEP = 1e-4


class JetEnergy(Model):
    """Scales and smears each detector-level jet, together with its constituents, for a systematic error."""

    scale: Annotated[float, Field(ge=0.5, le=2)] = 1.0
    """The factor on the jet's pT: 1.02 raises the energy scale by 2%."""
    resolution: Annotated[float, Field(ge=0, le=0.2)] = 0.0
    """The relative width of a further Gaussian smearing of the jet's pT, cut off at four standard deviations."""

    def largest_factor(self) -> float:
        return self.scale * (1 + _REACH * self.resolution)

    def factors(self, jets: Jets, events: Ids) -> Floats:
        """A jet's random number comes from its event's id and its azimuth, so it owes nothing to the chunks."""
        chance = uniform(np.round(jets.phi / _AZIMUTH_STEP).astype(np.int64), mix(events, key("jet energy")))
        noise = np.clip(scipy.special.ndtri(chance), -_REACH, _REACH)
        return self.scale * (1 + self.resolution * noise)

    def __call__(self, jets: Jets, events: Ids) -> Jets:
        factors = self.factors(jets, events)
        return replace(jets, particles=scaled(jets.particles, factors), pt=jets.pt * factors)


def scaled(particles: Particles, factors: Floats) -> Particles:
    """With each row's four-momenta multiplied by its factor."""
    of_particles = factors[particles.row]
    return replace(particles, pt=particles.pt * of_particles, mass=particles.mass * of_particles)
