"""Subtracting the medium partons that a generator drew into the jet: JETSCAPE's holes, JEWEL's scattering centres."""

from dataclasses import replace

import numpy as np

from jqexp.core.arrays import Floats, Ints, kernel
from jqexp.core.particles import Particles


def subtract_holes(particles: Particles, holes: Particles, max_distance: float) -> Particles:
    """Holes and particles cancel their pT, nearest pair first, as in constituent subtraction.

    A particle keeps its direction and mass, and may end with zero pT. What is left of the holes is dropped.
    """
    pt = particles.pt.copy()
    own, medium = ((each.offsets, each.rapidity, each.phi) for each in (particles.select(pt > 0), holes))
    left = pt[pt > 0]
    _cancel(left, *own, holes.pt.copy(), *medium, max_distance)
    pt[pt > 0] = left
    return replace(particles, pt=pt)


@kernel
def _cancel(
    pt: Floats,
    offsets: Ints,
    y: Floats,
    phi: Floats,
    hole_pt: Floats,
    starts: Ints,
    hole_y: Floats,
    hole_phi: Floats,
    limit: float,
) -> None:
    for event in range(len(offsets) - 1):
        pairs = []
        for i in range(offsets[event], offsets[event + 1]):
            for j in range(starts[event], starts[event + 1]):
                dphi = phi[i] - hole_phi[j]
                distance = (y[i] - hole_y[j]) ** 2 + (dphi - 2 * np.pi * np.rint(dphi / (2 * np.pi))) ** 2
                if distance < limit**2:
                    pairs.append((distance, i, j))
        for _, i, j in sorted(pairs):
            cancelled = min(pt[i], hole_pt[j])
            pt[i] -= cancelled
            hole_pt[j] -= cancelled
