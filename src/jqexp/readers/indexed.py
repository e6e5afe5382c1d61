"""The layout with tables in each of many directories, where a particle holds its event's row number."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, Literal, Self

import awkward as ak
import numpy as np
from pydantic import model_validator

from jqexp.core.arrays import Array, Floats, Ints, Mask, offsets_of
from jqexp.core.errors import InputError
from jqexp.core.particles import positions
from jqexp.core.streams import key, mix
from jqexp.readers.base import Contents, Entries
from jqexp.readers.expression import Condition, parse, parse_cuts, passing
from jqexp.readers.mapped_reader import MappedReader, Scalar
from jqexp.readers.mapping import ParticleMapping
from jqexp.readers.root import contents_of, open_root, table_names
from jqexp.readers.rows import gather
from jqexp.readers.table import Table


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

    def is_empty(self) -> bool:
        return all(Table.of(self.directory, name, self.path).is_empty() for name in table_names(self.directory))


def frames(directory: Any, pattern: str, path: str) -> Iterator[Frame]:
    """The matching directories that hold any row; for the pattern `.`, the file itself."""
    if pattern == ".":
        return (frame for frame in [Frame(directory, path)] if not frame.is_empty())
    names = [name for name, kind in directory.classnames(cycle=False).items() if kind.startswith("TDirectory")]
    matching = sorted(name for name in names if fnmatchcase(name, pattern.rstrip("/")))
    if not matching:
        raise InputError(f"{path}: no directory matches '{pattern}'; it has: {', '.join(names[:10]) or 'none'}")
    found = (Frame(directory[name], f"{path}, {name}") for name in matching)
    return (frame for frame in found if not frame.is_empty())


class Indexed(MappedReader):
    """ROOT tables in each of many directories, where a particle holds the row number of its event."""

    type: Literal["indexed"] = "indexed"
    directories: str = "*"
    """A wildcard pattern for the file's directories that hold the tables, such as `DF_*`; `.` is the
    file's top level.
    """
    events: str
    """The table with one row for each event, which holds the scalars and the weight."""
    index: str | None = None
    """The particles' column that gives their row in `events`; a negative value means no event. With null, each particle
    mapping must name its own.
    """
    truth_events: str | None = None
    """The table of generated events, if the truth particles point into one of their own. With null, they point into
    `events`.
    """
    truth_link: Scalar | None = None
    """The column, as `branch` or `table:branch`, that gives each event's row in `truth_events`. With null, the two
    tables match row by row.
    """
    where: Condition | None = None
    """A condition on the scalars. Only the events that pass it count as collisions; with null, all do."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not all(each.index or self.index for each in self.all_mappings()):
            raise ValueError("name the particles' column of event rows as 'index'")
        for name in sorted(parse(self.where or "1").names - self.scalars.keys()):
            raise ValueError(f"'where' uses '{name}', which is not among the scalars")
        return self

    def scan(self, path: str) -> Contents:
        entries = collisions = 0
        with open_root(path) as directory:
            for frame in frames(directory, self.directories, path):
                for each in self.all_mappings():
                    columns = [str(each.index or self.index), *each.branches().values()]
                    frame.table(each.tree or self.tree).require(columns)
                for scalar in [*self.per_event(), *filter(None, [self.truth_link])]:
                    tree, branch = scalar.place(self.events)
                    frame.table(tree).require([branch])
                count = len(frame.table(self.events))
                entries += count
                collisions += int(self._is_collision(frame, count).sum())
            return contents_of(directory, entries, collisions)

    def read(self, path: str, start: int, stop: int) -> Entries:
        parts, is_collision, first = [], [], 0
        with open_root(path) as directory:
            for frame in frames(directory, self.directories, path):
                count = len(frame.table(self.events))
                if len(rows := np.arange(max(start - first, 0), min(stop - first, count))):
                    parts.append(self._read_frame(frame, rows, count))
                    is_collision.append(self._is_collision(frame, count)[rows])
                if (first := first + count) >= stop:
                    break
        return Entries(
            {level: ak.concatenate([part.collections[level] for part in parts]) for level in parts[0].collections},
            np.concatenate([part.weight for part in parts]),
            {name: np.concatenate([part.scalars[name] for part in parts]) for name in self.scalars},
            [np.concatenate([part.ids[0] for part in parts])] if self.truth_link else [],
            np.concatenate(is_collision),
        )

    def weights(self, path: str, entries: int) -> Floats:
        found = []
        with open_root(path) as directory:
            for frame in frames(directory, self.directories, path):
                count = len(frame.table(self.events))
                weights = self.event_weights(count, partial(self._scalar, frame, count=count))
                found.append(weights[self._is_collision(frame, count)])
        return np.concatenate(found)

    def _is_collision(self, frame: Frame, count: int) -> Mask:
        if self.where is None:
            return np.ones(count, bool)
        used = {name: self.scalars[name] for name in parse(self.where).names}
        values = {name: scalar.converted(self._scalar(frame, scalar, count)) for name, scalar in used.items()}
        return passing(parse_cuts(self.where), values, count)

    def _scalar(self, frame: Frame, scalar: Scalar, count: int) -> Array:
        """Its value for each event of the frame. A truth event's scalar is 0 for an event that has none."""
        tree, branch = scalar.place(self.events)
        values = frame.table(tree).numbers(branch)
        if tree == self.truth_events:
            linked, _ = self._truth_rows(frame, count)
            return np.concatenate([values, np.zeros(1, values.dtype)])[np.where(linked < 0, -1, linked)]
        if len(values) != count:
            raise InputError(f"{frame.path}: '{tree}' has {len(values)} rows, but there are {count} events")
        return values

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

        entries = self.entries(len(rows), particles, lambda scalar: self._scalar(frame, scalar, count)[rows])
        # A collision that was reconstructed twice is one group.
        collision = mix(np.where(linked < 0, -1 - rows, linked), key(frame.directory.object_path))
        return replace(entries, ids=[collision.astype(np.int64)])
