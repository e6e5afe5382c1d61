"""What every observable does."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator

from jqexp.core.arrays import Floats, Ints
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.core.plugins import Plugin, chosen_from

if TYPE_CHECKING:
    import pandas as pd

UNTAGGED = -1.0
"""The value of a groomed observable for a jet in which no splitting passed."""


@dataclass(frozen=True)
class Contributions:
    """Jet number `jet[k]` adds `value[k]` to a spectrum at `x[k]`."""

    jet: Ints
    x: Floats
    value: Floats


class Measurable(Plugin):
    """Anything that has a spectrum."""

    latex: ClassVar[str] = "x"
    unit: ClassVar[str] = ""
    groomed: ClassVar[bool] = False
    has_many_entries: ClassVar[bool] = False

    @classmethod
    def from_settings(cls, settings: dict[str, Any], context: Any = None) -> Plugin:
        """Any of them takes the key `groom`, and then sees the groomed jet."""
        if "groom" in cls.model_fields:
            return super().from_settings(settings, context)
        from jqexp.observables.groomed import groomed

        plain = cls.model_validate({key: value for key, value in settings.items() if key != "groom"}, context=context)
        return groomed(plain, settings["groom"]) if settings.get("groom") else plain

    @abstractmethod
    def contributions(self, jets: Jets, edges: Floats) -> Contributions:
        """What these jets add to a spectrum with these bin edges."""

    def least_tagged(self) -> float:
        """If it is `groomed`, the least value of a tagged jet. Papers put the untagged jets in a bin below it."""
        return 0.0

    def symbols(self) -> list[str]:
        """Each column's name in LaTeX."""
        return [self.latex]


class Observable(Measurable):
    """An observable is a number for each jet. A basis, such as `efp` or `nsubjettiness`, is many numbers."""

    kind: ClassVar[str] = "observable"

    @abstractmethod
    def __call__(self, jets: Jets) -> Floats:
        """Finite values, also for jets without constituents."""

    def columns(self) -> list[str]:
        return [self.title()]

    def contributions(self, jets: Jets, edges: Floats) -> Contributions:
        return Contributions(np.arange(len(jets)), self(jets), np.ones(len(jets)))

    def is_irc_safe(self) -> bool:
        """Whether a collinear split or a soft particle leaves it as it is. If that is not known, it is not."""
        return False

    def is_of_event(self) -> bool:
        """Whether all jets of an event have the same value."""
        return False

    def is_product(self) -> bool:
        """Whether the values are positive and span decades, and so are best drawn by their logarithm."""
        return False

    def conditioned(self, values: Floats) -> Floats:
        """The values on a scale that suits a network or a product."""
        return values


class Basis(Observable):
    """Many numbers for each jet: calling it gives jets x columns. Column names are Python identifiers."""

    floor: ClassVar[float]
    """Added before a logarithm is taken, since the values can be zero."""

    @abstractmethod
    def only(self, columns: Sequence[str], jets: Jets) -> Floats:
        """Just these columns."""

    def __call__(self, jets: Jets) -> Floats:
        return self.only(self.columns(), jets)

    def conditioned(self, values: Floats) -> Floats:
        return np.log(values + self.floor)

    def frame(self, jets: Any) -> "pd.DataFrame":
        """The basis of awkward jets x particles x {pt, eta, phi[, mass]}."""
        import pandas as pd

        return pd.DataFrame(self(Jets.of(Particles.from_awkward(jets))), columns=self.columns())


class Correlator(Measurable):
    """A correlator gives many weighted entries for each jet, so it has a spectrum but no single value."""

    kind: ClassVar[str] = "correlator"
    has_many_entries: ClassVar[bool] = True
    subtracts_backgrounds: ClassVar[bool] = False
    """Whether it takes off the entries of the jets' `backgrounds`."""

    @abstractmethod
    def histograms(self, jets: Jets, edges: Floats) -> Floats:
        """Each jet's summed weight in each bin."""

    def contributions(self, jets: Jets, edges: Floats) -> Contributions:
        """A jet's entries in one bin travel as one, since their number grows as the square of its constituents."""
        histograms = self.histograms(jets, edges)
        jet, bin_number = np.nonzero(histograms)
        return Contributions(jet, edges[bin_number], histograms[jet, bin_number])


def _single(plugin: Plugin) -> Plugin:
    if isinstance(plugin, Basis):
        raise ValueError(f"'{plugin.type}' is a whole basis; name one observable, such as 'tau' or 'single_efp'")
    return plugin


NotBasis = AfterValidator(_single)
AnyObservable = Annotated[Observable, chosen_from("observable")]
SingleObservable = Annotated[AnyObservable, NotBasis]


def table(observables: Sequence[Observable], jets: Jets) -> Floats:
    """Jets x the columns of all these observables."""
    return np.column_stack([observable(jets) for observable in observables])


def conditioned(observables: Sequence[Observable], values: Floats) -> Floats:
    """`table`'s result, each observable's columns on the scale that suits it."""
    ends = np.cumsum([len(observable.columns()) for observable in observables])[:-1]
    blocks = zip(observables, np.split(values, ends, axis=1), strict=True)
    return np.hstack([observable.conditioned(block) for observable, block in blocks])
