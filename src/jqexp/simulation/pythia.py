"""Dijet events from PYTHIA 8 (arXiv:2203.11601)."""

from typing import Any

import awkward as ak
import numpy as np
import pythia8mc

from jqexp.core.arrays import Floats
from jqexp.core.particles import Particles
from jqexp.core.streams import key
from jqexp.readers.species import NEUTRINOS

MAX_ETA = 2.6
MIN_PT = 0.1
_BATCH = 200
_SETTINGS = (
    "Print:quiet = on",
    "Beams:eCM = 5020",
    "Random:setSeed = on",
)
# As the LHC's experiments define their truth: what flies over 10 mm on average does not decay.
LONG_LIVED_ARE_STABLE = ("ParticleDecays:limitTau0 = on", "ParticleDecays:tau0Max = 10")


def pythia_seed(*parts: int | str) -> int:
    """From any names and numbers. PYTHIA takes 1 to 900 million."""
    return key(*parts) % 900_000_000 + 1


def generate(count: int, seed: int) -> Particles:
    """The visible final particles of pp dijets at 5.02 TeV, without an underlying event."""
    particles, _ = _generated(count, seed, "PhaseSpace:pTHatMin = 90", "PartonLevel:MPI = off")
    return particles


def whole_events(count: int, seed: int, pthat: tuple[float, float]) -> tuple[Particles, float]:
    """The same with the underlying event, in this range of pT-hat, and that range's cross section in mb."""
    limits = f"PhaseSpace:pTHatMin = {pthat[0]}", f"PhaseSpace:pTHatMax = {pthat[1]}"
    return _generated(count, seed, *limits, *LONG_LIVED_ARE_STABLE)


def _generated(count: int, seed: int, *settings: str) -> tuple[Particles, float]:
    pythia = started(seed, "HardQCD:all = on", *settings)
    particles, _ = next_events(pythia, count)
    return particles, pythia.infoPython().sigmaGen()


def started(seed: int, *settings: str) -> Any:
    """Return a generator at 5.02 TeV with these settings."""
    pythia = pythia8mc.Pythia("", False)
    for setting in (*_SETTINGS, *settings, f"Random:seed = {seed}"):
        pythia.readString(setting)
    if not pythia.init():
        raise RuntimeError("PYTHIA 8 failed to start")
    return pythia


def next_events(pythia: Any, count: int) -> tuple[Particles, Floats]:
    """Return the visible final particles of this many events, and the events' weights."""
    batches: list[Particles] = []
    weights = []
    while (left := count - sum(map(len, batches))) > 0:
        batch = pythia.nextBatch(min(left, _BATCH))
        weights.append(ak.to_numpy(batch.info.weights[:, 0]))
        final = batch.prt[batch.prt.status > 0]
        px, py, pz, mass, pid = (
            ak.to_numpy(ak.flatten(values)) for values in (final.p.px, final.p.py, final.p.pz, final.m, final.id)
        )
        pt = np.hypot(px, py)
        species, index = np.unique(pid, return_inverse=True)
        charge = np.array([pythia.particleData.charge(int(code)) for code in species])[index]
        eta = np.arcsinh(pz / np.maximum(pt, 1e-9))
        particles = Particles.of(
            ak.to_numpy(ak.num(final)),
            pt=pt,
            eta=eta,
            phi=np.arctan2(py, px),
            mass=mass,
            pid=pid,
            charge=charge,
        )
        batches.append(particles.select((pt > MIN_PT) & (np.abs(eta) < MAX_ETA) & ~np.isin(abs(pid), NEUTRINOS)))
    return Particles.concatenate(batches), np.concatenate(weights)
