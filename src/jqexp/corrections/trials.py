"""Trials: the ways to weight one problem's rows. A method solves all alike, and the driver makes errors of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jqexp.core.arrays import Floats, Ids, Mask
from jqexp.core.compute import Handle
from jqexp.corrections.problem import Rows
from jqexp.statistics.bootstrap import Bootstrap

# Where a tilt leaves the weights as they are, in GeV. Its value scales the whole prior, and so changes no result.
_PIVOT = 100.0


@dataclass(frozen=True)
class Trial:
    """The weights as they are."""

    def measured(self, data: Rows) -> Floats:
        """The weight of each row of the data."""
        return data.weight * data.has_detector

    def prior(self, simulation: Rows) -> Floats:
        """The weight of each simulated row."""
        return simulation.weight

    def is_seen(self, simulation: Rows) -> Mask:
        """Whether a simulated row counts at detector level."""
        return simulation.has_detector

    def folded(self, simulation: Rows) -> Floats | None:
        """If the simulation's own detector level stands in for the data, the weights with which it does."""
        return None


@dataclass(frozen=True)
class Replica(Trial):
    """Bootstrap replica `number` of the data, and unless `of_data_only` of the simulation too.

    A simulated event has one draw for all classes, so its noise cancels in their ratio.
    """

    seed: int
    number: int
    of_data_only: bool = False

    def resampled(self, rows: Rows) -> Floats:
        return rows.weight * Bootstrap(self.seed).draws(rows.group, self.number)

    def measured(self, data: Rows) -> Floats:
        return self.resampled(data) * data.has_detector

    def prior(self, simulation: Rows) -> Floats:
        return simulation.weight if self.of_data_only else self.resampled(simulation)


@dataclass(frozen=True)
class TiltedPrior(Trial):
    """The simulation reweighted by pT^power. That also changes how many jets move in from below the stored range."""

    power: float

    def prior(self, simulation: Rows) -> Floats:
        return simulation.weight * (simulation.prior_pt / _PIVOT) ** self.power


@dataclass(frozen=True)
class NarrowedRange(Trial):
    """Without the detector-level jets below `min_pt` (GeV). Their truth jets become misses."""

    min_pt: float

    def measured(self, data: Rows) -> Floats:
        return super().measured(data) * (data.detector_pt >= self.min_pt)

    def is_seen(self, simulation: Rows) -> Mask:
        return simulation.has_detector & (simulation.detector_pt >= self.min_pt)


@dataclass(frozen=True)
class ScaledSubtraction(Trial):
    """With `factor` times as many combinatorial jets subtracted."""

    factor: float

    def measured(self, data: Rows) -> Floats:
        return super().measured(data) * np.where(data.is_mixed, self.factor, 1)


@dataclass(frozen=True)
class FactorsById:
    """Some sets of factors on the prior, as sets x rows, for the simulated rows with these sorted `ids`."""

    ids: Ids
    factors: Floats

    def of_rows(self, number: int, simulation: Rows) -> Floats:
        """One set's factors, and 0 for the rows that it does not know."""
        place = np.minimum(np.searchsorted(self.ids, simulation.id), len(self.ids) - 1)
        return np.where(self.ids[place] == simulation.id, self.factors[number, place], 0).astype(np.float64)


@dataclass(frozen=True)
class LookAlike(Trial):
    """In place of the data, the simulation reweighted to another truth. Only the rows that it knows take part."""

    truths: Handle[FactorsById]
    number: int
    fraction: float
    """The share of the simulation's events that it knows."""

    @cached_property
    def loaded(self) -> FactorsById:
        return self.truths.load()

    def true_factors(self, simulation: Rows) -> Floats:
        return self.loaded.of_rows(self.number, simulation)

    def measured(self, data: Rows) -> Floats:
        return np.zeros(len(data))

    def prior(self, simulation: Rows) -> Floats:
        return simulation.weight * (self.true_factors(simulation) != 0)

    def folded(self, simulation: Rows) -> Floats:
        return simulation.weight * self.true_factors(simulation) * simulation.has_detector
