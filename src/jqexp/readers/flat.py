"""The layout with one row per particle, and key columns that say which event it is in."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal

import awkward as ak
import numpy as np
import pandas as pd

from jqexp.core.arrays import Array, Floats, Ints, offsets_of
from jqexp.core.errors import InputError
from jqexp.core.particles import positions
from jqexp.core.plugins import OneOrMore
from jqexp.readers.base import Contents, Entries, NoEvents
from jqexp.readers.locations import status
from jqexp.readers.mapped_reader import MappedReader, Scalar
from jqexp.readers.mapping import ParticleMapping
from jqexp.readers.root import contents_of, open_root
from jqexp.readers.rows import ROWS_AT_ONCE, at_rows, gather
from jqexp.readers.table import Table


@dataclass(frozen=True)
class _Runs:
    """A tree's runs of rows with equal keys: run i is `offsets[i]:offsets[i + 1]`, and belongs to `event[i]`."""

    offsets: Ints
    event: Ints


def _runs(table: Table, keys: tuple[str, ...]) -> tuple[Ints, pd.MultiIndex]:
    starts, values = [np.zeros(0, np.int64)], [[table.numbers(key, 0, 0)] for key in keys]
    for start in range(0, len(table), ROWS_AT_ONCE):
        # One row of overlap joins an event that spans two stretches.
        first = max(start - 1, 0)
        columns = [table.numbers(key, first, min(start + ROWS_AT_ONCE, len(table))) for key in keys]
        new = np.flatnonzero(np.concatenate([[start == 0], np.any([c[1:] != c[:-1] for c in columns], axis=0)]))
        starts.append(first + new)
        for kept, column in zip(values, columns, strict=True):
            kept.append(column[new])
    return np.concatenate([*starts, [len(table)]]), pd.MultiIndex.from_arrays([np.concatenate(each) for each in values])


@lru_cache(maxsize=2)
def _index(
    path: str,
    version: tuple[int, int],
    trees: tuple[str, ...],
    events: str | None,
    keys: tuple[str, ...],
    scattered: bool,
) -> tuple[int, dict[str, _Runs]]:
    """The number of events, and each particle tree's runs. `version` keeps a changed file out of this cache."""
    with open_root(path) as directory:
        runs = {tree: _runs(Table.of(directory, tree, path), keys) for tree in trees}
        if events:
            listed = pd.MultiIndex.from_arrays([Table.of(directory, events, path).numbers(key) for key in keys])
    for tree, found in (
        [(events, listed)] if events else [(t, found) for t, (_, found) in runs.items() if not scattered]
    ):
        if found.has_duplicates:
            hint = "" if events else " If the rows are merely out of order, set 'scattered: true'."
            raise InputError(
                f"{path}, tree '{tree}': the key {', '.join(map(str, found[found.duplicated()][0]))} comes back "
                "after other events, as in files merged with restarting ids. Read the unmerged files, or add a "
                f"key column.{hint}"
            )
    if not events:
        first, *others = (found for _, found in runs.values())
        listed = first.append(others).unique()
    index = {tree: _Runs(offsets, listed.get_indexer(found)) for tree, (offsets, found) in runs.items()}
    for tree, each in index.items():
        if (each.event < 0).any():
            raise InputError(
                f"{path}, tree '{tree}', row {each.offsets[each.event.argmin()]}: its event is not in '{events}'"
            )
    return len(listed), index


class Flat(MappedReader):
    """ROOT trees with one row for each particle, and key columns that say which event it belongs to."""

    type: Literal["flat"] = "flat"
    keys: OneOrMore[str]
    """The columns that together identify an event, such as `[run_number, ev_id]`. The trees are joined by them."""
    events: str | None = None
    """The tree with one row for each event, which holds the scalars and the weight. With null, they come from the
    event's first particle.
    """
    scattered: bool = False
    """Whether an event's rows may lie apart in a tree. Otherwise, without `events`, a key that comes back after other
    events is an error, since it suggests merged files with restarting ids.
    """

    def _trees(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.tree or self.tree for each in self.all_mappings()))

    def _index(self, path: str) -> tuple[int, dict[str, _Runs]]:
        return _index(path, status(path), self._trees(), self.events, tuple(self.keys), self.scattered)

    def scan(self, path: str) -> Contents:
        with open_root(path) as directory:
            trees = [*self._trees(), *filter(None, [self.events])]
            if all(Table.of(directory, tree, path).is_empty() for tree in trees):
                raise NoEvents(path)
            for each in self.all_mappings():
                Table.of(directory, each.tree or self.tree, path).require([*self.keys, *each.branches().values()])
            scalars = Table.of(directory, self.events or self._trees()[0], path)
            scalars.require([*self.keys, *(each.branch for each in self.per_event())])
            return contents_of(directory, self._index(path)[0])

    def read(self, path: str, start: int, stop: int) -> Entries:
        with open_root(path) as directory:

            def particles(_: str, mapping: ParticleMapping) -> ak.Array:
                tree = mapping.tree or self.tree
                return gather(Table.of(directory, tree, path), mapping, *self._rows(path, tree, start, stop))

            return self.entries(stop - start, particles, partial(self._scalar, directory, path, start, stop))

    def weights(self, path: str, entries: int) -> Floats:
        with open_root(path) as directory:
            return self.event_weights(entries, partial(self._scalar, directory, path, 0, entries))

    def _rows(self, path: str, tree: str, start: int, stop: int) -> tuple[Ints, Array]:
        """Return the rows of these events' particles in a tree, and each event's number of them."""
        runs = self._index(path)[1][tree]
        own = np.flatnonzero((runs.event >= start) & (runs.event < stop))
        own = own[np.argsort(runs.event[own], kind="stable")]
        counts = np.bincount(runs.event[own] - start, np.diff(runs.offsets)[own], stop - start)
        return positions(runs.offsets, own), counts.astype(np.int64)

    def _scalar(self, directory: Any, path: str, start: int, stop: int, named: Scalar) -> Array:
        if self.events:
            return Table.of(directory, self.events, path).numbers(named.branch, start, stop)
        tree = self._trees()[0]
        rows, counts = self._rows(path, tree, start, stop)
        if not counts.all():
            raise InputError(f"{path}: an event has no row in '{tree}', so no '{named.branch}'")
        return at_rows(Table.of(directory, tree, path), named.branch, rows[offsets_of(counts)[:-1]])
