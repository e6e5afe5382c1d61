"""From jets to a spectrum's histograms, and from those to normalised densities and their ratio."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ints, ratio
from jqexp.core.jets import Jets
from jqexp.corrections.errors.closure import coarse_shares
from jqexp.observables.base import UNTAGGED
from jqexp.observables.binning import BINS, Binning
from jqexp.observables.directions import PlaneAngle
from jqexp.observables.entries import Entries, axis, with_last_edge
from jqexp.results.spectrum import Normalisation
from jqexp.statistics.sums import Histograms

# Besides `BINS`, which is panels x bins, a spectrum has these histograms by panel. A panel is one slice of one window.
JETS = "jets"
UNTAGGED_JETS = "untagged"
FLOW = "flow"
EXPOSURE = "exposure"
"""One number: the summed weight of the events or of the tags, or the exposure in 1/mb."""
REFERENCE = " (reference)"
"""Added to a class's name, it names its reference class of triggers."""


@dataclass(frozen=True)
class SpectrumEntries:
    """The measurement of a binning in pT windows. Panel number = (window) * (number of slices) + (slice)."""

    binning: Binning
    windows: list[float]

    def __call__(self, jets: Jets) -> dict[str, Entries]:
        binning = self.binning
        numbers = np.flatnonzero(jets.within((self.windows[0], self.windows[-1])))
        inside = jets.take(numbers)
        window = np.searchsorted(self.windows, inside.anchor_pt, side="right") - 1
        panels = axis(np.arange((len(self.windows) - 1) * binning.slice_count + 1))

        def panel_of(jet: Ints, slice_cell: Ints) -> Ints:
            is_in_a_slice = (slice_cell >= 1) & (slice_cell <= binning.slice_count)
            return np.where(is_in_a_slice, window[jet] * binning.slice_count + slice_cell - 1, -1)

        jet = np.arange(len(inside))
        slice_cell = binning.slice_of_jets(inside)
        if binning.slices_entries:
            # Every jet can have entries in every slice.
            jet, slice_cell = np.divmod(np.arange(len(inside) * binning.slice_count), binning.slice_count)
            slice_cell += 1
        placed = binning.placed(inside)
        panel = panel_of(placed.jet, placed.slice_cell)
        x = with_last_edge(placed.x, binning.bins.edges)
        entries = {
            BINS: Entries.on([panels, axis(binning.bins.edges)], [panel, x], numbers[placed.jet], placed.value),
            JETS: Entries.on([panels], [panel_of(jet, slice_cell)], numbers[jet], np.ones(len(jet))),
        }
        observable = binning.bins.observable
        if observable.groomed:
            entries[UNTAGGED_JETS] = Entries.on([panels], [panel], numbers[placed.jet], placed.value * (x == UNTAGGED))
        if isinstance(observable, PlaneAngle):
            entries[FLOW] = Entries.on([panels], [panel], numbers[placed.jet], observable.flow(placed.x))
        return entries


@dataclass(frozen=True)
class Densities:
    """The numbers of the panel with this number. With reference triggers, each class has a `reference_scale`."""

    panel: int
    edges: list[float]
    normalise: Normalisation
    reference_scale: Mapping[str, float] | None = None

    def net(self, classes: Mapping[str, Histograms], name: str) -> Histograms:
        """A class's histograms, less its reference class's at the same number of tags (arXiv:1506.03984):

        H_signal - c (tags_signal / tags_reference) H_reference
        """
        signal = classes[name]
        if self.reference_scale is None:
            return signal
        reference = classes[name + REFERENCE]
        share = self.reference_scale[name] * ratio(np.asarray(signal[EXPOSURE]), np.asarray(reference[EXPOSURE]))
        return {key: each if key == EXPOSURE else each - share * reference[key] for key, each in signal.items()}

    def counted(self, histograms: Histograms) -> float:
        """The jets that the spectrum speaks of, or for a unit `area` its entries."""
        if self.normalise == "jets":
            return float(histograms[JETS][self.panel])
        return float(histograms[BINS][self.panel].sum())

    def density(self, histograms: Histograms) -> Floats:
        """(weight in a bin) / (its width) / (what `normalise` names)."""
        is_per_jet = self.normalise in ("bins", "jets", "area")
        total = self.counted(histograms) if is_per_jet else histograms[EXPOSURE]
        return ratio(histograms[BINS][self.panel], np.asarray(total)) / np.diff(self.edges)

    def untagged_share(self, histograms: Histograms) -> Floats:
        """Of the untagged jets and those in the bins together."""
        untagged = histograms[UNTAGGED_JETS][[self.panel]]
        return ratio(untagged, untagged + histograms[BINS][self.panel].sum())

    def flow(self, histograms: Histograms) -> Floats:
        """Of all jets, whatever the bins."""
        return ratio(histograms[FLOW][[self.panel]], histograms[JETS][[self.panel]])

    def shares(self, histograms: Histograms) -> Floats:
        """What a closure test compares."""
        return coarse_shares(histograms[BINS][self.panel])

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
