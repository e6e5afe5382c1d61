"""Dijet events from PYTHIA 8 (arXiv:2203.11601)."""

import awkward as ak
import numpy as np
import pythia8mc

from jqexp.core.particles import Particles
from jqexp.readers.species import NEUTRINOS

MAX_ETA = 2.6
MIN_PT = 0.1
_BATCH = 200
_SETTINGS = (
    "Print:quiet = on",
    "Beams:eCM = 5020",
    "HardQCD:all = on",
    "PhaseSpace:pTHatMin = 90",
    "PartonLevel:MPI = off",
    "Random:setSeed = on",
)


def generate(count: int, seed: int) -> Particles:
    """The visible final particles of pp dijets at 5.02 TeV, without an underlying event."""
    pythia = pythia8mc.Pythia("", False)
    for setting in (*_SETTINGS, f"Random:seed = {seed}"):
        pythia.readString(setting)
    if not pythia.init():
        raise RuntimeError("PYTHIA 8 failed to start")
    batches: list[Particles] = []
    while (left := count - sum(map(len, batches))) > 0:
        record = pythia.nextBatch(min(left, _BATCH)).prt
        final = record[record.status > 0]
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
    return Particles.concatenate(batches)
