"""A variable on the scale of a unit Gaussian."""

from dataclasses import dataclass

import numpy as np
import scipy

from jqexp.core.arrays import Array, Floats

# In standard deviations: the last of a million values.
_FARTHEST = 5.0


@dataclass(frozen=True)
class NormalRanks:
    """Maps a value to the Gaussian quantile of its rank in a reference sample. Ties share their mean rank.

    Between the distinct `values` it interpolates, and beyond them it stays constant.
    """

    values: Floats
    ranks: Floats

    @classmethod
    def of(cls, reference: Floats) -> "NormalRanks":
        values, counts = np.unique(reference, return_counts=True)
        return cls(values, normal_midpoints(counts))

    def thinned(self, step: float) -> "NormalRanks":
        """With values about this far apart in rank, and both ends of each larger gap, which a tie makes."""
        cell = np.floor(self.ranks / step)
        is_first = np.diff(cell, prepend=-np.inf) > 0
        is_last = np.diff(cell, append=np.inf) > 0
        return NormalRanks(self.values[is_first | is_last], self.ranks[is_first | is_last])

    def __call__(self, values: Floats) -> Floats:
        return np.interp(values, self.values, self.ranks)


def normal_midpoints(weights: Array) -> Floats:
    """For ordered groups of these weights, the Gaussian quantile of the middle of each."""
    middles = (np.cumsum(weights) - weights / 2) / weights.sum()
    # Groups without weight may lie at either end.
    return np.clip(scipy.special.ndtri(np.clip(middles, 0, 1)), -_FARTHEST, _FARTHEST)
