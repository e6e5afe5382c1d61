"""The background's pT per unit area."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from jqexp.core.arrays import Floats, ratio
from jqexp.core.jets import Momenta
from jqexp.core.particles import Particles
from jqexp.core.plugins import Acceptance
from jqexp.reconstruction.clustering import cluster_with_ghosts
from jqexp.reconstruction.grid import Grid

_KT_RADIUS = 0.4
_EXCLUDED_JETS = 2
_FLOW_MAX_PT = 5.0


def grid_median(events: Particles, max_y: float, size: float) -> Floats:
    """Each event's rho in GeV: the median over grid cells of their summed pT over their area."""
    grid = Grid.of(max_y, size)
    summed = np.bincount(grid.cells(events), events.pt, len(events) * (len(grid) + 1))
    return np.median(summed.reshape(-1, len(grid) + 1)[:, :-1], axis=1) / grid.area


def kt_median(events: Particles, grid: Grid) -> Floats:
    """The median pT over area of the kT jets that lie wholly on the grid, less the two hardest of them."""
    inside = events.select(np.abs(events.eta) <= grid.max_y)
    real, ghosts, event = cluster_with_ghosts(
        inside, grid.particles(np.ones((len(events), len(grid)))), _KT_RADIUS, 0, "kt"
    )
    jets = Momenta.of(real)
    rapidity = np.where(real.counts > 0, jets.rapidity, Momenta.of(ghosts).rapidity)
    rho = np.zeros(len(events))
    for row in range(len(events)):
        own = np.flatnonzero((event == row) & (np.abs(rapidity) <= max(grid.max_y - _KT_RADIUS, grid.max_y / 2)))
        own = own[np.argsort(-jets.pt[own])[_EXCLUDED_JETS:]]
        own = own[ghosts.counts[own] > 0]
        rho[row] = np.median(jets.pt[own] / (ghosts.counts[own] * grid.area)) if len(own) else 0
    return rho


def modulation(events: Particles, max_eta: float, phi: Floats) -> Floats:
    """Events x azimuths: 1 + 2 v2 cos 2(phi - psi2) + 2 v3 cos 3(phi - psi3), from each event's soft particles."""
    soft = events.select((events.pt < _FLOW_MAX_PT) & (np.abs(events.eta) <= max_eta))
    shape = np.ones((len(events), len(phi)))
    for n in (2, 3):
        for wave in (np.cos, np.sin):
            shape += 2 * np.outer(ratio(soft.sum(soft.pt * wave(n * soft.phi)), soft.sum(soft.pt)), wave(n * phi))
    return np.maximum(shape, 0)


class Density(Acceptance):
    """These subtractors first estimate each event's rho, the background's pT per unit area in rapidity and azimuth."""

    density: Literal["grid", "kt_jets"] = "grid"
    """How rho is estimated: `grid` is the median over grid cells, and `kt_jets` the median over kT jets of R = 0.4,
    less the two hardest.
    """
    grid_size: Annotated[float, Field(ge=0.05)] = 1.0
    """With `density: grid`, the side of a cell in rapidity and azimuth. It is rounded so that whole cells fit."""
    flow: bool = False
    """Whether to modulate rho in azimuth by each event's own v2 and v3, measured from its particles below 5 GeV."""
    ghost_area: Annotated[float, Field(ge=1e-4, le=1)] = 0.01
    """The area in rapidity and azimuth of each ghost, a point of the grid that stands for the background. Smaller is
    finer and slower.
    """

    @property
    def ghost_grid(self) -> Grid:
        return Grid.of(self.max_eta, np.sqrt(self.ghost_area))

    def rho(self, events: Particles) -> Floats:
        if self.density == "grid":
            return grid_median(events, self.max_eta, self.grid_size)
        return kt_median(events, self.ghost_grid)

    def ghost_pt(self, events: Particles) -> Floats:
        """Events x rows x columns of the ghost grid."""
        grid = self.ghost_grid
        pt = np.ones((len(events), grid.rows, grid.columns)) * (self.rho(events) * grid.area)[:, None, None]
        return pt * modulation(events, self.max_eta, grid.centres()[1][: grid.columns])[:, None] if self.flow else pt

    def ghosts(self, events: Particles) -> Particles:
        return self.ghost_grid.particles(self.ghost_pt(events))
