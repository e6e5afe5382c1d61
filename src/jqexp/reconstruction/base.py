"""What every subtractor does."""

from abc import abstractmethod
from typing import Any, ClassVar

import awkward as ak

from jqexp.core.particles import Particles
from jqexp.core.plugins import Acceptance, Plugin


class Subtractor(Plugin, Acceptance):
    """Removes the underlying event within abs(eta) < `max_eta`, and drops the particles outside."""

    kind: ClassVar[str] = "subtractor"

    @abstractmethod
    def subtract(self, events: Particles) -> Particles:
        """What is left of each event."""

    def __call__(self, particles: Any) -> ak.Array:
        """Subtract awkward events x particles x {pt, eta, phi[, mass]}, or the particles of one event."""
        given = ak.Array(particles)
        if given.ndim == 1 and given.fields:
            return self(ak.unflatten(given, len(given)))[0]
        return self.subtract(Particles.from_awkward(given)).to_awkward()
