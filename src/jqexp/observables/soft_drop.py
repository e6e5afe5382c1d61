"""Observables of the splitting that a groomer chooses."""

from abc import abstractmethod
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from jqexp.core.arrays import Floats
from jqexp.core.jets import Jets
from jqexp.observables.base import UNTAGGED, Observable
from jqexp.observables.declustering import Declustering
from jqexp.observables.groomers import NO_SPLITTING, AnyGroomer, Groomer, SoftDrop, ZCut


class WithGroomer(Observable):
    """These observables groom the jet themselves, by default with soft drop: z > z_cut (dR / R)^beta."""

    z_cut: ZCut = 0.2
    """The share z of the pT that the softer branch must exceed at dR = R, from 0 to 0.5."""
    beta: float = 0.0
    """The angular exponent of soft drop. At 0 the threshold is `z_cut` at every angle."""
    groom: AnyGroomer | None = None
    """A groomer in place of that soft drop, such as `dynamical`. Any `z_cut` and `beta` then go inside it."""

    @model_validator(mode="after")
    def _has_one_groomer(self) -> Self:
        if self.groom and SoftDrop(z_cut=self.z_cut, beta=self.beta) != SoftDrop():
            raise ValueError("with 'groom', give z_cut and beta inside it")
        return self

    @property
    def groomer(self) -> Groomer:
        return self.groom or SoftDrop(z_cut=self.z_cut, beta=self.beta)


class OfSplitting(WithGroomer):
    groomed: ClassVar[bool] = True

    @abstractmethod
    def of(self, splittings: Declustering, jets: Jets) -> Floats:
        """For each splitting."""

    def __call__(self, jets: Jets) -> Floats:
        chosen = self.groomer.chosen(jets)
        is_tagged = chosen != NO_SPLITTING
        values = np.full(len(jets), UNTAGGED)
        values[is_tagged] = self.of(Declustering.of(jets), jets)[chosen[is_tagged]]
        return values


class Zg(OfSplitting):
    """The softer branch's share of the pT in the groomed splitting; -1 if untagged."""

    type: Literal["zg"] = "zg"
    latex: ClassVar[str] = r"z_\mathrm{g}"

    def of(self, splittings: Declustering, jets: Jets) -> Floats:
        return splittings.z

    def least_tagged(self) -> float:
        return self.groomer.least_z()


class ThetaG(OfSplitting):
    """The angle of the groomed splitting over the jet radius; -1 if untagged."""

    type: Literal["theta_g"] = "theta_g"
    latex: ClassVar[str] = r"\theta_\mathrm{g}"

    def of(self, splittings: Declustering, jets: Jets) -> Floats:
        return splittings.dr / jets.radius[splittings.jet]


class GroomedRadius(OfSplitting):
    """The angle of the groomed splitting; -1 if untagged."""

    type: Literal["r_g"] = "r_g"
    latex: ClassVar[str] = r"R_\mathrm{g}"

    def of(self, splittings: Declustering, jets: Jets) -> Floats:
        return splittings.dr


class KtG(OfSplitting):
    """The softer branch's pT times sin(dR) in the groomed splitting, in GeV (arXiv:2409.12837); -1 if untagged."""

    type: Literal["kt_g"] = "kt_g"
    latex: ClassVar[str] = r"k_\mathrm{T,g}"
    unit: ClassVar[str] = "GeV"

    def of(self, splittings: Declustering, jets: Jets) -> Floats:
        return splittings.soft_pt * np.sin(splittings.dr)


class GroomedMass(OfSplitting):
    """The mass after grooming, in GeV; -1 if untagged."""

    type: Literal["groomed_mass"] = "groomed_mass"
    latex: ClassVar[str] = r"m_\mathrm{g}"
    unit: ClassVar[str] = "GeV"

    def of(self, splittings: Declustering, jets: Jets) -> Floats:
        return splittings.mass

    def is_irc_safe(self) -> bool:
        return self.groomer.is_irc_safe()


class Splittings(WithGroomer):
    """The number of splittings along the harder branch that pass soft drop."""

    type: Literal["n_sd"] = "n_sd"
    latex: ClassVar[str] = r"n_\mathrm{SD}"

    def __call__(self, jets: Jets) -> Floats:
        passing = Declustering.of(jets).jet[self.groomer.is_candidate(jets)]
        return np.bincount(passing, minlength=len(jets)).astype(np.float64)
