"""The thermal background of arXiv:2111.14589."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from jqexp.core.arrays import Floats
from jqexp.core.events import Events
from jqexp.core.particles import Particles
from jqexp.core.plugins import Acceptance
from jqexp.simulation.base import Step, StepContext

_PIONS = np.array([-211, 111, 211])


class Thermal(Step, Acceptance):
    """Adds massless particles, labelled as pions of all three charges, flat in eta and phi and Gamma in pT.

    Their number is Gaussian, with mean `dn_deta` per unit of eta and a relative width `fluctuation`.
    """

    type: Literal["thermal"] = "thermal"
    dn_deta: Annotated[float, Field(ge=0, le=20_000)] = 2500.0
    fluctuation: Annotated[NonNegativeFloat, Field(le=1)] = 0.05
    pt_shape: PositiveFloat = 2.0
    pt_scale: PositiveFloat = 0.4

    def __call__(self, events: Events, context: StepContext) -> Events:
        drawn = [self._draw(random) for random in context.streams(events)]
        pt, eta, phi, charge = np.concatenate([np.empty((4, 0)), *drawn], axis=1)
        background = Particles.of(
            np.array([event.shape[1] for event in drawn], int),
            pt=pt,
            eta=eta,
            phi=phi,
            pid=_PIONS[charge.astype(int) + 1],
            charge=charge,
            background=True,
        )
        return replace(events, detector=events.detector.overlay(background))

    def _draw(self, random: np.random.Generator) -> Floats:
        count = max(round(2 * self.max_eta * self.dn_deta * random.normal(1, self.fluctuation)), 0)
        return np.array(
            [
                random.gamma(self.pt_shape, self.pt_scale, count),
                random.uniform(-self.max_eta, self.max_eta, count),
                random.uniform(-np.pi, np.pi, count),
                random.integers(-1, 2, count),
            ]
        )
