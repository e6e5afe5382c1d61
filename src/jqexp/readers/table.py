"""TTrees and RNTuples behind one interface: columns of numbers, found by name."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np
import uproot

from jqexp.core.arrays import Array
from jqexp.core.errors import InputError, first_line, suggest
from jqexp.readers.packed import packed_interpretation
from jqexp.readers.root import table_names

_LISTED_BRANCHES = 60
_ELEMENT = re.compile(r"(.+)\[(\d{1,9})\]")


@dataclass(frozen=True)
class Column:
    """A branch, the `members` to follow into its objects or its leaves, and the `element` to take of its lists."""

    branch: Any
    members: tuple[str, ...] = ()
    element: int | None = None


def _below(parent: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each branch at any depth, with the names that lead to it."""
    for branch in parent.branches:
        yield (*path, branch.name), branch
        yield from _below(branch, (*path, branch.name))


def _members(values: ak.Array) -> list[tuple[str, ...]]:
    """The way to each number within objects, or the empty way if there are no objects."""
    return [(name, *inner) for name in values.fields for inner in _members(values[name])] or [()]


def _holds_numbers(values: ak.Array) -> bool:
    inner = values.type.content
    while isinstance(inner, ak.types.ListType | ak.types.RegularType) and not inner.parameter("__array__"):
        inner = inner.content
    return isinstance(inner, ak.types.NumpyType | ak.types.UnknownType)


