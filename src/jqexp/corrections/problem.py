"""What an unfolding is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from jqexp.core.arrays import Array, Floats, Ids, Ints, Mask
from jqexp.core.jets import Jets
from jqexp.corrections.convergence import Convergence
from jqexp.corrections.response import Binning
from jqexp.corrections.rows import Weights
from jqexp.observables.base import Observable
from jqexp.reconstruction.matching import match
from jqexp.statistics.bootstrap import SplitBootstrap

MATCH_DISTANCE = 0.6
"""In units of the jet radius."""
_PRIOR_POWER = 0.5
_NARROWING = 1.15
UNRESOLVED = "unresolved"
"""The variation whose values are random draws: the result, moved by the bias on each look-alike truth."""


@dataclass(frozen=True)
class Simulation:
    """A sample's jets at two levels and their outer join. Each pair has an index at both, or -1."""

    detector: Jets
    truth: Jets
    seen: Ints
    true: Ints

    @classmethod
    def of(cls, detector: Jets, truth: Jets) -> "Simulation":
        return cls(detector, truth, *match(detector, truth, MATCH_DISTANCE * float(truth.radius[0])))

    def _of_pairs(self, name: str) -> Array:
        return np.where(self.true < 0, getattr(self.detector, name)[self.seen], getattr(self.truth, name)[self.true])

    @property
    def weights(self) -> Floats:
        return self._of_pairs("weight")

    @property
    def groups(self) -> Ids:
        return self._of_pairs("group")

    @property
    def pt(self) -> Floats:
        """At truth level, and for a fake at detector level."""
        return self._of_pairs("anchor_pt")

    def of_truth(self, per_pair: Floats) -> Floats:
        """Values along the last axis, from the order of the pairs to that of the truth jets."""
        return per_pair[..., np.argsort(self.true, kind="stable")[np.count_nonzero(self.true < 0) :]]

    def select(self, keep: Callable[[Ids], Mask]) -> "Simulation":
        """The events whose groups are kept."""
        return Simulation.of(*(jets.select(keep(jets.group)) for jets in (self.detector, self.truth)))

    def reweighted(self, factors: Floats) -> "Simulation":
        """With a factor for each truth jet. A fake gets the mean factor of its neighbours in pT."""
        matched = np.flatnonzero((self.seen >= 0) & (self.true >= 0))
        seen, known = self.seen[matched], factors[self.true[matched]]
        edges = np.quantile(self.detector.anchor_pt[seen], np.linspace(0, 1, 11)[1:-1])
        step = np.digitize(self.detector.anchor_pt, edges)
        detector = (np.bincount(step[seen], known, 10) / np.maximum(np.bincount(step[seen], minlength=10), 1))[step]
        detector[seen] = known
        return replace(
            self,
            detector=replace(self.detector, weight=self.detector.weight * detector),
            truth=replace(self.truth, weight=self.truth.weight * factors),
        )


@dataclass(frozen=True)
class Measurement:
    """What a study wants at truth level: `values` of jets in a `binning`, which depend on `observables`."""

    values: Callable[[Jets], Floats]
    binning: Binning
    observables: list[Observable]


@dataclass(frozen=True)
class Problem:
    """Measured jets at any stored pT, and the simulation that corrects them."""

    data: Jets
    simulation: Simulation

    def weights(self) -> Weights:
        simulation = self.simulation
        return Weights(self.data.weight, simulation.weights, simulation.seen >= 0, simulation.true >= 0)

    def replicas(self, bootstrap: SplitBootstrap) -> Iterator[Weights]:
        """The weights as they are, then each replica's."""
        weights = self.weights()
        return weights.replicas(bootstrap, self.data.group, self.simulation.groups)

    def variations(self) -> dict[str, list[Weights]]:
        """The prior tilted by a power of pT, and the detector-level range without its lowest part."""
        weights, simulation = self.weights(), self.simulation
        tilt = simulation.pt / np.median(simulation.pt)
        floor = min(_NARROWING * self.data.anchor_pt.min(), np.quantile(self.data.anchor_pt, 0.25))
        narrowed = replace(
            weights,
            data=weights.data * (self.data.anchor_pt >= floor),
            pass_reco=weights.pass_reco & (simulation.detector.anchor_pt[simulation.seen] >= floor),
        )
        tilted = [replace(weights, prior=weights.prior * tilt**power) for power in (-_PRIOR_POWER, _PRIOR_POWER)]
        return {"prior": tilted, "pt_range": [narrowed]}


@dataclass(frozen=True)
class Unfolded:
    """Every method ends here: factors on the weights of the simulation's truth jets.

    `factors` has the result in row 0 and a replica in each further row; a jet's is in its `column`.
    `variations` holds each jet's factors under other assumptions, and `seeds` those of each ensemble member.
    """

    truth: Jets
    column: Ints
    factors: Floats
    bootstrap: SplitBootstrap
    convergence: Convergence | None = None
    variations: dict[str, list[Floats]] = field(default_factory=dict)
    seeds: list[Floats] = field(default_factory=list)

    @property
    def nominal(self) -> Floats:
        return self.factors[0, self.column]

    def samples(self) -> Iterator[Floats]:
        """The truth jets' weights, then their replicas."""
        drawn = self.bootstrap.of("simulation", self.truth.weight, self.truth.group)
        return (weights * factors[self.column] for weights, factors in zip(drawn, self.factors, strict=True))

    def within(self, pt: tuple[float, float] | None) -> "Unfolded":
        keep = self.truth.within(pt)
        return replace(
            self,
            truth=self.truth.select(keep),
            column=self.column[keep],
            variations={name: [each[keep] for each in values] for name, values in self.variations.items()},
            seeds=[each[keep] for each in self.seeds],
        )
