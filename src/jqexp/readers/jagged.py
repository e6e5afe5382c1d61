"""The layout with one entry per event and a list of particles in each."""

from typing import Literal, Self

import awkward as ak
import numpy as np
from pydantic import model_validator

from jqexp.core.arrays import Array
from jqexp.core.errors import InputError
from jqexp.core.plugins import OneOrMore
from jqexp.readers.base import Contents, Entries, Reader
from jqexp.readers.mapping import ParticleMapping
from jqexp.readers.root import NOTE_KEY, Table, open_root


class Jagged(Reader):
    """A TTree or RNTuple with one entry per event."""

    type: Literal["jagged"] = "jagged"
    tree: str = "events"
    truth: ParticleMapping | None = None
    detector: ParticleMapping | None = None
    weight: str | None = None
    id: OneOrMore[str] | None = None
    scalars: dict[str, str] = {}

    @model_validator(mode="after")
    def _has_particles(self) -> Self:
        if not self._mappings():
            raise ValueError("name the particle branches under 'truth:', 'detector:' or both")
        return self

    def _mappings(self) -> dict[str, ParticleMapping]:
        return {level: found for level, found in (("truth", self.truth), ("detector", self.detector)) if found}

    def collection_fields(self) -> dict[str, set[str]]:
        return {level: mapping.field_names() for level, mapping in self._mappings().items()}

    def scalar_names(self) -> set[str]:
        return set(self.scalars)

    def scan(self, path: str) -> Contents:
        branches = [branch for mapping in self._mappings().values() for branch in mapping.branches().values()]
        branches += [*self.scalars.values(), *(self.id or []), *filter(None, [self.weight])]
        with open_root(path) as directory:
            table = Table.of(directory, self.tree, path)
            table.require(branches)
            return Contents(len(table), str(directory.get(NOTE_KEY, "")))

    def read(self, path: str, start: int, stop: int) -> Entries:
        with open_root(path) as directory:
            table = Table.of(directory, self.tree, path)

            def scalar(branch: str) -> Array:
                return ak.to_numpy(table.column(branch, start, stop, depth=1))

            return Entries(
                {level: _particles(table, mapping, start, stop) for level, mapping in self._mappings().items()},
                scalar(self.weight).astype(np.float64) if self.weight else np.ones(stop - start),
                {name: scalar(branch) for name, branch in self.scalars.items()},
                [scalar(branch) for branch in self.id or []],
            )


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
