"""What the readers of generators' text files share."""

import lzma
import zlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import ClassVar

import awkward as ak
import fsspec
import numpy as np
from particle.pdgid import charge

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.readers.base import Contents, Entries, Reader
from jqexp.readers.locations import is_url
from jqexp.readers.mapping import ParticleMapping

Line = tuple[int, list[str]]
"""A line's number and its words."""
MAX_LINE = 100_000
_CARTESIAN = ParticleMapping(px="px", py="py", pz="pz", mass="mass", pid="pid", charge="charge")


class LineError(Exception):
    """Raised with a line's number and what is wrong there."""


@dataclass(frozen=True)
class TextEvent:
    """Rows of (px, py, pz, mass, pid), in GeV."""

    particles: Floats
    weight: float
    holes: Floats = field(default_factory=lambda: np.zeros((0, 5)))


def numbers(lines: Sequence[Line], columns: Sequence[int]) -> Floats:
    """These words of each line."""
    rows = []
    for number, words in lines:
        try:
            rows.append([float(words[column]) for column in columns])
        except (IndexError, ValueError):
            raise LineError(number, f"expected numbers in '{' '.join(words)[:60]}'") from None
    return np.array(rows).reshape(-1, len(columns))


def read_lines(path: str) -> Iterator[Line]:
    """The lines that are not blank, of a plain or a compressed file."""
    system, name = fsspec.url_to_fs(path) if is_url(path) else (fsspec.filesystem("file"), path)
    try:
        with system.open(name, "rt", compression="infer", encoding="utf-8-sig", errors="replace") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise InputError(f"{path}, line {number}: longer than {MAX_LINE:,} characters")
                if words := line.split():
                    yield number, words
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as cause:
        raise InputError(f"{path}: damaged or truncated ({cause})") from None


@cache
def _charge(pid: int) -> float:
    return float(charge(pid) or 0)


def _collection(events: Sequence[Floats]) -> ak.Array:
    px, py, pz, mass, pid = np.concatenate([np.zeros((0, 5)), *events]).T
    codes, index = np.unique(np.where(np.abs(pid) < 2**31, pid, 0).astype(np.int64), return_inverse=True)
    flat = {"px": px, "py": py, "pz": pz, "mass": mass, "pid": codes[index]}
    flat["charge"] = np.array([_charge(int(code)) for code in codes])[index]
    return _CARTESIAN.particles(flat, np.array([len(each) for each in events], int))


class TextReader(Reader):
    """Generated particles, which are the truth level."""

    reads_text: ClassVar[bool] = True
    has_holes: ClassVar[bool] = True

    @abstractmethod
    def blocks(self, lines: Iterator[Line]) -> Iterator[list[Line]]:
        """The lines of each event, checked for completeness."""

    @abstractmethod
    def parse(self, block: list[Line]) -> TextEvent: ...

    def collection_fields(self) -> dict[str, set[str]]:
        return {"truth": _CARTESIAN.field_names()}

    def scalar_names(self) -> set[str]:
        return set()

    def scan(self, path: str) -> Contents:
        try:
            count = sum(1 for _ in self.blocks(read_lines(path)))
        except LineError as error:
            raise InputError(f"{path}, line {error.args[0]}: {error.args[1]}") from None
        if count == 0:
            raise InputError(f"{path}: the file is empty, or holds no {self.type} events")
        return Contents(count, splittable=False)

    def read(self, path: str, start: int, stop: int) -> Entries:
        try:
            events = [self.parse(block) for block in islice(self.blocks(read_lines(path)), start, stop)]
        except LineError as error:
            raise InputError(f"{path}, line {error.args[0]}: {error.args[1]}") from None
        collections = {"truth": _collection([event.particles for event in events])}
        if self.has_holes:
            collections["holes"] = _collection([event.holes for event in events])
        return Entries(collections, np.array([event.weight for event in events], float))
