"""Subtracting the medium partons that a generator drew into the jet: holes, or JEWEL's scattering centres."""

from dataclasses import replace

import numpy as np

from jqexp.core.arrays import Floats, Ints, kernel, ratio
from jqexp.core.particles import Particles


def subtract_holes(particles: Particles, holes: Particles, max_distance: float) -> Particles:
    """JEWEL's constituent subtraction (arXiv:2207.14814), for the holes of any generator.

    With m_delta = sqrt(m^2 + pT^2) - pT, a four-momentum is

        (E, px, py, pz) = ((pT + m_delta) cosh y, pT cos phi, pT sin phi, (pT + m_delta) sinh y).

    Particles and holes within `max_distance` in (y, phi) cancel their pT and their m_delta, nearest pair first. A
    particle keeps its y and phi, and may end with zero pT. What is left of the holes is dropped.
    """
    if len(holes.pt) == 0:
        return particles
    is_moving = particles.pt > 0
    moving = particles.select(is_moving)
    left, hole_left = _pt_and_m_delta(moving), _pt_and_m_delta(holes)
    before = left.copy()
    _cancel(
        left,
        moving.offsets,
        moving.rapidity,
        moving.phi,
        hole_left,
        holes.offsets,
        holes.rapidity,
        holes.phi,
        max_distance,
    )
    is_changed = (left != before).any(axis=1)
    changed = np.flatnonzero(is_moving)[is_changed]
    new_pt, m_delta = left[is_changed].T
    pz = (new_pt + m_delta) * np.sinh(moving.rapidity[is_changed])
    pt, eta, mass = particles.pt.copy(), particles.eta.copy(), particles.mass.copy()
    pt[changed] = new_pt
    eta[changed] = np.arcsinh(ratio(pz, new_pt))
    mass[changed] = np.sqrt(m_delta * (m_delta + 2 * new_pt))
    return replace(particles, pt=pt, eta=eta, mass=mass)


def _pt_and_m_delta(particles: Particles) -> Floats:
    return np.column_stack([particles.pt, np.hypot(particles.pt, particles.mass) - particles.pt])


@kernel
def _cancel(
    left: Floats,
    offsets: Ints,
    y: Floats,
    phi: Floats,
    hole_left: Floats,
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
            for quantity in range(2):
                cancelled = min(left[i, quantity], hole_left[j, quantity])
                left[i, quantity] -= cancelled
                hole_left[j, quantity] -= cancelled
