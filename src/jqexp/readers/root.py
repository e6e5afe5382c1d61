"""TTrees and RNTuples behind one interface, with the checks that uproot leaves out."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import awkward as ak
import uproot

from jqexp.core.arrays import Array
from jqexp.core.errors import InputError, suggest
from jqexp.readers.locations import status

NOTE_KEY = "jqexp_note"
_LISTED_BRANCHES = 60


@contextmanager
def open_root(path: str) -> Iterator[Any]:
    """The top directory of a whole ROOT file. A failure to read it becomes an `InputError`."""
    try:
        size, _ = status(path)
        if size == 0:
            raise InputError(f"{path}: the file is empty")
        # As a mapping, so that a colon in the name is not taken for the start of an object's path.
        with uproot.open({path: None}, array_cache=None) as directory:
            if size < directory.file.fEND:
                raise InputError(f"{path}: the file is truncated, {size} of {directory.file.fEND} bytes")
            yield directory
    except (InputError, MemoryError):
        raise
    # Damaged bytes surface as whatever uproot or a decompressor happens to raise.
    except Exception as cause:
        reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
        raise InputError(f"{path}: not a ROOT file, or damaged or truncated ({reason})") from cause


def table_names(directory: Any) -> list[str]:
    """Each tree below a directory, once however many cycles it has."""
    classes = directory.classnames(cycle=False)
    return [key for key, kind in classes.items() if kind.endswith(("TTree", "TNtuple", "TNtupleD", "RNTuple"))]


@dataclass(frozen=True)
class Table:
    """A TTree or an RNTuple."""

    source: Any
    place: str

    @classmethod
    def of(cls, directory: Any, name: str, path: str) -> "Table":
        tables = table_names(directory)
        if name.strip("/") not in tables:
            raise InputError(f"{path}: no tree '{name}'; the file has: {', '.join(tables) or 'no trees'}")
        return cls(directory[name], f"{path}, tree '{name}'")

    def __len__(self) -> int:
        return int(self.source.num_entries)

    @property
    def _is_ttree(self) -> bool:
        return isinstance(self.source, uproot.TTree)

    @cached_property
    def branches(self) -> list[str]:
        """Of an RNTuple only the top fields: uproot takes a minute to list all those of a NanoAOD."""
        return self.source.keys(full_paths=False) if self._is_ttree else self.source.keys(recursive=False)

    def has(self, branch: str) -> bool:
        top, _, inner = branch.partition(".")
        if not self._is_ttree and inner and top in self.branches:
            return inner in self.source[top].keys()  # noqa: SIM118
        return branch.rpartition("/")[2] in self.branches

    def require(self, branches: Collection[str]) -> None:
        for branch in sorted(branch for branch in branches if not self.has(branch)):
            hint, more = suggest(branch, self.branches), ", ..." * (len(self.branches) > _LISTED_BRANCHES)
            near = f"; {hint}" if hint.endswith("?") else "."
            raise InputError(
                f"{self.place}: no branch '{branch}'{near} Present: {', '.join(self.branches[:_LISTED_BRANCHES])}{more}"
            )

    def numbers(self, branch: str, start: int = 0, stop: int | None = None) -> Array:
        return ak.to_numpy(self.column(branch, start, len(self) if stop is None else stop, depth=1))

    def column(self, branch: str, start: int, stop: int, depth: int) -> ak.Array:
        """A branch that holds a number (`depth` 1) or a list of numbers (2) in each entry."""
        # Of two branches with one name, as Delphes writes, the first counts; uproot would take the last.
        twins = (
            self.source.values(filter_name=lambda name: name == branch)
            if self._is_ttree and self.branches.count(branch) > 1
            else []
        )
        values = (twins[0] if twins else self.source[branch]).array(entry_start=start, entry_stop=stop)
        if depth == 1 and values.ndim == 2 and ak.all(ak.num(values) == 1):
            values = ak.flatten(values)
        if values.ndim != depth or values.fields:
            wanted = "one number" if depth == 1 else "a list of numbers"
            raise InputError(f"{self.place}: branch '{branch}' must hold {wanted} per event")
        return ak.from_regular(values) if depth == 2 else values
