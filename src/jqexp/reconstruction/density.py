"""The background's pT per unit area."""

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.particles import Particles
from jqexp.reconstruction.grid import Grid


def grid_median(events: Particles, max_y: float, size: float) -> Floats:
    """Each event's rho in GeV: the median over grid cells of their summed pT over their area."""
    grid = Grid.of(max_y, size)
    summed = np.bincount(grid.cells(events), events.pt, len(events) * (len(grid) + 1))
    return np.median(summed.reshape(-1, len(grid) + 1)[:, :-1], axis=1) / grid.area
