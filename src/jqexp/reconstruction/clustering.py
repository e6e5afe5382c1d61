"""Jet finding with FastJet (arXiv:1111.6097), and cones around given axes."""

from typing import Annotated

import awkward as ak
import fastjet
import numpy as np
from pydantic import Field, PositiveFloat

from jqexp.core.arrays import Floats, Ints, kernel
from jqexp.core.particles import Particles
from jqexp.core.plugins import Model

fastjet._swig.ClusterSequence.set_fastjet_banner_stream(None)


class JetDefinition(Model):
    """Anti-kT jets in the E-scheme, stored above `min_pt` (GeV) with their axis in abs(eta) < `max_eta`."""

    radius: Annotated[float, Field(gt=0, le=1.5)] = 0.4
    max_eta: Annotated[float, Field(gt=0, le=8)] = 2.0
    min_pt: PositiveFloat = 60.0


def cluster(events: Particles, radius: float, min_pt: float) -> tuple[Particles, Ints]:
    """The constituents of each anti-kT jet above `min_pt`, and the event that each jet is in."""
    if len(events.pt) == 0:
        return Particles.of(np.zeros(0, int)), np.zeros(0, np.int64)
    momenta = ak.zip(dict(zip(("px", "py", "pz", "E"), events.four_momenta(), strict=True)))
    definition = fastjet.JetDefinition(fastjet.antikt_algorithm, radius)
    found = fastjet.ClusterSequence(ak.unflatten(momenta, events.counts), definition).constituent_index(min_pt)
    event = np.repeat(np.arange(len(events)), ak.to_numpy(ak.num(found)))
    counts = ak.to_numpy(ak.num(ak.flatten(found)))
    index = ak.to_numpy(ak.flatten(found, axis=None)) + np.repeat(events.offsets[event], counts)
    return events.gather(index, counts), event


def cones(events: Particles, event: Ints, y: Floats, phi: Floats, radius: float) -> Particles:
    """For each axis, the particles of its event within `radius` in rapidity and azimuth."""
    return events.gather(*_inside(events.offsets, events.rapidity, events.phi, event, y, phi, radius))


@kernel
def _inside(
    offsets: Ints, y: Floats, phi: Floats, event: Ints, axis_y: Floats, axis_phi: Floats, radius: float
) -> tuple[Ints, Ints]:
    index = []
    counts = np.zeros(len(event), np.int64)
    for axis, row in enumerate(event):
        for i in range(offsets[row], offsets[row + 1]):
            dphi = phi[i] - axis_phi[axis]
            dphi -= 2 * np.pi * np.rint(dphi / (2 * np.pi))
            if (y[i] - axis_y[axis]) ** 2 + dphi**2 < radius**2:
                index.append(i)
                counts[axis] += 1
    return np.array(index, np.int64), counts
