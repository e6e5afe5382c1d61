"""An observable on a scale from 0 to 1, for one whose own scale is not known in advance."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from jqexp.core.arrays import Floats
from jqexp.core.jets import Jets
from jqexp.observables.base import Observable, SingleObservable


class Quantile(Observable):
    """The share of some reference jets that have a lower value of another observable."""

    type: Literal["quantile"] = "quantile"
    observable: SingleObservable
    """The other observable."""
    values: Annotated[list[float], Field(min_length=2)]
    """Its values at evenly spaced quantiles of the reference jets, from the least to the greatest. The share is linear
    between them.
    """

    @field_validator("values")
    @classmethod
    def _do_not_fall(cls, values: list[float]) -> list[float]:
        if values != sorted(values):
            raise ValueError("the values must not fall")
        return values

    def title(self) -> str:
        return f"quantile of {self.observable.title()}"

    def symbols(self) -> list[str]:
        return [rf"\mathrm{{Quantile\ of}}\ {self.observable.symbols()[0]}"]

    def is_irc_safe(self) -> bool:
        return self.observable.is_irc_safe()

    def __call__(self, jets: Jets) -> Floats:
        return np.interp(self.observable(jets), self.values, np.linspace(0, 1, len(self.values)))
