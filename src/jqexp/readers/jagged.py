"""The layout with one entry per event and a list of particles in each."""

from dataclasses import replace
from typing import Any, Literal

import awkward as ak

from jqexp.core.arrays import Array
from jqexp.core.errors import InputError
from jqexp.core.plugins import OneOrMore
from jqexp.readers.base import Contents, Entries
from jqexp.readers.mapping import MappedReader, ParticleMapping, Scalar
from jqexp.readers.root import NOTE_KEY, Table, open_root


class Jagged(MappedReader):
    """TTrees or RNTuples with one entry per event, aligned by entry. Entries with equal `id` are one collision."""

    type: Literal["jagged"] = "jagged"
    id: OneOrMore[Scalar] | None = None

    def _tables(self, directory: Any, path: str) -> dict[str, Table]:
        """Each tree that is read, with its branches checked."""
        wanted = [
            (each.tree or self.tree, b)
            for found in self.mappings().values()
            for each in found
            for b in each.branches().values()
        ]
        wanted += [scalar.place(self.tree) for scalar in [*self.per_event(), *(self.id or [])]]
        tables = {tree: Table.of(directory, tree, path) for tree in dict(wanted)}
        for tree, table in tables.items():
            table.require([branch for name, branch in wanted if name == tree])
        if len({len(table) for table in tables.values()}) > 1:
            lengths = ", ".join(f"'{tree}' {len(table)}" for tree, table in tables.items())
            raise InputError(f"{path}: the trees differ in their number of entries: {lengths}")
        return tables

    def scan(self, path: str) -> Contents:
        with open_root(path) as directory:
            table, *_ = self._tables(directory, path).values()
            return Contents(len(table), str(directory.get(NOTE_KEY, "")))

    def read(self, path: str, start: int, stop: int) -> Entries:
        with open_root(path) as directory:
            tables = self._tables(directory, path)

            def scalar(named: Scalar) -> Array:
                tree, branch = named.place(self.tree)
                return tables[tree].numbers(branch, start, stop)

            entries = self.entries(
                stop - start, lambda _, each: _particles(tables[each.tree or self.tree], each, start, stop), scalar
            )
            return replace(entries, ids=[scalar(each) for each in self.id or []])


def _particles(table: Table, mapping: ParticleMapping, start: int, stop: int) -> ak.Array:
    branches = mapping.branches()
    lists = {name: table.column(branch, start, stop, depth=2) for name, branch in branches.items()}
    first = "px" if mapping.px else "pt"
    counts = ak.to_numpy(ak.num(lists[first]))
    for name, values in lists.items():
        if (unequal := ak.to_numpy(ak.num(values)) != counts).any():
            raise InputError(
                f"{table.place}, entry {start + unequal.argmax()}: "
                f"branches '{branches[first]}' and '{branches[name]}' differ in length"
            )
    return mapping.particles({name: ak.to_numpy(ak.flatten(values)) for name, values in lists.items()}, counts)
