"""A published table of one value for each bin, whatever its file's format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError

Shift = tuple[float, float]
"""What a source of error adds to a value when it is varied down, and when it is varied up."""

_INDEPENDENT = re.compile("stat|un-?corr", re.IGNORECASE)
_COMMON = re.compile("corr|lumi|norm|global|t_?{?aa|n_?{?coll", re.IGNORECASE)


@dataclass(frozen=True)
class PublishedTable:
    """A bin without a value has NaN. Each of the `sources` of error is bins x its `Shift`.

    A table that knows its whole `covariance` has that in their place. `is_theory` is what its format suggests.
    """

    low: Floats
    high: Floats
    values: Floats
    sources: dict[str, Floats] = field(default_factory=dict)
    covariance: Floats | None = None
    is_theory: bool = False

    @classmethod
    def of(
        cls,
        bins: Sequence[tuple[float, float]],
        values: Sequence[float],
        errors: Sequence[Mapping[str, Shift]],
        is_theory: bool = False,
    ) -> "PublishedTable":
        """From each bin's edges, value and errors. A source that a bin lacks is 0 there."""
        if not len(bins) == len(values) == len(errors) > 0:
            raise InputError("the table does not have one value for each bin")
        labels = dict.fromkeys(label for each in errors for label in each)
        sources = {label: np.nan_to_num([each.get(label, (0.0, 0.0)) for each in errors]) for label in labels}
        low, high = np.array(bins, np.float64).T
        order = np.argsort(low)
        if np.any(low >= high) or np.any(low[order][1:] < high[order][:-1] - 1e-6 * (high - low)[order][1:]):
            raise InputError("the table's bins overlap, or have no width")
        sources = {label: shifts[order] for label, shifts in sources.items()}
        return cls(low[order], high[order], np.array(values, np.float64)[order], sources, is_theory=is_theory)

    def signed(self, label: str) -> Floats:
        """A source's mean size in each bin, with the sign of its shift upwards."""
        down, up = self.sources[label].T
        sign = np.where(up < down, -1, 1)
        return sign * (np.abs(up) + np.abs(down)) / 2

    def stated_correlated(self) -> list[str]:
        """The sources whose label says so, or whose sign changes between bins: HEPData keeps a correlation in that."""
        found = []
        for label in self.sources:
            changes_sign = self.signed(label).min() < 0
            if not _INDEPENDENT.search(label) and (changes_sign or _COMMON.search(label)):
                found.append(label)
        return found

    def total_covariance(self, correlated: Sequence[str]) -> Floats:
        """With these sources fully correlated between the bins, and the others not at all."""
        if self.covariance is not None:
            return self.covariance
        total = np.zeros((len(self.values), len(self.values)))
        for label in self.sources:
            shift = self.signed(label)
            total += np.outer(shift, shift) if label in correlated else np.diag(shift**2)
        return total
