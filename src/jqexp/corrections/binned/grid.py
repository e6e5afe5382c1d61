"""The cells in which a binned method counts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from jqexp.core.arrays import Floats, Ints
from jqexp.observables.entries import Axis, axis, with_last_edge

# Jets move into a window from outside it. Three steps of 15% in pT on either side follow a background's smearing.
_PT_STEP = 1.15
_PT_STEPS = 3
# Within a cell the pT spectrum stays the simulation's. Over this ratio, one power of pT moves the mean by 0.4%.
_WIDEST_CELL = 1.25
# A window without an end has cells up to this multiple of its start, where a spectrum has fallen by 10^5.
_OPEN_END = 20
# In GeV, above any jet. An axis needs finite edges.
_NO_END = 1e9
ANY_SHARE = [0.0, 2.0]
"""One bin for any share of the leading particle, which can pass 1. The `subdivisions` of Bayes cut it into parts."""


@dataclass(frozen=True)
class Grid:
    """Cells in pT and a variable. Each axis has a cell below its edges and one above, so every jet has a place.

    Cell number = (pT cell) * `width` + (variable's cell).
    """

    pt_edges: Floats
    edges: Floats

    @classmethod
    def around(cls, windows: list[float], edges: list[float]) -> "Grid":
        """The pT windows in narrow cells, with a few more steps on either side that only feed them."""
        finite = np.where(np.isfinite(windows), windows, _OPEN_END * windows[-2])
        inside = [finite]
        for low, high in pairwise(finite):
            cells = int(np.ceil(np.round(np.log(high / low) / np.log(_WIDEST_CELL), 6)))
            inside.append(np.geomspace(low, high, cells + 1)[1:-1])
        steps = _PT_STEP ** np.arange(1, _PT_STEPS + 1)
        return cls(np.sort(np.concatenate([finite[0] / steps, *inside, finite[-1] * steps])), np.array(edges))

    @classmethod
    def of_windows(cls, windows: list[float], edges: list[float]) -> "Grid":
        """With one cell for each pT window."""
        return cls(np.minimum(windows, _NO_END), np.array(edges))

    def with_pt_edges(self, edges: list[float]) -> Floats:
        """The pT edges, with those of narrow cells within these bins in the place of its own."""
        within = Grid.around([edge for edge in edges if edge > 0], edges).pt_edges
        is_outside = (self.pt_edges < within[0] / _PT_STEP**0.5) | (self.pt_edges > within[-1] * _PT_STEP**0.5)
        return np.union1d(self.pt_edges[is_outside], within)

    @cached_property
    def _axes(self) -> tuple[Axis, Axis]:
        return axis(self.pt_edges), axis(self.edges)

    @property
    def width(self) -> int:
        return len(self.edges) + 1

    def __len__(self) -> int:
        return (len(self.pt_edges) + 1) * self.width

    def cells(self, pt: Floats, values: Floats) -> Ints:
        pt_axis, variable_axis = self._axes
        # An axis gives -1 below its edges.
        pt_cell = pt_axis.index(pt).astype(np.int64) + 1
        variable_cell = variable_axis.index(with_last_edge(values, self.edges)) + 1
        return pt_cell * self.width + variable_cell

    def log_pt(self) -> Floats:
        """Of the middle of each cell. The two outer cells count as one more step."""
        edges = np.log(np.maximum([self.pt_edges[0] / _PT_STEP, *self.pt_edges, self.pt_edges[-1] * _PT_STEP], 1))
        return np.repeat((edges[:-1] + edges[1:]) / 2, self.width)

    def of_window(self, low: float) -> Ints:
        """The cells within the edges, in the pT window that starts at `low`."""
        return self.cells(np.full(len(self.edges) - 1, low), self.edges[:-1])

    def refined(self, values: Floats, parts: int) -> "Grid":
        """With each bin of the variable cut into `parts` that hold equal shares of these values."""
        edges = [self.edges]
        for low, high in pairwise(self.edges):
            inside = values[(values >= low) & (values < high)]
            if len(inside):
                edges.append(np.quantile(inside, np.arange(1, parts) / parts))
        return Grid(self.pt_edges, np.unique(np.concatenate(edges)))
