"""Where a jet points, and how it stands to its event's plane and to its tag."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from jqexp.core.arrays import Floats, wrap
from jqexp.core.events import require_known
from jqexp.core.jets import Jets
from jqexp.observables.base import Observable
from jqexp.observables.jet_formulas import scalar_of
from jqexp.reconstruction.tags import TAG_PHI, TAG_PT


class JetEta(Observable):
    """The pseudorapidity of the jet's axis."""

    type: Literal["eta"] = "eta"
    latex: ClassVar[str] = r"\eta_\mathrm{jet}"

    def __call__(self, jets: Jets) -> Floats:
        return jets.eta


class JetRapidity(Observable):
    """The rapidity of the jet's axis."""

    type: Literal["rapidity"] = "rapidity"
    latex: ClassVar[str] = r"y_\mathrm{jet}"

    def __call__(self, jets: Jets) -> Floats:
        return jets.rapidity


class PlaneAngle(Observable):
    """The jet's azimuth from an event plane psi: abs(phi - psi), folded into 0 to pi / n.

    Its spectrum also gives v_n, the mean of cos(n (phi - psi)).
    """

    type: Literal["plane_angle"] = "plane_angle"
    plane: str = "psi2"
    """The name of the event's scalar that holds psi, in radians."""
    harmonic: Annotated[int, Field(ge=1, le=6)] = 2
    """The order n of the plane: 2 for elliptic flow, 3 for triangular."""
    resolution: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The event-plane resolution, by which v_n is divided. It leaves the spectrum as it is."""

    def symbols(self) -> list[str]:
        return [rf"|\varphi - \Psi_{self.harmonic}|"]

    def event_scalars(self) -> set[str]:
        return {self.plane}

    def __call__(self, jets: Jets) -> Floats:
        psi = require_known(scalar_of(jets, self.plane), self.plane)
        return np.abs(wrap(self.harmonic * (jets.phi - psi))) / self.harmonic

    def flow(self, angles: Floats) -> Floats:
        """Each jet's estimate of v_n."""
        return np.cos(self.harmonic * angles) / self.resolution


class Balance(Observable):
    """The jet's pT over its tag's."""

    type: Literal["balance"] = "balance"
    latex: ClassVar[str] = r"x_\mathrm{J}"

    def event_scalars(self) -> set[str]:
        return {TAG_PT}

    def __call__(self, jets: Jets) -> Floats:
        return jets.anchor_pt / scalar_of(jets, TAG_PT)


class TagAzimuth(Observable):
    """The azimuth between the jet and its tag, from 0 to pi."""

    type: Literal["tag_azimuth"] = "tag_azimuth"
    latex: ClassVar[str] = r"\Delta\varphi"

    def event_scalars(self) -> set[str]:
        return {TAG_PHI}

    def __call__(self, jets: Jets) -> Floats:
        return np.abs(wrap(jets.phi - scalar_of(jets, TAG_PHI)))
