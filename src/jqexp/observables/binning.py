"""A spectrum's bins in one observable, and perhaps its slices in a second."""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ints
from jqexp.core.jets import Jets
from jqexp.core.plugins import Model
from jqexp.observables.base import Measurable, Observable
from jqexp.observables.entries import with_last_edge

BINS = "bins"
"""The name of a spectrum's histogram."""


class Bins(Model):
    """The bins of an `observable`, with a cell below them and one above."""

    observable: Measurable
    edges: list[float]

    def __len__(self) -> int:
        return len(self.edges) - 1

    def cell(self, values: Floats) -> Ints:
        """0 below the bins, and 1 for the first."""
        return np.searchsorted(self.edges, with_last_edge(values, self.edges), side="right")


@dataclass(frozen=True)
class Placed:
    """Jet number `jet[k]` adds `value[k]` at `x[k]`, in the cell `slice_cell[k]` of the slices."""

    jet: Ints
    x: Floats
    slice_cell: Ints
    value: Floats


class Binning(Model):
    """Without `slices`, everything lies in one. If their observable has many entries, they are those of `bins`."""

    bins: Bins
    slices: Bins | None = None

    @property
    def slice_count(self) -> int:
        return len(self.slices) if self.slices else 1

    @property
    def shape(self) -> tuple[int, int]:
        """The cells of the slices and of the bins, with the outer ones."""
        return self.slice_count + 2, len(self.bins) + 2

    @property
    def jet_slices(self) -> Bins | None:
        """The slices, if each jet lies in one as a whole."""
        return None if self.slices_entries else self.slices

    @property
    def slices_entries(self) -> bool:
        return self.slices is not None and self.slices.observable.has_many_entries

    def slice_of_jets(self, jets: Jets) -> Ints:
        """Each jet's cell in the `jet_slices`."""
        if self.jet_slices is None:
            return np.ones(len(jets), np.int64)
        assert isinstance(self.jet_slices.observable, Observable)
        return self.jet_slices.cell(self.jet_slices.observable(jets))

    def placed(self, jets: Jets) -> Placed:
        added = self.bins.observable.contributions(jets, np.array(self.bins.edges))
        if self.slices and self.slices_entries:
            across = self.slices.observable.contributions(jets, np.array(self.slices.edges))
            return Placed(added.jet, added.x, self.slices.cell(across.x), added.value)
        return Placed(added.jet, added.x, self.slice_of_jets(jets)[added.jet], added.value)

    def column(self, placed: Placed) -> Ints:
        """Each entry's place in the flattened `shape`."""
        return placed.slice_cell * self.shape[1] + self.bins.cell(placed.x)

    def per_jet(self) -> list[Observable]:
        """The numbers of each jet that determine its entries. An unbinned unfolding must see them."""
        first = self.bins.observable
        found: list[Observable] = [first] if isinstance(first, Observable) else [EntrySums(binning=self)]
        if self.slices and isinstance(self.slices.observable, Observable):
            found.append(self.slices.observable)
        return found


class EntrySums(Observable):
    """Each jet's sum of entries in each bin, as columns. Slices of the entries have columns of their own."""

    type: str = "entry_sums"
    binning: Binning

    def _layout(self) -> Binning:
        return self.binning if self.binning.slices_entries else Binning(bins=self.binning.bins)

    def __call__(self, jets: Jets) -> Floats:
        layout = self._layout()
        placed = layout.placed(jets)
        size = int(np.prod(layout.shape))
        sums = np.bincount(placed.jet * size + layout.column(placed), placed.value, len(jets) * size)
        inner = sums.reshape(len(jets), *layout.shape)[:, 1:-1, 1:-1]
        return inner.reshape(len(jets), len(self.columns())).astype(np.float64)

    def title(self) -> str:
        return f"a bin of {self.binning.bins.observable.title()}"

    def columns(self) -> list[str]:
        layout = self._layout()
        return [f"{layout.bins.observable.type}_{index}" for index in range(layout.slice_count * len(layout.bins))]

    def symbols(self) -> list[str]:
        return self.binning.bins.observable.symbols() * len(self.columns())


class JointCell(Observable):
    """One number for two observables, so that a binned method unfolds both. Each pair of cells is one unit wide.

    The first observable sets the order, and the place within a unit.
    """

    type: str = "joint_cell"
    binning: Binning

    def edges(self) -> list[float]:
        return np.arange(np.prod(self.binning.shape) + 1.0).tolist()

    def __call__(self, jets: Jets) -> Floats:
        bins = self.binning.bins
        placed = self.binning.placed(jets)
        cell = bins.cell(placed.x)
        within = np.interp(placed.x, bins.edges, np.arange(len(bins.edges)) + 1.0) - cell
        # Short of the next unit.
        return cell * self.binning.shape[0] + placed.slice_cell + np.clip(within, 0, 0.999)
