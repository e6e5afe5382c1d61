"""Jets counted in cells of (pT, observable), and the migrations between two levels."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from jqexp.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Binning:
    """Cells in pT and an observable. Row `window` in pT is the reported one; the others feed it.

    The observable has a cell below its edges and one above, so that every jet has a place.
    """

    pt_edges: Floats
    window: int
    edges: Floats

    @classmethod
    def around(cls, window: tuple[float, float], edges: Floats) -> "Binning":
        """The window, with three steps of 15% in pT and an open-ended cell on either side."""
        steps = 1.15 ** np.arange(4)
        return cls(np.concatenate([window[0] / steps[::-1], window[1] * steps]), 4, edges)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.pt_edges) + 1, len(self.edges) + 1

    def __len__(self) -> int:
        return self.shape[0] * self.shape[1]

    def cells(self, pt: Floats, values: Floats) -> Ints:
        return np.digitize(pt, self.pt_edges) * self.shape[1] + np.digitize(values, self.edges)

    @property
    def reported(self) -> Ints:
        """The cells in the pT window and within the edges."""
        return self.window * self.shape[1] + np.arange(1, len(self.edges))

    def refined(self, values: Floats, parts: int) -> "Binning":
        """With each bin cut into `parts` that hold equal shares of these values."""
        inside = (values[(values >= low) & (values < high)] for low, high in pairwise(self.edges))
        cuts = [np.quantile(each, np.arange(1, parts) / parts) for each in inside if len(each)]
        return replace(self, edges=np.unique(np.concatenate([self.edges, *cuts])))


@dataclass(frozen=True)
class Response:
    """Simulated weight by detector cell (rows) and truth cell, and that of the jets seen at one level only."""

    matched: Floats
    fakes: Floats
    misses: Floats

    @classmethod
    def of(cls, detector: Ints, truth: Ints, weights: Floats, size: int) -> "Response":
        """From the cells of each pair of an outer join, -1 standing for no jet."""
        flat = (detector + 1) * (size + 1) + truth + 1
        table = np.bincount(flat, weights, (size + 1) ** 2).astype(np.float64).reshape(size + 1, size + 1)
        return cls(table[1:, 1:], table[1:, 0], table[0, 1:])

    @property
    def detector(self) -> Floats:
        return self.matched.sum(axis=1) + self.fakes

    @property
    def truth(self) -> Floats:
        return self.matched.sum(axis=0) + self.misses
