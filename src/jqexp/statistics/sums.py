"""Histograms under many sets of weights. They add up over pieces, so no process needs a whole sample."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ids
from jqexp.core.compute import Handle
from jqexp.observables.entries import Entries
from jqexp.statistics.bootstrap import Bootstrap

Histograms = Mapping[str, Floats]
"""A measurement's histograms under one set of weights."""

NOMINAL = "nominal"
REPLICAS = "replicas"
DATA_REPLICAS = "data replicas"
"""The first replicas again, with the simulation left as it is."""
UNWEIGHTED = "unweighted"
SQUARED = "squared weights"


@dataclass(frozen=True)
class Sums:
    """`tables[kind][name]` holds the histogram `name` once for each set of weights of that kind, along axis 0.

    The kinds are those named above, and the names of a correction's variations.
    """

    tables: dict[str, dict[str, Floats]]

    @classmethod
    def of(cls, entries: Mapping[str, Entries], weights: Iterable[tuple[str, Floats]]) -> "Sums":
        """`weights` gives, in order, the kind of each set and its weight for each jet."""
        lists: dict[str, dict[str, list[Floats]]] = {}
        for kind, of_jets in weights:
            for name, each in entries.items():
                lists.setdefault(kind, {}).setdefault(name, []).append(each.sums(of_jets))
        return cls({kind: {name: np.array(rows) for name, rows in named.items()} for kind, named in lists.items()})

    def __add__(self, other: "Sums") -> "Sums":
        added: dict[str, dict[str, Floats]] = {}
        for kind, named in self.tables.items():
            added[kind] = {name: table + other.tables[kind][name] for name, table in named.items()}
        return Sums(added)

    def scaled(self, factor: float) -> "Sums":
        tables = self.tables.items()
        return Sums({kind: {name: factor * table for name, table in named.items()} for kind, named in tables})

    @property
    def nominal(self) -> Histograms:
        return next(self.of_kind(NOMINAL))

    @property
    def replica_count(self) -> int:
        return len(list(self.of_kind(REPLICAS)))

    def variations(self) -> list[str]:
        return [kind for kind in self.tables if kind not in (NOMINAL, REPLICAS, DATA_REPLICAS, UNWEIGHTED, SQUARED)]

    def of_kind(self, kind: str) -> Iterator[Histograms]:
        named = self.tables.get(kind, {})
        for histograms in zip(*named.values(), strict=True):
            yield dict(zip(named, histograms, strict=True))

    def beside(self, name: str, samples: Floats, of_data_only: Floats | None = None) -> "Sums":
        """With one more histogram, given as its value and then its replicas. A correction does not vary it.

        Every kind of replica takes its draws from the start, as the jets' replicas do. If the samples depend on
        a simulation, `of_data_only` are the same with that left as it is.
        """
        tables = {}
        for kind, named in self.tables.items():
            count = len(next(iter(named.values())))
            if kind == DATA_REPLICAS and of_data_only is not None:
                tables[kind] = named | {name: of_data_only[1 : 1 + count]}
            elif kind in (REPLICAS, DATA_REPLICAS):
                tables[kind] = named | {name: samples[1 : 1 + count]}
            else:
                tables[kind] = named | {name: np.repeat(samples[:1], count, axis=0)}
        return Sums(tables)


def added_up(parts: Iterable[Handle[Sums]]) -> Sums:
    """Holding one part at a time."""
    loaded = (part.load() for part in parts)
    return sum(loaded, next(loaded))


def with_replicas(bootstrap: Bootstrap, weights: Floats, groups: Ids) -> Iterator[tuple[str, Floats]]:
    """The weights and their replicas, each with its kind."""
    drawn = bootstrap.weights(weights, groups)
    yield NOMINAL, next(drawn)
    for replica in drawn:
        yield REPLICAS, replica
