"""Pseudo-experiments: sets of jets of one class.

Like the jets that an experiment collects, theirs have no weights. Weights would change how an experiment's means
fluctuate, and so tell a weighted class from an unweighted one of the same jets.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Ids, Ints, Mask
from jqexp.core.streams import key, mix, uniform
from jqexp.results.discovery import Accuracy
from jqexp.statistics.bootstrap import effective_size

# The share of a class's weight that may lie above the cap of its unweighting, so that a few heavy jets do not set it.
# It biases an accuracy by less than that.
_MOST_EXCESS = 0.002
_CAPS_TRIED = 200
# The noise that is left after this many cuts, or this many experiments in all, is that of the jets themselves.
_MOST_CUTS = 20
_ENOUGH_EXPERIMENTS = 5000


@dataclass(frozen=True)
class Experiments:
    """Experiments x jets of row numbers, each jet's share of its experiment's weight, and each experiment's class."""

    rows: Ints
    shares: Floats
    labels: Ints

    def means(self, values: Floats) -> Floats:
        """Experiments x the weighted means of per-jet `values`."""
        return np.array([shares @ values[rows] for rows, shares in zip(self.rows, self.shares, strict=True)])


@dataclass(frozen=True)
class Population:
    """Each jet's class, weight and event, and the jets that may be drawn."""

    labels: Ints
    weights: Floats
    groups: Ids
    members: Mask

    def _classes(self) -> list[Ints]:
        return [np.flatnonzero(self.members & (self.labels == label)) for label in range(self.labels.max() + 1)]

    def resampled(self, count: int, size: int, random: np.random.Generator) -> Experiments:
        """`count` experiments of each class, drawn by weight and with replacement: for training and choosing only."""
        drawn = []
        for rows, cumulative in self._cumulative_weights:
            drawn.append(rows[np.searchsorted(cumulative, random.random((count, size)), side="right")])
        rows = np.concatenate(drawn)
        return Experiments(rows, np.full(rows.shape, 1 / size), self.labels[rows[:, 0]])

    @cached_property
    def _cumulative_weights(self) -> list[tuple[Ints, Floats]]:
        totals = [(rows, np.cumsum(self.weights[rows])) for rows in self._classes()]
        return [(rows, total / total[-1]) for rows, total in totals]

    def unweighted(self, seed: int) -> "Population":
        """By rejection: a jet is kept with the probability weight / cap. One above the cap keeps the excess."""
        is_kept = uniform(self.groups, key(seed, "unweighting")) < self._chances
        return replace(self, weights=np.maximum(self._chances, 1), members=is_kept)

    @cached_property
    def _chances(self) -> Floats:
        chances = np.zeros(len(self.weights))
        for rows in self._classes():
            chances[rows] = self.weights[rows] / _cap(self.weights[rows])
        return chances

    def disjoint(self, size: int, seed: int) -> Experiments:
        """As many experiments as every class can fill, equally many of each. No two of a class share an event."""
        unweighted = self.unweighted(seed)
        by_class = []
        for rows in unweighted._classes():
            order = np.argsort(mix(self.groups[rows], key(seed, "experiments")), kind="stable")
            by_class.append(_cut(rows[order], self.groups[rows[order]], size))
        count = min(map(len, by_class))
        rows = np.concatenate([each[:count] for each in by_class])
        weights = unweighted.weights[rows]
        return Experiments(rows, weights / weights.sum(axis=1, keepdims=True), self.labels[rows[:, 0]])

    def cuts(self, size: int, seed: int) -> list[Experiments]:
        """Several `disjoint` cuts of the same jets. With few experiments, one cut's luck is most of the noise."""
        first = self.disjoint(size, seed)
        count = min(_ENOUGH_EXPERIMENTS // max(len(first.labels), 1), _MOST_CUTS)
        return [first, *(self.disjoint(size, key(seed, "cut", number)) for number in range(1, count))]

    def means(self, values: Floats) -> Floats:
        """Each class's weighted mean of per-jet values."""
        return np.array([np.average(values[rows], weights=self.weights[rows]) for rows in self._classes()])

    def counts(self) -> list[int]:
        return [len(rows) for rows in self._classes()]

    def effective_sizes(self) -> Floats:
        return np.array([effective_size(self.weights[rows]) for rows in self._classes()])


def _cap(weights: Floats) -> float:
    """The lowest weight above which almost nothing of the total lies."""
    positive = weights[weights > 0]
    if not len(positive):
        return np.inf
    for cap in np.geomspace(positive.min(), positive.max(), _CAPS_TRIED):
        if np.maximum(positive - cap, 0).sum() <= _MOST_EXCESS * positive.sum():
            break
    return float(cap)


def _cut(rows: Ints, groups: Ids, size: int) -> Ints:
    """Experiments x rows, from rows that are sorted by event. The rest of an event that fills one is dropped."""
    experiments = []
    start = 0
    while start + size <= len(rows):
        experiments.append(rows[start : start + size])
        start += size
        while start < len(rows) and groups[start] == groups[start - 1]:
            start += 1
    return np.array(experiments, np.int64).reshape(-1, size)


def nearest(statistic: Floats, centres: Floats) -> Ints:
    return np.abs(statistic[:, None] - centres).argmin(axis=1)


def accuracy(*cuts: Mask) -> Accuracy:
    """The share that is right in all cuts of the same jets, with the 68% Jeffreys interval of one cut of that share."""
    total = len(cuts[0])
    right = total * float(np.concatenate(cuts).mean())
    low, high = scipy.stats.beta.ppf([0.16, 0.84], right + 0.5, total - right + 0.5)
    if right == 0:
        low = 0
    if right == total:
        high = 1
    return Accuracy(value=right / total, stat=(high - low) / 2, low=low, high=high, experiments=total)
