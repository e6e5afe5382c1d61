"""SoftKiller (arXiv:1407.0408)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from jqexp.core.particles import Particles
from jqexp.reconstruction.base import Subtractor
from jqexp.reconstruction.grid import Grid


class SoftKiller(Subtractor):
    """Drops all particles below the pT that leaves half of the cells of a grid empty (arXiv:1407.0408)."""

    type: Literal["soft_killer"] = "soft_killer"
    grid_size: Annotated[float, Field(ge=0.02)] = 0.4
    """The side of a cell in rapidity and azimuth. Larger cells give a higher pT threshold."""

    def subtract(self, events: Particles) -> Particles:
        grid = Grid.of(self.max_eta, self.grid_size)
        hardest = np.zeros((len(events), len(grid) + 1))
        np.maximum.at(hardest.reshape(-1), grid.cells(events), events.pt)
        threshold = np.sort(hardest[:, :-1], axis=1)[:, len(grid) // 2]
        left = events.select(events.pt > np.repeat(threshold, events.counts))
        return left.select(np.abs(left.eta) <= self.max_eta)
