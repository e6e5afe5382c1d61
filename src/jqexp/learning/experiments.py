"""Pseudo-experiments: sets of jets of one class."""

from dataclasses import dataclass

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Ids, Ints, Mask
from jqexp.core.streams import key, mix
from jqexp.results.discovery import Accuracy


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

    def _experiments(self, by_class: list[Ints]) -> Experiments:
        rows = np.concatenate(by_class)
        weights = self.weights[rows]
        return Experiments(rows, weights / weights.sum(axis=1, keepdims=True), self.labels[rows[:, 0]])

    def resampled(self, count: int, size: int, random: np.random.Generator) -> Experiments:
        """`count` experiments of each class, drawn with replacement. They are for training and choosing only."""
        return self._experiments([random.choice(rows, (count, size)) for rows in self._classes()])

    def disjoint(self, size: int, seed: int) -> Experiments:
        """As many experiments as every class can fill, equally many of each. No two of a class share an event."""
        by_class = []
        for rows in self._classes():
            rows = rows[np.argsort(mix(self.groups[rows], key(seed, "experiments")), kind="stable")]
            groups, start, cut = self.groups[rows], 0, []
            while start + size <= len(rows):
                cut.append(rows[start : (start := start + size)])
                while start < len(rows) and groups[start] == groups[start - 1]:
                    start += 1
            by_class.append(np.array(cut, np.int64).reshape(-1, size))
        return self._experiments([each[: min(map(len, by_class))] for each in by_class])

    def moments(self, values: Floats) -> tuple[Floats, Floats]:
        """Each class's weighted mean and standard deviation of per-jet values."""
        classes = self._classes()
        means = np.array([np.average(values[rows], weights=self.weights[rows]) for rows in classes])
        squares = [
            np.average((values[rows] - mean) ** 2, weights=self.weights[rows])
            for rows, mean in zip(classes, means, strict=True)
        ]
        return means, np.sqrt(np.maximum(squares, 0))


def nearest(statistic: Floats, centres: Floats) -> Ints:
    return np.abs(statistic[:, None] - centres).argmin(axis=1)


def accuracy(correct: Mask) -> Accuracy:
    """The share that is right, with its 68% Jeffreys interval."""
    right, total = int(correct.sum()), len(correct)
    low, high = scipy.stats.beta.ppf([0.16, 0.84], right + 0.5, total - right + 0.5)
    return Accuracy(value=right / total, low=low if right else 0, high=high if right < total else 1, experiments=total)
