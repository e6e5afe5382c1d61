"""What every subtractor does."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import awkward as ak
import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.core.plugins import Acceptance, Plugin
from jqexp.reconstruction.acceptance import Background


class Subtractor(Plugin, Acceptance):
    """A subtractor removes the underlying event within its `max_eta`, and drops the particles outside.

    Where a sample's background ends inside `max_eta`, the subtraction ends there too.
    """

    kind: ClassVar[str] = "subtractor"

    @abstractmethod
    def subtract(self, events: Particles) -> Particles:
        """What is left of each event."""

    def rho(self, events: Particles) -> Floats:
        """Each event's background density in GeV, or 0 if the method measures none."""
        return np.zeros(len(events))

    def __call__(self, particles: Any) -> ak.Array:
        """Subtract awkward events x particles x {pt, eta, phi[, mass]}, or the particles of one event.

        Unless `max_eta` is given, the subtraction ends where the background does.
        """
        given = ak.Array(particles)
        if given.ndim == 1 and given.fields:
            return self(ak.unflatten(given, len(given)))[0]
        events = Particles.from_awkward(given)
        if "max_eta" in self.model_fields_set:
            return self.subtract(events).to_awkward()
        edge = Background.of(events, self.max_eta).edge()
        return self.model_copy(update={"max_eta": edge}).subtract(events).to_awkward()


@dataclass(frozen=True)
class Catchment:
    """Unsubtracted jets with the ghosts that they caught. A ghost's pT is the background that it stands for."""

    jets: Jets
    ghosts: Particles
    is_cone: bool


class JetSubtractor(Subtractor):
    """Acts on each jet after jet finding."""

    def subtract(self, events: Particles) -> Particles:
        return events.select(np.abs(events.eta) <= self.max_eta)

    @abstractmethod
    def ghosts(self, events: Particles) -> Particles:
        """Each event's background, as a particle on each cell of a fine grid."""

    @abstractmethod
    def subtract_jets(self, caught: Catchment) -> Jets:
        """The jets with their `pt`, and perhaps their constituents, corrected."""
