"""The thermal background of arXiv:2111.14589, with optional flow and centrality."""

from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from jqexp.core.arrays import Floats, wrap
from jqexp.core.errors import InputError
from jqexp.core.events import Events, require_known
from jqexp.core.particles import Particles
from jqexp.core.plugins import Acceptance
from jqexp.simulation.base import Step, StepContext
from jqexp.simulation.maps import Map, evaluate

_PIONS = np.array([-211, 111, 211])
_REFERENCE_CENTRALITY = 5.0
_NEWTON_STEPS = 6
Percentile = Annotated[float, Field(ge=0, le=100)]


class Thermal(Step, Acceptance):
    """Adds a toy background of massless particles, labelled as pions of all three charges (arXiv:2111.14589).

    They are flat in eta, and follow a Gamma distribution in pT. In phi they follow
    1 + 2 v2 cos 2(phi - psi2) + 2 v3 cos 3(phi - psi3), about random planes. Events gain the scalars `psi2` and `psi3`.
    """

    type: Literal["thermal"] = "thermal"
    dn_deta: Annotated[float, Field(ge=0, le=20_000)] = 2500.0
    """The mean number of particles per unit of eta, neutral ones included. With `centrality`, it is the
    number at 5%.
    """
    fluctuation: Annotated[NonNegativeFloat, Field(le=1)] = 0.05
    """The relative Gaussian width of the number of particles from event to event."""
    pt_shape: PositiveFloat = 2.0
    """The shape k of the spectrum dN/dpT ~ pT^(k - 1) exp(-pT / `pt_scale`)."""
    pt_scale: PositiveFloat = 0.4
    """The inverse slope of that spectrum, in GeV. The mean pT is `pt_shape` times `pt_scale`."""
    v2: Map = 0.0
    """The elliptic flow coefficient: a number, or a map in pT, eta and centrality."""
    v3: Map = 0.0
    """The triangular flow coefficient: a number or a map. v2 + v3 may be at most 0.4."""
    centrality: tuple[Percentile, Percentile] | Literal["event"] | None = None
    """A range `[low, high]` in percent, from which each event's scalar `centrality` is drawn evenly, or `event` for the
    event's own. With null, the multiplicity does not depend on centrality.
    """
    falloff: Annotated[float, Field(ge=5)] = 22.0
    """With `centrality`, the multiplicity falls by a factor e over this many percent."""

    def scalar_names(self) -> set[str]:
        return {"psi2", "psi3", *["centrality"] * (self.centrality is not None)}

    def __call__(self, events: Events, context: StepContext) -> Events:
        randoms = list(context.streams(events))
        place, psi2, psi3 = np.array([random.random(3) for random in randoms]).reshape(-1, 3).T
        scalars = events.scalars | {"psi2": np.pi * psi2, "psi3": 2 * np.pi / 3 * psi3}
        density = np.full(len(events), self.dn_deta)
        if self.centrality is not None:
            scalars["centrality"] = self._centrality(events, place)
            density *= np.exp((_REFERENCE_CENTRALITY - scalars["centrality"]) / self.falloff)
        background = self._drawn(randoms, density)
        events = replace(events, scalars=scalars)
        if self.v2 != 0 or self.v3 != 0:
            background = replace(background, phi=self._flowing(background, events))
        return replace(events, detector=events.detector.overlay(background))

    def _centrality(self, events: Events, place: Floats) -> Floats:
        if isinstance(self.centrality, tuple):
            return self.centrality[0] + place * (self.centrality[1] - self.centrality[0])
        if "centrality" not in events.scalars:
            raise InputError("thermal has 'centrality: event', but the reader gives no scalar 'centrality'")
        return require_known(events.scalars["centrality"], "centrality").astype(np.float64)

    def _drawn(self, randoms: list[np.random.Generator], densities: Floats) -> Particles:
        """An event from each generator, with these dN/deta. The numbers go straight into their columns."""
        sizes = np.array([random.normal(1, self.fluctuation) for random in randoms])
        counts = np.maximum(np.rint(2 * self.max_eta * densities * sizes), 0).astype(np.int64)
        particles = Particles.of(counts, background=True)
        for random, (start, stop) in zip(randoms, pairwise(particles.offsets), strict=True):
            particles.pt[start:stop] = random.gamma(self.pt_shape, self.pt_scale, stop - start)
            particles.eta[start:stop] = random.uniform(-self.max_eta, self.max_eta, stop - start)
            particles.phi[start:stop] = random.uniform(-np.pi, np.pi, stop - start)
            charge = random.integers(-1, 2, stop - start)
            particles.charge[start:stop] = charge
            particles.pid[start:stop] = _PIONS[charge + 1]
        return particles

    def _flowing(self, flat: Particles, events: Events) -> Floats:
        """Flat azimuths mapped through the inverse of the cumulative distribution."""
        harmonics = [
            (n, 2 * evaluate(v, flat, events), events.scalars[f"psi{n}"][flat.row])
            for n, v in ((2, self.v2), (3, self.v3))
        ]
        if np.any(harmonics[0][1] + harmonics[1][1] > 0.8):
            raise InputError("thermal: v2 + v3 may be at most 0.4, where the density is still well above zero")
        phi = flat.phi
        for _ in range(_NEWTON_STEPS):
            excess = phi - flat.phi + sum(size / n * np.sin(n * (phi - psi)) for n, size, psi in harmonics)
            slope = 1 + sum(size * np.cos(n * (phi - psi)) for n, size, psi in harmonics)
            phi = phi - np.clip(excess / slope, -0.3, 0.3)
        return wrap(phi)
