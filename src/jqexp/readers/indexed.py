"""The layout with tables in each of many directories, where a particle holds its event's row number."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal, Self

import awkward as ak
import numpy as np
from pydantic import model_validator

from jqexp.core.arrays import Array, Ints, offsets_of
from jqexp.core.errors import InputError
from jqexp.core.particles import positions
from jqexp.core.streams import key, mix
from jqexp.readers.base import Contents, Entries
from jqexp.readers.mapping import MappedReader, ParticleMapping, Scalar
from jqexp.readers.root import NOTE_KEY, Table, open_root, table_names
from jqexp.readers.rows import gather


@dataclass(frozen=True)
class Frame:
    """One directory of tables."""

    directory: Any
    path: str

    def find(self, name: str) -> str | None:
        """The table of this name, or its latest version such as `name_001`."""
        return max(
            (t for t in table_names(self.directory) if re.fullmatch(re.escape(name) + r"(_\d{3})?", t)), default=None
        )

    def table(self, name: str) -> Table:
        return Table.of(self.directory, self.find(name) or name, self.path)


def frames(directory: Any, pattern: str, path: str) -> list[Frame]:
    """The matching directories that hold any table; for the pattern `.`, the file itself."""
    if pattern == ".":
        return [Frame(directory, path)]
    names = [name for name, kind in directory.classnames(cycle=False).items() if kind.startswith("TDirectory")]
    matching = sorted(name for name in names if fnmatchcase(name, pattern.rstrip("/")))
    if not matching:
        raise InputError(f"{path}: no directory matches '{pattern}'; it has: {', '.join(names[:10]) or 'none'}")
    return [Frame(directory[name], f"{path}, {name}") for name in matching if table_names(directory[name])]


class Indexed(MappedReader):
    """In each of the `directories`, the column `index` gives a particle's row in the table `events`.

    A negative index means no event. If truth has an event table of its own, `truth_events`, truth particles point
    into that, and `truth_link` (`table:branch`) gives each event's row in it.
    """

    type: Literal["indexed"] = "indexed"
    directories: str = "*"
    events: str
    index: str | None = None
    truth_events: str | None = None
    truth_link: Scalar | None = None

    @model_validator(mode="after")
    def _has_indices(self) -> Self:
        if not all(each.index or self.index for found in self.mappings().values() for each in found):
            raise ValueError("name the particles' column of event rows as 'index'")
        return self

    def scan(self, path: str) -> Contents:
        with open_root(path) as directory:
            found = frames(directory, self.directories, path)
            for frame in found:
                for each in (each for mappings in self.mappings().values() for each in mappings):
                    frame.table(each.tree or self.tree).require(
                        [str(each.index or self.index), *each.branches().values()]
                    )
                for tree, branch in (
                    s.place(self.events) for s in [*self.per_event(), *filter(None, [self.truth_link])]
                ):
                    frame.table(tree).require([branch])
            return Contents(sum(len(frame.table(self.events)) for frame in found), str(directory.get(NOTE_KEY, "")))

    def read(self, path: str, start: int, stop: int) -> Entries:
        parts, first = [], 0
        with open_root(path) as directory:
            for frame in frames(directory, self.directories, path):
                count = len(frame.table(self.events))
                if len(rows := np.arange(max(start - first, 0), min(stop - first, count))):
                    parts.append(self._read_frame(frame, rows, count))
                if (first := first + count) >= stop:
                    break
        return Entries(
            {level: ak.concatenate([part.collections[level] for part in parts]) for level in self.mappings()},
            np.concatenate([part.weight for part in parts]),
            {name: np.concatenate([part.scalars[name] for part in parts]) for name in self.scalars},
            [np.concatenate([part.ids[0] for part in parts])] if self.truth_link else [],
        )

    def _truth_rows(self, frame: Frame, count: int) -> tuple[Ints, int]:
        """Each event's row among the truth events, and their number."""
        total = len(frame.table(self.truth_events)) if self.truth_events else count
        if self.truth_link is None:
            if total != count:
                raise InputError(
                    f"{frame.path}: {count} events but {total} truth events, and no 'truth_link' between them"
                )
            return np.arange(count), total
        tree, branch = self.truth_link.place(self.events)
        rows = frame.table(tree).numbers(branch).astype(np.int64)
        if len(rows) != count or rows.max(initial=-1) >= total:
            raise InputError(
                f"{frame.path}: '{self.truth_link.branch}' does not give each event a row of the truth events"
            )
        return rows, total

    def _read_frame(self, frame: Frame, rows: Ints, count: int) -> Entries:
        linked, truth_count = self._truth_rows(frame, count)
        linked = linked[rows]

        def particles(level: str, mapping: ParticleMapping) -> ak.Array:
            table = frame.table(mapping.tree or self.tree)
            index = table.numbers(str(mapping.index or self.index)).astype(np.int64)
            wanted, total = (linked, truth_count) if level == "truth" else (rows, count)
            if index.max(initial=-1) >= total:
                raise InputError(
                    f"{table.place}, row {index.argmax()}: its index {index.max()} is past the {total} events"
                )
            # Unassigned particles sort into a last row, and an event without truth gets the empty row after it.
            index = np.where(index < 0, total, index)
            offsets, wanted = (
                offsets_of(np.bincount(index, minlength=total + 2)),
                np.where(wanted < 0, total + 1, wanted),
            )
            return gather(
                table, mapping, np.argsort(index, kind="stable")[positions(offsets, wanted)], np.diff(offsets)[wanted]
            )

        def scalar(named: Scalar) -> Array:
            tree, branch = named.place(self.events)
            values = frame.table(tree).numbers(branch)
            return np.append(values, 0)[np.where(linked < 0, -1, linked)] if tree == self.truth_events else values[rows]

        entries = self.entries(len(rows), particles, scalar)
        # A collision that was reconstructed twice is one group.
        entries.ids.append(
            mix(np.where(linked < 0, -1 - rows, linked), key(frame.directory.object_path)).astype(np.int64)
        )
        return entries
