"""From jets to a spectrum's histograms, and from those to normalised densities and their ratio."""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.jets import Jets
from jqexp.corrections.errors.closure import coarse_shares
from jqexp.observables.base import UNTAGGED, Measurable
from jqexp.observables.entries import Entries, axis, with_last_edge
from jqexp.results.spectrum import Normalisation
from jqexp.statistics.sums import Histograms

# A spectrum's histograms. The first is pT windows x bins, and the next two are by pT window.
BINS = "bins"
JETS = "jets"
UNTAGGED_JETS = "untagged"
EXPOSURE = "exposure"
"""One number: the summed weight of the events, or the exposure in 1/mb."""


@dataclass(frozen=True)
class SpectrumEntries:
    """The measurement of one observable in pT windows."""

    observable: Measurable
    edges: list[float]
    windows: list[float]

    def __call__(self, jets: Jets) -> dict[str, Entries]:
        numbers = np.flatnonzero(jets.within((self.windows[0], self.windows[-1])))
        inside = jets.take(numbers)
        windows = axis(self.windows)
        added = self.observable.contributions(inside, np.array(self.edges))
        pt = inside.anchor_pt[added.jet]
        x = with_last_edge(added.x, self.edges)
        return {
            BINS: Entries.on([windows, axis(self.edges)], [pt, x], numbers[added.jet], added.value),
            JETS: Entries.on([windows], [inside.anchor_pt], numbers, np.ones(len(numbers))),
            UNTAGGED_JETS: Entries.on([windows], [pt], numbers[added.jet], added.value * (added.x == UNTAGGED)),
        }


@dataclass(frozen=True)
class Densities:
    """The numbers of the pT window with this number."""

    window: int
    edges: list[float]
    normalise: Normalisation

    def counted(self, histograms: Histograms) -> float:
        """The jets that the spectrum speaks of."""
        if self.normalise == "jets":
            return float(histograms[JETS][self.window])
        return float(histograms[BINS][self.window].sum())

    def density(self, histograms: Histograms) -> Floats:
        """(weight in a bin) / (its width) / (what `normalise` names)."""
        is_per_jet = self.normalise in ("bins", "jets")
        total = self.counted(histograms) if is_per_jet else histograms[EXPOSURE]
        return ratio(histograms[BINS][self.window], np.asarray(total)) / np.diff(self.edges)

    def untagged_share(self, histograms: Histograms) -> Floats:
        """Of the untagged jets and those in the bins together."""
        untagged = histograms[UNTAGGED_JETS][[self.window]]
        return ratio(untagged, untagged + histograms[BINS][self.window].sum())

    def shares(self, histograms: Histograms) -> Floats:
        """What a closure test compares."""
        return coarse_shares(histograms[BINS][self.window])

    def quotient(self, top: Histograms, bottom: Histograms, nominal: tuple[Histograms, Histograms]) -> Floats:
        """top / bottom, written as r + (top - r bottom) / bottom around the `nominal` ratio r.

        A replica of a thin bin can be empty, so the last denominator is kept from falling below half its nominal
        value. A bin whose nominal denominator is not positive has no ratio, and gets 0.
        """
        nominal_bottom = np.maximum(self.density(nominal[1]), 0)
        value = ratio(self.density(nominal[0]), nominal_bottom)
        numerator = self.density(top)
        denominator = self.density(bottom)
        floored = np.where(nominal_bottom > 0, np.maximum(denominator, nominal_bottom / 2), 0)
        return value + ratio(numerator - value * denominator, floored)
