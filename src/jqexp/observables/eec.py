"""The energy-energy correlator inside jets (arXiv:2004.11381)."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import PositiveFloat

from jqexp.core.arrays import Floats, Ints, kernel, ratio, wrap
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.observables.base import Correlator
from jqexp.observables.conventions import Shares
from jqexp.observables.reclustering import distance2

Weighted = tuple[Ints, Floats, Floats, Floats]
"""Rows of particles for the kernel: their offsets, and each one's weight, rapidity and azimuth."""


class EnergyCorrelator(Shares, Correlator):
    """The energy-energy correlator: a weighted entry for every ordered pair of different constituents, at its dR."""

    type: Literal["eec"] = "eec"
    latex: ClassVar[str] = r"R_\mathrm{L}"
    subtracts_backgrounds: ClassVar[bool] = True
    power: PositiveFloat = 1.0
    """The exponent n of a pair's weight. Above 1, it suppresses pairs with a soft particle."""
    weights: Literal["z", "pt"] = "z"
    """With `z`, a pair's weight is (z_i z_j)^n, as ALICE has it. With `pt`, it is (pT_i pT_j)^n with pT in GeV, as CMS
    has it (arXiv:2503.19993).
    """

    def histograms(self, jets: Jets, edges: Floats) -> Floats:
        """The jet J is its signal S and a background B, of which A and C are two other samples.

        With XX the pairs within X, and X*Y those between X and Y in both orders, JJ = SS + S*B + BB. On average J*A
        is S*B + A*C, and AA is BB, with the background's own correlations. So

            SS = JJ - (J*A + J*C) / 2 + A*C - (AA + CC) / 2
        """
        jet = self._weighted(jets, jets.particles)
        signal = _pairs(jet, jet, True, edges)
        if not jets.backgrounds:
            return signal
        first, second = (self._weighted(jets, each) for each in jets.backgrounds)
        signal += _pairs(first, second, False, edges)
        for background in (first, second):
            signal -= _pairs(jet, background, False, edges) / 2
            signal -= _pairs(background, background, True, edges) / 2
        return signal

    def _weighted(self, jets: Jets, particles: Particles) -> Weighted:
        weight = particles.pt
        if self.weights == "z":
            weight = ratio(weight, np.maximum(self.reference_pt(jets), 0)[particles.row])
        return particles.offsets, weight**self.power, particles.rapidity, wrap(particles.phi)


def _pairs(first: Weighted, second: Weighted, is_same: bool, edges: Floats) -> Floats:
    """Jets x bins, of the pairs in both orders of one particle from each. If they are the same, of different ones."""
    return _filled(*first, *second, is_same, edges)


@kernel
def _filled(
    offsets: Ints,
    weight: Floats,
    y: Floats,
    phi: Floats,
    other_offsets: Ints,
    other_weight: Floats,
    other_y: Floats,
    other_phi: Floats,
    is_same: bool,
    edges: Floats,
) -> Floats:
    filled = np.zeros((len(offsets) - 1, len(edges) + 1))
    for jet, histogram in enumerate(filled):
        for i in range(offsets[jet], offsets[jet + 1]):
            for j in range(other_offsets[jet], i if is_same else other_offsets[jet + 1]):
                dr = np.sqrt(distance2(y[i], phi[i], other_y[j], other_phi[j]))
                histogram[np.searchsorted(edges, dr, side="right")] += 2 * weight[i] * other_weight[j]
    return filled[:, 1:-1].copy()
