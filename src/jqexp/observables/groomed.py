"""Any observable of the groomed jet: what the key `groom` makes of one that has no such key of its own."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import model_serializer

from jqexp.core.arrays import Floats
from jqexp.core.jets import Jets
from jqexp.core.plugins import Model
from jqexp.observables.base import UNTAGGED, Basis, Correlator, Measurable, Observable
from jqexp.observables.groomers import AnyGroomer


class AfterGrooming(Model):
    """`of` sees the constituents that `groom` keeps. It is written and stored as `of` with one more key."""

    of: Measurable
    groom: AnyGroomer

    @model_serializer
    def _as_written(self) -> dict[str, Any]:
        return self.of.settings() | {"groom": self.groom.settings()}

    def title(self) -> str:
        return f"{self.of.title()} after {self.groom.title()}"

    def symbols(self) -> list[str]:
        return [rf"{{{symbol}}}_\mathrm{{,g}}" for symbol in self.of.symbols()]

    @property
    def unit(self) -> str:
        return self.of.unit


class GroomedObservable(AfterGrooming, Observable):  # type: ignore[override]
    groomed: ClassVar[bool] = True
    of: Observable

    def __call__(self, jets: Jets) -> Floats:
        groomed = self.groom(jets)
        return np.where(groomed.particles.counts > 0, self.of(groomed), UNTAGGED)

    def is_irc_safe(self) -> bool:
        return self.of.is_irc_safe() and self.groom.is_irc_safe()


class GroomedBasis(AfterGrooming, Basis):  # type: ignore[override]
    """An untagged jet has the values of a jet without constituents."""

    of: Basis

    @property
    def floor(self) -> float:  # type: ignore[override]
        return self.of.floor

    def columns(self) -> list[str]:
        return [f"groomed_{name}" for name in self.of.columns()]

    def only(self, columns: Sequence[str], jets: Jets) -> Floats:
        return self.of.only([name.removeprefix("groomed_") for name in columns], self.groom(jets))

    def is_irc_safe(self) -> bool:
        return self.of.is_irc_safe() and self.groom.is_irc_safe()


class GroomedCorrelator(AfterGrooming, Correlator):  # type: ignore[override]
    """An untagged jet has no entries."""

    of: Correlator

    def histograms(self, jets: Jets, edges: Floats) -> Floats:
        return self.of.histograms(self.groom(jets), edges)


def groomed(plain: Measurable, groom: Any) -> Measurable:
    settings = {"type": plain.type, "of": plain, "groom": groom}
    if isinstance(plain, Basis):
        return GroomedBasis.model_validate(settings)
    if isinstance(plain, Correlator):
        return GroomedCorrelator.model_validate(settings)
    return GroomedObservable.model_validate(settings)
