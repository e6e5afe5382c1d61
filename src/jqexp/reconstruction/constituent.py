"""Constituent subtraction (arXiv:1403.3108): event-wide, iterative (arXiv:1905.03470), and jet by jet.

These reproduce fjcontrib without mass subtraction. Subtracted particles keep their rapidity and azimuth and
become massless. Those above `max_pt` are left as they are.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from jqexp.core.arrays import Floats
from jqexp.core.jets import Jets, Momenta
from jqexp.core.particles import Particles
from jqexp.reconstruction.base import Catchment, JetSubtractor, Subtractor
from jqexp.reconstruction.density import Density
from jqexp.reconstruction.ghost_exchange import exchange

Distance = Annotated[float, Field(gt=0, le=30)]
Alpha = Annotated[float, Field(ge=-4, le=4)]
# fjcontrib's limit for a ghost to count as used up.
_USED_UP = 1e-10


class GhostSubtraction(Density):
    max_pt: PositiveFloat = 100.0
    """Particles above this pT in GeV are left as they are."""

    def cancelled(
        self, rows: Particles, ghosts: Iterable[Floats], cancel: Callable[[Floats, Floats, Floats, Floats], None]
    ) -> Particles:
        """Each row after `cancel(pt, y, phi, ghosts)` has lowered its pT in place."""
        inside, soft = np.abs(rows.eta) <= self.max_eta, rows.pt <= self.max_pt
        pt, y = np.where(inside & soft, rows.pt, 0.0), rows.rapidity
        for own, (start, stop) in zip(ghosts, pairwise(rows.offsets), strict=True):
            cancel(pt[start:stop], y[start:stop], rows.phi[start:stop], own)
        pt = np.where(soft, pt, rows.pt)
        left = replace(rows, pt=pt, eta=np.where(soft, y, rows.eta), mass=np.where(soft, 0.0, rows.mass))
        return left.select(inside & (pt > 0))


class SinglePass(GhostSubtraction):
    max_distance: Distance = 0.25
    """The largest distance dR in rapidity and azimuth at which a particle and a ghost can cancel."""
    alpha: Alpha = 0.0
    """The power of the particle's pT in the order pT^alpha dR^2 of the pairs. Above 0, soft particles are subtracted
    first.
    """

    def cancel(self, pt: Floats, y: Floats, phi: Floats, ghosts: Floats) -> None:
        exchange(pt, y, phi, ghosts, self.max_eta, self.max_distance, self.alpha)


class ConstituentSubtraction(SinglePass, Subtractor):
    """Constituent subtraction of the whole event (arXiv:1403.3108): particles and ghosts cancel their pT in pairs."""

    type: Literal["constituent"] = "constituent"

    def subtract(self, events: Particles) -> Particles:
        return self.cancelled(events, self.ghost_pt(events), self.cancel)


class JetConstituentSubtraction(SinglePass, JetSubtractor):
    """Constituent subtraction after jet finding (arXiv:1403.3108): each jet's particles cancel with its own ghosts."""

    type: Literal["jet_constituent"] = "jet_constituent"
    max_distance: Distance = 30.0
    """The largest distance dR at which a particle and a ghost can cancel. The default sets no limit in a jet."""

    def subtract_jets(self, caught: Catchment) -> Jets:
        grid, ghosts = self.ghost_grid, caught.ghosts
        cells = grid.cells(ghosts) % (len(grid) + 1)
        grids = (
            np.bincount(cells[start:stop], ghosts.pt[start:stop], len(grid)).astype(float).reshape(grid.rows, -1)
            for start, stop in pairwise(ghosts.offsets)
        )
        left = self.cancelled(caught.jets.particles, grids, self.cancel)
        total = Momenta.of(left)
        jets = replace(caught.jets, particles=left, pt=total.pt)
        return jets if caught.is_cone else replace(jets, eta=total.eta, rapidity=total.rapidity, phi=total.phi)


class IterativeConstituentSubtraction(GhostSubtraction, Subtractor):
    """Constituent subtraction of the whole event in several passes (arXiv:1905.03470).

    What a pass could not subtract is spread over the ghosts anew.
    """

    type: Literal["iterative"] = "iterative"
    max_distances: Annotated[list[Distance], Field(min_length=1, max_length=10)] = [0.2, 0.1]
    """One pass is made for each: the largest distance dR at which a particle and a ghost cancel in it."""
    alphas: list[Alpha] | None = None
    """For each pass, the power of the particle's pT in the order pT^alpha dR^2 of the pairs. Null is 0 in all."""
    ghost_removal: bool = True
    """Whether ghosts that found nothing more to cancel take no part in the next pass."""

    @model_validator(mode="after")
    def _one_alpha_each(self) -> Self:
        if self.alphas is not None and len(self.alphas) != len(self.max_distances):
            raise ValueError("give one of 'alphas' for each of 'max_distances'")
        return self

    def subtract(self, events: Particles) -> Particles:
        return self.cancelled(events, self.ghost_pt(events), self._cancel)

    def _cancel(self, pt: Floats, y: Floats, phi: Floats, ghosts: Floats) -> None:
        for distance, alpha in zip(self.max_distances, self.alphas or [0.0] * len(self.max_distances), strict=True):
            left = ghosts.copy()
            exchange(pt, y, phi, left, self.max_eta, distance, alpha)
            ghosts = np.where(left > _USED_UP, 0.0, ghosts) if self.ghost_removal else ghosts
            if ghosts.sum() == 0:
                return
            ghosts = ghosts * (left.sum() / ghosts.sum())
