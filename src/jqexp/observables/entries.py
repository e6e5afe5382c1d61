"""Entries: what jets add to the cells of a histogram.

An ordinary observable gives one entry for each jet, and a correlator gives many. Either way, the content of a cell is

    sum over its entries of (the entry's value) * (the weight of the entry's jet).

The entries do not depend on the weights. So they are made once, and serve every replica and every variation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jqexp.core.arrays import Array, Floats, Ints
from jqexp.core.jets import Jets

Axis = Any
"""An axis of the `hist` package."""

# Constituents are stored in single precision, so a value that is on an edge by definition can be this far from it.
_ROUNDING = 1e-6


def axis(edges: Sequence[float] | Array) -> Axis:
    """Bins that hold their lower edge."""
    import hist

    return hist.axis.Variable(edges)


def with_last_edge(values: Floats, edges: Sequence[float] | Floats) -> Floats:
    """The values, with those on the last edge moved just below it: z = 1 belongs to a bin that ends at 1."""
    last = float(edges[-1])
    is_on_edge = (values >= last) & (values <= last + _ROUNDING * abs(last))
    return np.where(is_on_edge, np.nextafter(last, -np.inf), values)


@dataclass(frozen=True)
class Entries:
    """Entry k adds `value[k]`, times the weight of jet number `jet[k]`, to a histogram of this `shape`.

    `cell[k]` is its place in the flattened histogram.
    """

    shape: tuple[int, ...]
    jet: Ints
    cell: Ints
    value: Floats

    @classmethod
    def on(cls, axes: Sequence[Axis], coordinates: Sequence[Array], jet: Ints, value: Floats) -> "Entries":
        """From each entry's coordinate on each axis. Entries beyond the ends of an axis are left out."""
        shape = tuple(len(each) for each in axes)
        bins = [np.asarray(each.index(x), np.int64) for each, x in zip(axes, coordinates, strict=True)]
        is_inside = np.ones(len(jet), bool)
        for numbers, count in zip(bins, shape, strict=True):
            is_inside &= (numbers >= 0) & (numbers < count)
        cell = np.ravel_multi_index([numbers[is_inside] for numbers in bins], shape)
        return cls(shape, jet[is_inside], cell, np.asarray(value, np.float64)[is_inside])

    def sums(self, weights: Floats) -> Floats:
        """The histogram, given a weight for each jet."""
        flat = np.bincount(self.cell, self.value * weights[self.jet], int(np.prod(self.shape)))
        return flat.astype(np.float64).reshape(self.shape)


Measurement = Callable[[Jets], dict[str, Entries]]
"""Turns jets into the entries of some named histograms. Workers call it, so it is a frozen dataclass."""