@dataclass(frozen=True)
class Table:
    """A TTree or an RNTuple.

    A column is a branch by its name or its path (`tracks/pt`), a leaf or a member (`evt.weight`, `p4.fP.fX`), or an
    element of one of these (`weights[0]`).
    """

    source: Any
    place: str
    _last_objects: dict[tuple[int, int, int], ak.Array] = field(default_factory=dict)

    @classmethod
    def of(cls, directory: Any, name: str, path: str) -> "Table":
        tables = table_names(directory)
        if name.strip("/") not in tables:
            raise InputError(f"{path}: no tree '{name}'; the file has: {', '.join(tables) or 'no trees'}")
        return cls(directory[name], f"{path}, tree '{name}'")

    def __len__(self) -> int:
        return int(self.source.num_entries)

    def is_empty(self) -> bool:
        """A tree that was filled branch by branch reports no entries, but is not empty."""
        return len(self) == 0 and not (self._is_ttree and any(each.num_entries for each in self._paths.values()))

    @property
    def _is_ttree(self) -> bool:
        return isinstance(self.source, uproot.TTree)

    @cached_property
    def _paths(self) -> dict[tuple[str, ...], Any]:
        """Of two branches with one path, as Delphes writes, the first counts.

        Of an RNTuple only the top fields are listed: uproot takes a minute to list all those of a NanoAOD.
        """
        if not self._is_ttree:
            return {(each.name,): each for each in self.source.fields}
        paths: dict[tuple[str, ...], Any] = {}
        for path, branch in _below(self.source):
            paths.setdefault(path, branch)
        return paths

    @cached_property
    def _spellings(self) -> dict[str, list[tuple[str, ...]]]:
        """The paths that each name may mean."""
        spellings: dict[str, list[tuple[str, ...]]] = {}
        for path in self._paths:
            for name in {path[-1], "/".join(path), ".".join(path)}:
                spellings.setdefault(name, []).append(path)
        return spellings | {path[0]: [path] for path in self._paths if len(path) == 1}

    @cached_property
    def branches(self) -> list[str]:
        """The shortest name of each branch that holds data itself."""
        parents = {path[:-1] for path in self._paths}
        own = [path for path in self._paths if path not in parents]
        return [path[-1] if self._spellings[path[-1]] == [path] else "/".join(path) for path in own]

    def columns_of(self, branch: str) -> list[str]:
        """The branch, or else its leaves or members. Raises `InputError` if uproot cannot read it."""
        sample = self._read(branch, self._existing(branch).branch, 0, 0)
        return [".".join([branch, *members]) for members in _members(sample)]

    def _find(self, name: str) -> Column | None:
        if paths := self._spellings.get(name):
            if len(paths) > 1:
                choices = " or ".join(f"'{'/'.join(path)}'" for path in paths)
                raise InputError(f"{self.place}: several branches are called '{name}'; write {choices}")
            return Column(self._paths[paths[0]])
        if element := _ELEMENT.fullmatch(name):
            whole = self._find(element[1])
            return replace(whole, element=int(element[2])) if whole and whole.element is None else None
        for separator in reversed(list(re.finditer("[./]", name))):
            if name[: separator.start()] in self._spellings:
                branch = self._existing(name[: separator.start()]).branch
                members = tuple(re.split("[./]", name[separator.end() :]))
                is_group = self._is_ttree and len(branch.branches) > 0
                found = not is_group and members in _members(self._read(name, branch, 0, 0))
                return Column(branch, members) if found else None
        return None

    def has(self, name: str) -> bool:
        return self._find(name) is not None

    def _existing(self, name: str) -> Column:
        if column := self._find(name):
            return column
        hint = suggest(name, self.branches)
        near = f"; {hint}" if hint.endswith("?") else "."
        present = self.branches[:_LISTED_BRANCHES] + ["..."] * (len(self.branches) > _LISTED_BRANCHES)
        raise InputError(f"{self.place}: no branch '{name}'{near} Present: {', '.join(present)}")

    def require(self, names: Collection[str]) -> None:
        """Raise unless each column is there, with a value for every entry."""
        for name in sorted(names):
            branch = self._existing(name).branch
            if self._is_ttree and branch.num_entries != len(self):
                raise InputError(
                    f"{self.place}: branch '{name}' has {branch.num_entries} entries, but its tree has {len(self)}, "
                    "so its values cannot be matched to events"
                )

    def _read(self, name: str, branch: Any, start: int, stop: int) -> ak.Array:
        """Objects are kept, since their other members are read next."""
        if (key := (id(branch), start, stop)) in self._last_objects:
            return self._last_objects[key]
        try:
            decoding = {"interpretation": packed_interpretation(branch)} if self._is_ttree else {}
            values = branch.array(entry_start=start, entry_stop=stop, **decoding)
            # For no entries, uproot gives an object's raw layout in place of its members.
            if stop == start and values.fields:
                values = branch.array(entry_stop=1, **decoding)[:0]
        except (MemoryError, OSError):
            raise
        except Exception as cause:
            raise InputError(
                f"{self.place}: branch '{name}' is damaged, or of a type that uproot cannot read ({first_line(cause)})"
            ) from cause
        if values.fields and stop > start:
            self._last_objects.clear()
            self._last_objects[key] = values
        return values

    def values(self, name: str, start: int, stop: int, is_optional: bool = False) -> ak.Array:
        """A column's numbers, as deeply nested as they are stored. An optional element is NaN where it is lacking."""
        column = self._existing(name)
        values = self._read(name, column.branch, start, stop)
        for member in column.members:
            values = values[member]
        if values.fields:
            inner = ", ".join(".".join([name, *members]) for members in _members(values))
            raise InputError(f"{self.place}: branch '{name}' holds several values; name one of {inner}")
        if not _holds_numbers(values):
            raise InputError(f"{self.place}: branch '{name}' does not hold numbers")
        if column.element is None:
            return values
        if values.ndim == 1:
            raise InputError(f"{self.place}: '{name}' names an element, but the branch holds no list")
        if is_optional:
            values = ak.fill_none(ak.pad_none(values, column.element + 1, axis=-1), np.nan)
        too_short = ak.num(values, axis=-1) <= column.element
        if ak.any(too_short):
            entry = start + ak.argmax(too_short if too_short.ndim == 1 else ak.any(too_short, axis=1))
            raise InputError(f"{self.place}, entry {entry}: the list is too short for '{name}'")
        return values[..., column.element]

    def numbers(self, name: str, start: int = 0, stop: int | None = None, is_optional: bool = False) -> Array:
        """A column that holds one number in each entry."""
        values = self.values(name, start, len(self) if stop is None else stop, is_optional)
        if values.ndim == 2 and ak.all(ak.num(values) == 1):
            values = ak.flatten(values)
        if values.ndim != 1:
            raise InputError(
                f"{self.place}: branch '{name}' must hold one number per event; its first element is '{name}[0]'"
            )
        return ak.to_numpy(values)

    def is_plainly_jagged(self, name: str) -> bool:
        """Whether a column's header alone says that its length varies. Any reading unpacks a whole basket."""
        column = self._existing(name)
        interpretation = getattr(column.branch, "interpretation", None)
        return isinstance(interpretation, uproot.AsJagged) and column.element is None and not column.members

    def lists(self, name: str, start: int, stop: int) -> ak.Array:
        """A column that holds a list of numbers in each entry."""
        values = self.values(name, start, stop)
        if values.ndim != 2:
            raise InputError(f"{self.place}: branch '{name}' must hold a list of numbers per event")
        return values
