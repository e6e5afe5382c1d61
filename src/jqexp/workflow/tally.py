"""Histograms of a chunk's events and particles, for the plots of a sample's inputs.

A bin is known by its number alone, so no range must be chosen beforehand and the tallies of chunks add up.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from jqexp.core.arrays import Array, Floats, wrap
from jqexp.core.events import Events
from jqexp.core.particles import Particles
from jqexp.core.streams import key, uniform
from jqexp.readers.values import is_marker
from jqexp.reconstruction.density import grid_median

WIDTHS = {
    # Of the logarithm: ten bins to a decade for particles, and twenty for pT-hat.
    "pt": np.log(10) / 10,
    "pthat": np.log(10) / 20,
    "eta": 0.1,
    # Two bins to each of the 18 sectors of a TPC.
    "phi": 2 * np.pi / 36,
    "vz": 1.0,
    "centrality": 1.0,
    "random_cones": 2.5,
}
LOGARITHMIC = ("pt", "pthat")
# Of crowded events only a share is looked at, so that each costs about as much as this many particles would.
_PARTICLES_PER_EVENT = 200
# In GeV. Particles above it are rare, and all are counted.
_HARD_PT = 5.0
_CONES = 6
# The side of a cell for rho, as the subtractors have it by default.
_GRID_SIZE = 1.0
_RUN_SCALARS = ("run", "run_number")
NO_RUN = -1
WEIGHT_POWERS = (1, 2, 1, 2, 2, 1, 2, 2)
"""In the sums of a run."""


@dataclass
class Tally:
    """`bins[name][number]` is a sum of weights and that of their squares.

    `runs[run]` has sums over its events, which have the weight w, t tracks and j jets: of w and w^2; of w t, w^2 t and
    w^2 t^2; and of w j, w^2 j and w^2 j^2.
    """

    bins: dict[str, dict[int, list[float]]] = field(default_factory=dict)
    runs: dict[int, list[float]] = field(default_factory=dict)

    def fill(self, name: str, values: Array, weights: Floats) -> None:
        is_known = np.isfinite(values) & ((values > 0) | (name not in LOGARITHMIC))
        if not is_known.all():
            values = values[is_known]
            weights = weights[is_known]
        if len(values) == 0:
            return
        scaled = (np.log(values) if name in LOGARITHMIC else values) / WIDTHS[name]
        # Whatever lies further out is a fault, and gathers in the last bin.
        numbers = np.floor(np.clip(scaled, -1000, 1000)).astype(np.int64)
        first = numbers.min()
        sums = np.column_stack([np.bincount(numbers - first, weights**power) for power in (1, 2)])
        _add(self.bins.setdefault(name, {}), ((first + n, sums[n]) for n in np.flatnonzero(sums[:, 1])))

    def add_events(self, events: Events, particles: Particles, cones: tuple[float, float] | None) -> None:
        """`cones` are the radius of the random cones and the abs(eta) that they stay within, if there are to be any."""
        for name in ("vz", "centrality"):
            if name in events.scalars:
                values = events.scalars[name]
                self.fill(name, np.where(is_marker(values), np.nan, values), events.weight)
        chance = np.minimum(_PARTICLES_PER_EVENT / np.maximum(particles.counts, 1), 1)
        chosen = np.flatnonzero(uniform(events.id, key("tally")) < chance)
        weights = (events.weight / chance)[chosen]
        some = particles.take(chosen)
        of_particles = weights[some.row]
        self.fill("eta", some.eta, of_particles)
        self.fill("phi", some.phi % (2 * np.pi), of_particles)
        is_soft = some.pt <= _HARD_PT
        self.fill("pt", some.pt[is_soft], of_particles[is_soft])
        hard = np.flatnonzero(particles.pt > _HARD_PT)
        self.fill("pt", particles.pt[hard], events.weight[np.searchsorted(particles.offsets, hard, "right") - 1])
        if cones and len(chosen):
            self._add_cones(events.id[chosen], some, weights, *cones)

    def _add_cones(self, ids: Array, events: Particles, weights: Floats, radius: float, max_eta: float) -> None:
        """Their pT less rho times their area. They share an eta, and lie evenly around the azimuth."""
        eta = (2 * uniform(ids, key("cone eta")) - 1) * max(max_eta - radius, 0)
        phi = 2 * np.pi * uniform(ids, key("cone phi"))
        near = np.flatnonzero(np.abs(events.eta - eta[events.row]) < radius)
        row = events.row[near]
        expected = grid_median(events, max_eta, _GRID_SIZE) * np.pi * radius**2
        for turn in np.arange(_CONES) * 2 * np.pi / _CONES:
            distance = np.hypot(events.eta[near] - eta[row], wrap(events.phi[near] - phi[row] - turn))
            in_cone = np.bincount(row, events.pt[near] * (distance < radius), len(events))
            self.fill("random_cones", in_cone - expected, weights / _CONES)

    def add_runs(self, events: Events, particles: Particles, rows_of_jets: Array) -> None:
        """Of the events as they were read. Without a run's number, all are of one run."""
        if "pthat" in events.scalars:
            self.fill("pthat", events.scalars["pthat"].astype(np.float64), events.weight)
        runs = next((events.scalars[name] for name in _RUN_SCALARS if name in events.scalars), None)
        runs = np.full(len(events), NO_RUN) if runs is None else np.nan_to_num(runs, nan=NO_RUN).astype(np.int64)
        w = events.weight
        columns = [w, w**2]
        for count in (particles.counts, np.bincount(rows_of_jets, minlength=len(events))):
            columns += [w * count, w**2 * count, w**2 * count**2]
        numbers, place = np.unique(runs, return_inverse=True)
        sums = np.column_stack([np.bincount(place, each, len(numbers)) for each in columns])
        _add(self.runs, zip(numbers, sums, strict=True))


def _add(table: dict[int, list[float]], items: Iterable[tuple[int, Floats]]) -> None:
    for number, sums in items:
        table[int(number)] = np.add(table.get(int(number), 0), sums).tolist()
