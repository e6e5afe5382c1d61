"""Jets with their constituents."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np

from jqexp.core.arrays import Array, Floats, Ids, Ints, Mask, offsets_of, ratio, wrap
from jqexp.core.particles import Particles
from jqexp.core.spill import joined

_PIECE = 20_000


@dataclass(frozen=True)
class Momenta:
    """The four-vector sum of each row of particles; all zero for an empty row."""

    pt: Floats
    eta: Floats
    rapidity: Floats
    phi: Floats
    mass: Floats

    @classmethod
    def of(cls, particles: Particles) -> "Momenta":
        px, py, pz, energy = (particles.sum(component) for component in particles.four_momenta())
        pt = np.hypot(px, py)
        mass = np.sqrt(np.maximum(energy**2 - pz**2 - pt**2, 0))
        eta, rapidity = np.arcsinh(ratio(pz, pt)), np.arcsinh(ratio(pz, np.hypot(pt, mass)))
        return cls(pt, eta, rapidity, np.arctan2(py, px), mass)


def _summed_pt(particles: Particles) -> Floats:
    px = particles.sum(particles.pt * np.cos(particles.phi))
    py = particles.sum(particles.pt * np.sin(particles.phi))
    return np.hypot(px, py)


@dataclass(frozen=True)
class Jets:
    """One entry per jet. A cone has the `id` and the axis (`eta`, `rapidity`, `phi`) of its anchor.

    `pt` is what the view measures. A study's window applies to `anchor_pt`, which is the anchor's pT for
    a cone and equals `pt` for a clustered jet. `event`, `group`, `weight` and the `scalars`, such as
    `centrality`, are those of the jet's event. `rho` is the density that was subtracted from it, or 0.

    `removed_pt` is what a threshold or a grooming took from the pT of the constituents' sum. `backgrounds` are two
    samples of the background under each jet, placed around its axis, if the view measures them.
    """

    particles: Particles
    id: Ids
    event: Ids
    group: Ids
    weight: Floats
    pt: Floats
    anchor_pt: Floats
    eta: Floats
    rapidity: Floats
    phi: Floats
    radius: Floats
    rho: Floats
    removed_pt: Floats
    scalars: dict[str, Array] = field(default_factory=dict)
    backgrounds: tuple[Particles, ...] = ()

    @classmethod
    def of(cls, particles: Particles, radius: float = 0.4) -> "Jets":
        """Each row of particles as an unweighted jet in an event of its own."""
        total, ids = Momenta.of(particles), np.arange(len(particles), dtype=np.uint64)
        return cls(
            particles,
            id=ids,
            event=ids,
            group=ids,
            weight=np.ones(len(ids)),
            pt=total.pt,
            anchor_pt=total.pt,
            eta=total.eta,
            rapidity=total.rapidity,
            phi=total.phi,
            radius=np.full(len(ids), radius),
            rho=np.zeros(len(ids)),
            removed_pt=np.zeros(len(ids)),
        )

    def columns(self) -> dict[str, Array]:
        """What every jet has, whatever its sample."""
        names = [each.name for each in fields(self) if each.name not in ("particles", "scalars", "backgrounds")]
        return {name: getattr(self, name) for name in names}

    def __getstate__(self) -> dict[str, Any]:
        """Without cached properties, so that equal values pickle and hash equally."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __len__(self) -> int:
        return len(self.id)

    def take(self, rows: Ints) -> "Jets":
        columns = {name: values[rows] for name, values in self.columns().items()}
        scalars = {name: values[rows] for name, values in self.scalars.items()}
        backgrounds = tuple(each.take(rows) for each in self.backgrounds)
        return Jets(self.particles.take(rows), scalars=scalars, backgrounds=backgrounds, **columns)

    def select(self, keep: Mask) -> "Jets":
        rows = np.flatnonzero(keep)
        return self.take(rows) if len(rows) <= _PIECE else Jets.concatenate(self.pieces(_PIECE, rows))

    def within(self, pt: tuple[float, float] | None) -> Mask:
        """Whether low <= anchor pT < high."""
        low, high = pt or (-np.inf, np.inf)
        return (self.anchor_pt >= low) & (self.anchor_pt < high)

    def pieces(self, size: int, rows: Ints | None = None) -> Iterator["Jets"]:
        """The jets, or these rows of them, in order and at most `size` at a time."""
        rows = np.arange(len(self)) if rows is None else rows
        return (self.take(rows[start : start + size]) for start in range(0, max(len(rows), 1), size))

    def above(self, min_constituent_pt: float) -> "Jets":
        """The same jets, with their pT and axes, but without their softer constituents."""
        backgrounds = tuple(each.select(each.pt > min_constituent_pt) for each in self.backgrounds)
        return replace(self.keeping(self.particles.pt > min_constituent_pt), backgrounds=backgrounds)

    def keeping(self, is_kept: Mask) -> "Jets":
        """The same jets, with their pT and axes, but with only these constituents and no `backgrounds`."""
        kept = self.particles.select(is_kept)
        return replace(self, particles=kept, removed_pt=self.whole_pt - _summed_pt(kept), backgrounds=())

    def with_kept_z(self) -> "Jets":
        """As if nothing had been removed, so that z is over the sum of the constituents that are left."""
        return replace(self, removed_pt=np.zeros(len(self)))

    @staticmethod
    def concatenate(parts: Iterable["Jets"]) -> "Jets":
        """The parts one after another, with the scalars that all of them have, and without `backgrounds` unless all do.

        A large result lives in temporary files rather than in memory.
        """
        scalars_of_parts: list[dict[str, Array]] = []
        background_counts = []

        def flat_pieces() -> Iterator[dict[str, Array]]:
            for part in parts:
                scalars_of_parts.append(part.scalars)
                background_counts.append(len(part.backgrounds))
                for piece in part.pieces(_PIECE) if len(part) > _PIECE else [part]:
                    yield piece.columns()
                    for number, particles in enumerate((piece.particles, *piece.backgrounds)):
                        listed = particles.columns() | {"counts": particles.counts}
                        yield {f"{number}.{name}": values for name, values in listed.items()}

        def particles_of(number: int) -> Particles:
            listed = {name.partition(".")[2]: values for name, values in flat.items() if name.startswith(f"{number}.")}
            return Particles(offsets_of(listed.pop("counts")), **listed)

        flat: dict[str, Any] = joined(flat_pieces())
        columns = {name: values for name, values in flat.items() if "." not in name}
        backgrounds = tuple(particles_of(1 + number) for number in range(min(background_counts)))
        shared = [name for name in scalars_of_parts[0] if all(name in each for each in scalars_of_parts)]
        scalars = {name: np.concatenate([each[name] for each in scalars_of_parts]) for name in shared}
        return Jets(particles_of(0), scalars=scalars, backgrounds=backgrounds, **columns)

    def to_awkward(self) -> ak.Array:
        """A record for each jet: its columns, its event's `scalars`, and its `constituents`."""
        contents: dict[str, Any] = self.columns() | {"constituents": self.particles.to_awkward()}
        if self.scalars:
            contents["scalars"] = ak.zip(self.scalars)
        return ak.zip(contents, depth_limit=1)

    @cached_property
    def total(self) -> Momenta:
        """The summed four-momentum of the constituents."""
        return Momenta.of(self.particles)

    @cached_property
    def whole_pt(self) -> Floats:
        """The pT of the constituents' sum, before any threshold or grooming."""
        return _summed_pt(self.particles) + self.removed_pt

    @cached_property
    def remembered(self) -> dict[Any, Any]:
        """Work that several observables of these jets share, such as a reclustering, under a key of their choice."""
        return {}

    @cached_property
    def z(self) -> Floats:
        """Each constituent's pT over `whole_pt`."""
        return ratio(self.particles.pt, self.whole_pt[self.particles.row])

    @cached_property
    def dy(self) -> Floats:
        return self.particles.rapidity - self.rapidity[self.particles.row]

    @cached_property
    def dphi(self) -> Floats:
        return wrap(self.particles.phi - self.phi[self.particles.row])

    @cached_property
    def dr(self) -> Floats:
        """Each constituent's distance from the jet axis in rapidity and azimuth."""
        return np.hypot(self.dy, self.dphi)
