"""The layout with one entry per event and a list of particles in each."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import awkward as ak
import numpy as np

from jqexp.core.arrays import Array, Floats
from jqexp.core.errors import InputError
from jqexp.core.plugins import OneOrMore
from jqexp.readers.base import Contents, Entries, NoEvents
from jqexp.readers.counters import possible_counters
from jqexp.readers.mapped_reader import MappedReader, Scalar
from jqexp.readers.mapping import ParticleMapping
from jqexp.readers.root import contents_of, open_root
from jqexp.readers.table import Table


class Jagged(MappedReader):
    """TTrees or RNTuples with one entry for each event and lists of particles in it. Trees are aligned by entry."""

    type: Literal["jagged"] = "jagged"
    id: OneOrMore[Scalar] | None = None
    """Branches that identify the collision, written like scalars. Entries of a file that agree in all of them are one
    collision, and so not independent. With null, each entry is its own.
    """

    def _tables(self, directory: Any, path: str) -> dict[str, Table]:
        """Each tree that is read, with its branches checked."""
        wanted: dict[str, list[str]] = {}
        for mapping in self.all_mappings():
            counter = [mapping.count] if isinstance(mapping.count, str) else []
            wanted.setdefault(mapping.tree or self.tree, []).extend([*mapping.branches().values(), *counter])
        for scalar in [*self.per_event(), *(self.id or [])]:
            tree, branch = scalar.place(self.tree)
            wanted.setdefault(tree, []).append(branch)
        tables = {tree: Table.of(directory, tree, path) for tree in wanted}
        if all(table.is_empty() for table in tables.values()):
            raise NoEvents(path)
        for tree, table in tables.items():
            table.require(wanted[tree])
        if len({len(table) for table in tables.values()}) > 1:
            lengths = ", ".join(f"'{tree}' {len(table)}" for tree, table in tables.items())
            raise InputError(f"{path}: the trees differ in their number of entries: {lengths}")
        return tables

    def scan(self, path: str) -> Contents:
        with open_root(path) as directory:
            tables = self._tables(directory, path)
            for mapping in self.all_mappings():
                _require_count(tables[mapping.tree or self.tree], mapping)
            return contents_of(directory, len(next(iter(tables.values()))))

    def read(self, path: str, start: int, stop: int) -> Entries:
        with open_root(path) as directory:
            tables = self._tables(directory, path)
            scalar = partial(self._scalar, tables, start, stop)
            entries = self.entries(
                stop - start, lambda _, each: _particles(tables[each.tree or self.tree], each, start, stop), scalar
            )
            return replace(entries, ids=[scalar(each) for each in self.id or []])

    def weights(self, path: str, entries: int) -> Floats:
        with open_root(path) as directory:
            return self.event_weights(entries, partial(self._scalar, self._tables(directory, path), 0, entries))

    def _scalar(self, tables: dict[str, Table], start: int, stop: int, named: Scalar) -> Array:
        tree, branch = named.place(self.tree)
        return tables[tree].numbers(branch, start, stop, named.optional)


def _require_count(table: Table, mapping: ParticleMapping) -> None:
    if mapping.count is None and (counters := possible_counters(table, mapping.first_branch())):
        size = len(table.lists(mapping.first_branch(), 0, 1)[0])
        raise InputError(
            f"{table.place}: '{mapping.first_branch()}' has {size} slots in every entry, and the unused ones may hold "
            f"leftovers. Beside it, name their counter, as in 'count: {counters[0]}', or take all with 'count: {size}'"
        )


def _particles(table: Table, mapping: ParticleMapping, start: int, stop: int) -> ak.Array:
    branches = mapping.branches()
    lists = {name: ak.from_regular(table.lists(branch, start, stop)) for name, branch in branches.items()}
    if mapping.count is None:
        counts = ak.to_numpy(ak.num(lists["px" if mapping.px else "pt"]))
    else:
        given = table.numbers(mapping.count, start, stop) if isinstance(mapping.count, str) else mapping.count
        counts = np.broadcast_to(given, stop - start).astype(np.int64)
        lists = {name: values[ak.local_index(values) < counts] for name, values in lists.items()}
    for name, values in lists.items():
        if (unequal := ak.to_numpy(ak.num(values)) != counts).any():
            raise InputError(
                f"{table.place}, entry {start + unequal.argmax()}: "
                f"branches '{mapping.count or mapping.first_branch()}' and '{branches[name]}' differ in length"
            )
    return mapping.particles({name: ak.to_numpy(ak.flatten(values)) for name, values in lists.items()}, counts)
