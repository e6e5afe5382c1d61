"""Weighted sums over jets, with their replicas and variations, and the errors of any function of them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse, stats

from jqexp.core.arrays import Floats, Ints, ratio
from jqexp.core.jets import Jets
from jqexp.corrections.problem import UNRESOLVED, Unfolded
from jqexp.results.base import Points, Verdict
from jqexp.statistics.bootstrap import SplitBootstrap, covariance, spread
from jqexp.statistics.uncertainty import grouped, largest, points, with_sources

Summarise = Callable[[Jets], Any]
"""Gives the matrix, cells x jets, that turns the jets' weights into a study's sums."""
Quantity = Callable[[Mapping[str, Floats]], Floats]
"""A function of each class's sums."""

CLOSURE_RATE = 0.001
_REGULARISATION = ("iterations", "prior", "pt_range", "binning")


def one_hot(cells: Ints, size: int) -> Any:
    return sparse.csr_array((np.ones(len(cells)), (cells, np.arange(len(cells)))), (size, len(cells)))


def summed(matrix: Any, weights: Iterable[Floats]) -> Floats:
    return np.array([matrix @ each for each in weights])


@dataclass(frozen=True)
class Sums:
    """One sample's sums in row 0 of `samples` and their replicas below, and the same under other assumptions."""

    samples: Floats
    variations: dict[str, Floats] = field(default_factory=dict)
    seeds: list[Floats] = field(default_factory=list)

    @classmethod
    def of(cls, unfolded: Unfolded, summarise: Summarise) -> "Sums":
        matrix, prior = summarise(unfolded.truth), unfolded.truth.weight
        variations = {name: summed(matrix, prior * np.array(each)) for name, each in unfolded.variations.items()}
        return cls(summed(matrix, unfolded.samples()), variations, [matrix @ (prior * each) for each in unfolded.seeds])


@dataclass(frozen=True)
class ClosureSums:
    """Pseudo-data as unfolded and as they truly are."""

    name: str
    of_class: str
    unfolded: Sums
    truth: Floats

    def deviations(self, function: Callable[[Floats], Floats]) -> Floats:
        """Unfolded minus true, then its replicas."""
        pairs = zip(self.unfolded.samples, self.truth, strict=True)
        return SplitBootstrap.joint(np.array([function(found) - function(true) for found, true in pairs]))

    def verdict(self, shares: Callable[[Floats], Floats], tolerance: float, prefix: str) -> Verdict:
        """Hotelling's test of a few bins' `shares`, with the statistical covariance and the method's own error."""
        deviations = self.deviations(shares)
        method = Summaries({"": self.unfolded}).measure(lambda sums: shares(sums[""])).syst
        statistical, replicas = covariance(deviations), len(deviations) - 1
        ndf = max(min(int(np.linalg.matrix_rank(statistical, 1e-9 * statistical.max())), replicas - 1), 1)
        inverse = np.linalg.pinv(statistical + np.diag(np.square(method)), 1e-9, hermitian=True)
        chi2, misplaced = float(deviations[0] @ inverse @ deviations[0]), float(np.abs(deviations[0]).sum() / 2)
        p_value = float(stats.f.sf(chi2 * (replicas - ndf) / (ndf * (replicas - 1)), ndf, replicas - ndf))
        return Verdict(
            name=f"{prefix}: {self.name}",
            passed=p_value >= CLOSURE_RATE or misplaced <= tolerance,
            p_value=p_value,
            rate=CLOSURE_RATE,
            chi2=chi2,
            ndf=ndf,
            summary=f"{misplaced:.1%} of the jets in the wrong bin",
        )


@dataclass(frozen=True)
class Summaries:
    """Each class's sums, and the `closures` that enter their errors.

    If `split`, the replicas are those of a `SplitBootstrap`.
    """

    classes: dict[str, Sums]
    closures: list[ClosureSums] = field(default_factory=list)
    split: bool = True

    @property
    def nominal(self) -> dict[str, Floats]:
        return {name: sums.samples[0] for name, sums in self.classes.items()}

    def _across(self, quantity: Quantity, rows: Callable[[Sums], Iterable[Floats]]) -> Floats:
        """The quantity with the classes varied together, as they share their simulation and their method."""
        together = zip(*map(rows, self.classes.values()), strict=True)
        return np.array([quantity(dict(zip(self.classes, each, strict=True))) for each in together])

    def samples(self, quantity: Quantity) -> Floats:
        drawn = self._across(quantity, lambda sums: sums.samples)
        return SplitBootstrap.joint(drawn) if self.split else drawn

    def measure(self, quantity: Quantity) -> Points:
        drawn = self._across(quantity, lambda sums: sums.samples)
        if not self.split:
            return points(drawn)
        measured = points(SplitBootstrap.joint(drawn)).model_copy(update={"stat_sources": SplitBootstrap.errors(drawn)})
        first = next(iter(self.classes.values()))
        shifts = {name: self._varied(quantity, name) - drawn[0] for name in first.variations}
        sources = {
            name: each.T @ each / len(each) if name == UNRESOLVED else largest(each) for name, each in shifts.items()
        }
        if group := {name: sources.pop(name) for name in _REGULARISATION if name in sources}:
            sources |= grouped("unfolding", group, "rms")
        if len(first.seeds) > 1:
            members = self._across(quantity, lambda sums: sums.seeds)
            sources["seeds"] = np.atleast_2d(np.cov(members, rowvar=False)) / len(members)
        if self.closures:
            sources["non-closure"] = sum((self._non_closure(quantity, name) for name in self.classes), np.zeros((1, 1)))
        return with_sources(measured, sources)

    def _varied(self, quantity: Quantity, name: str) -> Floats:
        return self._across(quantity, lambda sums: sums.variations[name])

    def _non_closure(self, quantity: Quantity, name: str) -> Floats:
        """The largest deviation among a class's tests, less what their statistical error explains."""
        nominal = self.nominal
        shifts = [0 * quantity(nominal)]
        for closure in self.closures:
            if closure.of_class == name:
                deviations = closure.deviations(lambda sums: quantity(nominal | {name: sums}))
                beyond = np.sqrt(np.maximum(deviations[0] ** 2 - spread(deviations) ** 2, 0))
                shifts.append(np.sign(deviations[0]) * beyond)
        return largest(shifts)


def coarse_shares(histogram: Floats) -> Floats:
    """A histogram as shares of at most six groups of bins, few enough for a covariance from tens of replicas."""
    groups = np.array([group.sum() for group in np.array_split(histogram, min(len(histogram), 6))])
    return ratio(groups, groups.sum())
