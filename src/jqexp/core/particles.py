"""Lists of particles, packed into flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np

from jqexp.core.arrays import Array, Floats, Ints, Mask, offsets_of
from jqexp.core.errors import InputError

PION_MASS = 0.13957


@dataclass(frozen=True)
class Particles:
    """Rows (events or jets) of particles: row i is `offsets[i]:offsets[i + 1]` of each column.

    Momenta and masses are in GeV. `pid` and `charge` are 0 where the input has none, and `background`
    marks the particles that an embedding added.
    """

    offsets: Ints
    pt: Floats
    eta: Floats
    phi: Floats
    mass: Floats
    pid: Ints
    charge: Floats
    background: Mask

    @classmethod
    def of(cls, counts: Array, **columns: Any) -> "Particles":
        """Rows of these lengths. A column may be one value for all, and is 0 when left out."""
        offsets = offsets_of(counts)
        return cls(
            offsets,
            **{name: np.full(offsets[-1], columns.get(name, 0), dtype) for name, dtype in _TYPES.items()},
        )

    @classmethod
    def from_awkward(cls, rows: Any) -> "Particles":
        """From rows x particles x {pt, eta, phi[, mass, pid, charge]}, without particles of zero pT."""
        rows = ak.Array(rows)
        counts = ak.to_numpy(ak.num(rows)) if len(rows) else np.zeros(0, int)
        if counts.sum() == 0:
            return cls.of(counts)
        if missing := {"pt", "eta", "phi"} - set(rows.fields):
            raise InputError(f"particles need the fields pt, eta and phi; missing: {sorted(missing)}")
        names = [name for name in _TYPES if name in rows.fields]
        particles = cls.of(counts, **{name: ak.to_numpy(ak.flatten(rows[name])) for name in names})
        if not np.isfinite(particles.pt + particles.eta + particles.phi + particles.mass).all():
            raise InputError("a particle has a non-finite momentum")
        if (particles.pt < 0).any():
            raise InputError("a particle has a negative pT")
        return particles.select(particles.pt > 0)

    def to_awkward(self) -> ak.Array:
        return ak.unflatten(ak.zip(self.columns()), self.counts)

    def columns(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    def __getstate__(self) -> dict[str, Any]:
        """Without cached properties, so that equal values pickle and hash equally."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def in_single_precision(self) -> "Particles":
        """Return them as experiments' files hold them, for storing."""
        momenta: dict[str, Any] = {
            name: getattr(self, name).astype(np.float32) for name in ("pt", "eta", "phi", "mass")
        }
        return replace(self, **momenta)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def counts(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def row(self) -> Ints:
        """The row that each particle belongs to."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def rapidity(self) -> Floats:
        """asinh(pT sinh(eta) / mT). For a massless particle, as most of a background's are, that is eta."""
        massive = np.flatnonzero(self.mass != 0)
        pt = self.pt[massive]
        rapidity = np.array(self.eta)
        rapidity[massive] = np.arcsinh(pt * np.sinh(self.eta[massive]) / np.sqrt(pt**2 + self.mass[massive] ** 2))
        return rapidity

    def four_momenta(self) -> tuple[Floats, Floats, Floats, Floats]:
        """px, py, pz and E of each particle."""
        pz = self.pt * np.sinh(self.eta)
        energy = np.sqrt(self.pt**2 + pz**2 + self.mass**2)
        return self.pt * np.cos(self.phi), self.pt * np.sin(self.phi), pz, energy

    def sum(self, values: Array) -> Floats:
        """The sum of a per-particle quantity over each row."""
        return np.bincount(self.row, values, len(self)).astype(np.float64, copy=False)

    def max(self, values: Floats) -> Floats:
        """The largest value of a positive per-particle quantity in each row, 0 for an empty row."""
        largest = np.zeros(len(self))
        np.maximum.at(largest, self.row, values)
        return largest

    def gather(self, index: Ints, counts: Array) -> "Particles":
        """New rows of these lengths, from the particles at these flat positions."""
        return Particles(offsets_of(counts), **{name: values[index] for name, values in self.columns().items()})

    def select(self, keep: Mask) -> "Particles":
        """The same rows, with only the marked particles."""
        index = np.flatnonzero(keep)
        if len(index) == len(keep):
            return self
        return self.gather(index, np.diff(np.searchsorted(index, self.offsets)))

    def take(self, rows: Ints) -> "Particles":
        """These rows, in this order."""
        return self.gather(positions(self.offsets, rows), self.offsets[rows + 1] - self.offsets[rows])

    @staticmethod
    def concatenate(parts: Sequence["Particles"]) -> "Particles":
        """The rows of each part, one part after another."""
        columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _TYPES}
        return Particles(offsets_of(np.concatenate([part.counts for part in parts])), **columns)

    def overlay(self, other: "Particles") -> "Particles":
        """Each row followed by the same row of `other`."""
        # Inserting copies the long runs of `other`, a background, as wholes.
        places = np.repeat(other.offsets[:-1], self.counts)
        columns = {}
        for name, own in self.columns().items():
            others = getattr(other, name)
            columns[name] = np.insert(others.astype(np.result_type(own, others), copy=False), places, own)
        return Particles(self.offsets + other.offsets, **columns)


_TYPES = dict.fromkeys(("pt", "eta", "phi", "mass"), "f8") | {"pid": "i4", "charge": "f4", "background": "?"}


def positions(offsets: Ints, rows: Ints) -> Ints:
    """The flat positions of all entries of these rows."""
    counts = offsets[rows + 1] - offsets[rows]
    starts = offsets_of(counts)
    return np.arange(starts[-1]) + np.repeat(offsets[rows] - starts[:-1], counts)
