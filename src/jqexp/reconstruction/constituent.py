"""Event-wide constituent subtraction (arXiv:1403.3108, arXiv:1905.03470)."""

from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from jqexp.core.particles import Particles
from jqexp.reconstruction.base import Subtractor
from jqexp.reconstruction.density import grid_median
from jqexp.reconstruction.ghost_exchange import exchange
from jqexp.reconstruction.grid import Grid


class ConstituentSubtraction(Subtractor):
    """fjcontrib's ConstituentSubtractor, with rho from a grid median and no mass subtraction.

    Subtracted particles keep their rapidity and azimuth and become massless. Those above `max_pt` are
    left as they are.
    """

    type: Literal["constituent"] = "constituent"
    max_distance: Annotated[float, Field(gt=0, le=30)] = 0.25
    alpha: Annotated[float, Field(ge=-4, le=4)] = 0.0
    ghost_area: Annotated[float, Field(ge=1e-4, le=1)] = 0.01
    grid_size: Annotated[float, Field(ge=0.05)] = 1.0
    max_pt: PositiveFloat = 100.0

    def subtract(self, events: Particles) -> Particles:
        rho = grid_median(events, self.max_eta, self.grid_size)
        grid = Grid.of(self.max_eta, np.sqrt(self.ghost_area))
        inside, soft = np.abs(events.eta) <= self.max_eta, events.pt <= self.max_pt
        pt, y = np.where(inside & soft, events.pt, 0.0), events.rapidity
        for density, (start, stop) in zip(rho, pairwise(events.offsets), strict=True):
            ghosts, own = np.full((grid.rows, grid.columns), density * grid.area), slice(start, stop)
            exchange(pt[own], y[own], events.phi[own], ghosts, self.max_eta, self.max_distance, self.alpha)
        pt = np.where(soft, pt, events.pt)
        left = replace(events, pt=pt, eta=np.where(soft, y, events.eta), mass=np.where(soft, 0.0, events.mass))
        return left.select(inside & (pt > 0))
