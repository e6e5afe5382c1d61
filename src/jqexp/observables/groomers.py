"""Groomers: each chooses one of a jet's primary splittings, and drops the softer branches before it."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from jqexp.core.arrays import Floats, Ints, Mask
from jqexp.core.jets import Jets
from jqexp.core.plugins import Plugin, chosen_from
from jqexp.observables.declustering import Declustering

NO_SPLITTING = -1
ZCut = Annotated[float, Field(ge=0, le=0.5)]


class Groomer(Plugin):
    """A groomer chooses one of a jet's primary splittings, and drops the softer branches before it.

    A jet in which it finds none is untagged.
    """

    kind: ClassVar[str] = "groomer"
    min_angle: NonNegativeFloat = 0.0
    """Only a splitting whose branches are more than this far apart in rapidity and azimuth can be chosen."""

    @abstractmethod
    def merit(self, splittings: Declustering, jets: Jets) -> Floats:
        """Of each splitting. A jet's first with the highest merit is chosen, if that is above 0."""

    def least_z(self) -> float:
        """Of a splitting that it can choose."""
        return 0.0

    def is_irc_safe(self) -> bool:
        """Whether no collinear split can tag a jet, and so take an observable from -1 to 0."""
        return self.min_angle > 0

    def is_candidate(self, jets: Jets) -> Mask:
        """For each splitting."""
        splittings = Declustering.of(jets)
        is_wide = splittings.dr > self.min_angle if self.min_angle else True
        return (self.merit(splittings, jets) > 0) & is_wide

    def chosen(self, jets: Jets) -> Ints:
        """The number of each jet's splitting in their `Declustering`, or `NO_SPLITTING` if the jet is untagged."""
        splittings = Declustering.of(jets)
        candidates = np.flatnonzero(self.is_candidate(jets))
        merit = self.merit(splittings, jets)[candidates]
        ranked = candidates[np.lexsort((-merit, splittings.jet[candidates]))]
        tagged, best = np.unique(splittings.jet[ranked], return_index=True)
        chosen = np.full(len(jets), NO_SPLITTING)
        chosen[tagged] = ranked[best]
        return chosen

    def __call__(self, jets: Jets) -> Jets:
        """With only the constituents of the chosen splitting, but the same pT and axes. The untagged are empty."""
        if self not in jets.remembered:
            chosen = self.chosen(jets)[jets.particles.row]
            is_kept = (chosen != NO_SPLITTING) & (Declustering.of(jets).leaves_at >= chosen)
            jets.remembered[self] = jets.keeping(is_kept)
        return jets.remembered[self]


class SoftDrop(Groomer):
    """The first splitting with z > z_cut (dR / R)^beta (arXiv:1402.2657)."""

    type: Literal["soft_drop"] = "soft_drop"
    z_cut: ZCut = 0.2
    """The share z of the pT that the softer branch must exceed at dR = R, from 0 to 0.5."""
    beta: float = 0.0
    """The angular exponent. At 0 the threshold is `z_cut` at every angle; above 0, softer collinear splittings pass."""

    def merit(self, splittings: Declustering, jets: Jets) -> Floats:
        # At no angle, a negative beta asks for an infinite z.
        with np.errstate(divide="ignore", invalid="ignore"):
            least_z = self.z_cut * (splittings.dr / jets.radius[splittings.jet]) ** self.beta
        return (splittings.z > least_z).astype(np.float64)

    def least_z(self) -> float:
        return self.z_cut if self.beta == 0 else 0.0

    def is_irc_safe(self) -> bool:
        return self.beta < 0 or super().is_irc_safe()


class DynamicalGrooming(Groomer):
    """The splitting with the largest z (1 - z) pT dR^a (arXiv:1911.00375), where pT is that of both branches."""

    type: Literal["dynamical"] = "dynamical"
    a: Annotated[float, Field(ge=0, le=10)] = 1.0
    """The angular exponent: 1 chooses the splitting of the largest kT, and 2 that of the shortest formation time."""

    def merit(self, splittings: Declustering, jets: Jets) -> Floats:
        return splittings.z * (1 - splittings.z) * splittings.pt * splittings.dr**self.a

    def is_irc_safe(self) -> bool:
        """However soft, an emission tags a jet of one particle."""
        return False


AnyGroomer = Annotated[Groomer, chosen_from("groomer")]
