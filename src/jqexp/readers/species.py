"""What a PDG code says of a particle."""

from collections.abc import Callable
from functools import cache

import numpy as np
from particle import InvalidParticle, Particle, ParticleNotFound, pdgid

from jqexp.core.arrays import Array, Floats, Mask
from jqexp.core.particles import PION_MASS

PHOTON = 22
PI0 = 111
NEUTRINOS = (12, 14, 16)


def as_codes(pid: Array) -> Array:
    """Whole numbers, with 0 for anything that is too large to be a code."""
    return np.where(np.abs(pid) < 2**31, pid, 0).astype(np.int64)


def _looked_up(pid: Array, lookup: Callable[[int], float]) -> Floats:
    codes, index = np.unique(as_codes(pid), return_inverse=True)
    return np.array([lookup(int(code)) for code in codes], float)[index]


@cache
def _charge(code: int) -> float:
    return float(pdgid.charge(code) or 0)


@cache
def _mass(code: int) -> float:
    try:
        return (Particle.from_pdgid(code).mass or 0.0) / 1000
    except (InvalidParticle, ParticleNotFound):
        return PION_MASS


@cache
def _reaches_detector(code: int) -> bool:
    return bool(code == PHOTON or pdgid.is_lepton(code) or pdgid.is_hadron(code) or pdgid.is_nucleus(code))


def pdg_charge(pid: Array) -> Floats:
    """In units of e, and 0 for an unknown code."""
    return _looked_up(pid, _charge)


def pdg_mass(pid: Array) -> Floats:
    """In GeV, and the charged pion's for an unknown code."""
    return _looked_up(pid, _mass)


def is_observable(pid: Array) -> Mask:
    """Whether each is a hadron, a nucleus, a lepton or a photon, rather than a parton or a generator's own object."""
    return _looked_up(pid, _reaches_detector) != 0
