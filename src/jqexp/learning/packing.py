"""Particles as network inputs, in packed batches: flat rows with the index of their jet, and no padding."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Array, Floats, Ints, offsets_of, ratio
from jqexp.core.jets import Jets
from jqexp.core.particles import positions
from jqexp.core.spill import joined
from jqexp.learning.neighbourhoods import neighbourhoods

# Keeps log(dR) finite and smooth for a particle on the axis.
_CORE = 0.005
_JETS_AT_ONCE = 2000
# Photons, neutral and charged pions, charged and neutral kaons, protons, neutrons, electrons, muons.
_SPECIES = ((22,), (111,), (211,), (321,), (130, 310, 311), (2212,), (2112,), (11,), (13,))


def momentum_fractions(jets: Jets) -> Floats:
    """z = pT / sum(pT), which adds up under a collinear split."""
    return ratio(jets.particles.pt, jets.particles.sum(jets.particles.pt)[jets.particles.row])


def radial_features(jets: Jets) -> list[Floats]:
    return [jets.dr, np.log(jets.dr + _CORE)]


def pairwise_features(jets: Jets) -> list[Floats]:
    return neighbourhoods(jets.particles.offsets, momentum_fractions(jets), jets.dy, jets.dphi)


def species_features(jets: Jets) -> list[Floats]:
    """One indicator for each kind of particle; a kind not listed has none set."""
    return [np.isin(np.abs(jets.particles.pid), codes).astype(np.float64) for codes in _SPECIES]


@dataclass(frozen=True)
class Packed:
    """Features and momentum fraction of each particle, with jet i at `offsets[i]:offsets[i + 1]`."""

    features: Floats
    z: Floats
    offsets: Ints

    @classmethod
    def of(cls, jets: Jets, features: Callable[[Jets], list[Floats]], rows: Ints | None = None) -> "Packed":
        """Of all jets or of these rows, piece by piece, so that batches can stream from disk if need be."""
        flat = joined(
            {
                "features": np.stack(features(piece), axis=1, dtype=np.float32),
                "z": momentum_fractions(piece).astype(np.float32),
                "counts": piece.particles.counts,
            }
            for piece in jets.pieces(_JETS_AT_ONCE, rows)
        )
        return cls(flat["features"], flat["z"], offsets_of(flat["counts"]))

    def batch(self, rows: Ints) -> tuple[Array, ...]:
        """Features, z and jet index of these jets' particles, and each jet's particle count."""
        index, counts = positions(self.offsets, rows), self.offsets[rows + 1] - self.offsets[rows]
        jet = np.repeat(np.arange(len(rows), dtype=np.int32), counts)
        return self.features.take(index, axis=0), self.z[index], jet, counts.astype(np.float32)
