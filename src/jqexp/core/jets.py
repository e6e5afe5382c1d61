"""Jets with their constituents."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from jqexp.core.arrays import Array, Floats, Ids, Ints, Mask, ratio, wrap
from jqexp.core.particles import Particles


@dataclass(frozen=True)
class Momenta:
    """The four-vector sum of each row of particles; all zero for an empty row."""

    pt: Floats
    eta: Floats
    rapidity: Floats
    phi: Floats
    mass: Floats

    @classmethod
    def of(cls, particles: Particles) -> "Momenta":
        px, py, pz, energy = (particles.sum(component) for component in particles.four_momenta())
        pt = np.hypot(px, py)
        mass = np.sqrt(np.maximum(energy**2 - pz**2 - pt**2, 0))
        eta, rapidity = np.arcsinh(ratio(pz, pt)), np.arcsinh(ratio(pz, np.hypot(pt, mass)))
        return cls(pt, eta, rapidity, np.arctan2(py, px), mass)


@dataclass(frozen=True)
class Jets:
    """One entry per jet. A cone has the `id` and the axis (`eta`, `rapidity`, `phi`) of its anchor.

    `pt` is what the view measures. A study's window applies to `anchor_pt`, which is the anchor's pT for
    a cone and equals `pt` for a clustered jet. `event`, `group` and `weight` are those of the jet's event.
    """

    particles: Particles
    id: Ids
    event: Ids
    group: Ids
    weight: Floats
    pt: Floats
    anchor_pt: Floats
    eta: Floats
    rapidity: Floats
    phi: Floats

    @classmethod
    def of(cls, particles: Particles) -> "Jets":
        """Each row of particles as an unweighted jet in an event of its own."""
        total, ids = Momenta.of(particles), np.arange(len(particles), dtype=np.uint64)
        return cls(
            particles,
            ids,
            ids,
            ids,
            np.ones(len(ids)),
            total.pt,
            total.pt,
            total.eta,
            total.rapidity,
            total.phi,
        )

    def columns(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    def __len__(self) -> int:
        return len(self.id)

    def take(self, rows: Ints) -> "Jets":
        return Jets(self.particles.take(rows), **{name: values[rows] for name, values in self.columns().items()})

    def select(self, keep: Mask) -> "Jets":
        return self.take(np.flatnonzero(keep))

    @staticmethod
    def concatenate(parts: Sequence["Jets"]) -> "Jets":
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0].columns()
        }
        return Jets(Particles.concatenate([part.particles for part in parts]), **columns)

    @cached_property
    def total(self) -> Momenta:
        """The summed four-momentum of the constituents."""
        return Momenta.of(self.particles)

    @cached_property
    def z(self) -> Floats:
        """Each constituent's pT over the pT of the constituents' sum."""
        return ratio(self.particles.pt, self.total.pt[self.particles.row])

    @cached_property
    def dy(self) -> Floats:
        return self.particles.rapidity - self.rapidity[self.particles.row]

    @cached_property
    def dphi(self) -> Floats:
        return wrap(self.particles.phi - self.phi[self.particles.row])

    @cached_property
    def dr(self) -> Floats:
        """Each constituent's distance from the jet axis in rapidity and azimuth."""
        return np.hypot(self.dy, self.dphi)
