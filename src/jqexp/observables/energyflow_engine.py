"""EFPs computed by EnergyFlow (arXiv:1712.07124), as a cross-check of jqexp's own sums."""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import pairwise

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.particles import Particles
from jqexp.observables.efp_program import Graph


def require_energyflow() -> None:
    if find_spec("energyflow") is None:
        raise ValueError("EnergyFlow is not installed; install jqexp's 'energyflow' extra, or remove this key")


def energyflow_sums(graphs: Sequence[Graph], jets: Particles, share: Floats, beta: float, kappa: float) -> Floats:
    """Jets x connected graphs, with z = `share`^kappa and EnergyFlow's own angles."""
    from energyflow import EFP, Measure

    measure = Measure("hadr", beta=beta, kappa=kappa, normed=False, coords="ptyphim")
    polynomials = [EFP(list(graph)) for graph in graphs]
    constituents = np.column_stack([share, jets.rapidity, jets.phi % (2 * np.pi)])
    sums = np.zeros((len(jets), len(graphs)))
    for row, (start, stop) in enumerate(pairwise(jets.offsets)):
        if start == stop:
            continue
        z, theta = measure.evaluate(constituents[start:stop])
        sums[row] = [polynomial.compute(zs=z, thetas=theta) for polynomial in polynomials]
    return sums
