"""What the readers of generators' text files share."""

import lzma
import math
import zlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar, Literal

import awkward as ak
import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.readers.base import HOLES, Contents, Entries, Reader
from jqexp.readers.locations import file_system
from jqexp.readers.mapping import ParticleMapping
from jqexp.readers.species import as_codes, pdg_charge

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
    scalars: dict[str, float] = field(default_factory=dict)


def numbers(lines: Sequence[Line], columns: Iterable[int]) -> Floats:
    """These words of each line."""
    wanted = list(map(int, columns))
    rows = []
    for number, words in lines:
        try:
            rows.append([float(words[column]) for column in wanted])
        except (IndexError, ValueError):
            raise LineError(number, f"expected numbers in '{' '.join(words)[:60]}'") from None
    return np.array(rows).reshape(len(rows), len(wanted))


def labelled(line: Line, label: str) -> float | None:
    """The number that follows the word `label`, if the line has that word."""
    words = [word.lstrip("#") for word in line[1]]
    return numbers([line], [words.index(label) + 1]).item() if label in words else None


def read_lines(path: str, only: str = "") -> Iterator[Line]:
    """The lines that are not blank, or `only` those with this text, of a plain or a compressed file."""
    system, name = file_system(path)
    try:
        with system.open(name, "rt", compression="infer", encoding="utf-8-sig", errors="replace") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise InputError(f"{path}, line {number}: longer than {MAX_LINE:,} characters")
                if only in line and (words := line.split()):
                    yield number, words
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as cause:
        raise InputError(f"{path}: damaged or truncated ({cause})") from None


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except LineError as error:
        raise InputError(f"{path}, line {error.args[0]}: {error.args[1]}") from None


def _collection(events: Sequence[Floats]) -> ak.Array:
    px, py, pz, mass, pid = np.concatenate([np.zeros((0, 5)), *events]).T
    flat = {"px": px, "py": py, "pz": pz, "mass": mass, "pid": as_codes(pid), "charge": pdg_charge(pid)}
    return _CARTESIAN.particles(flat, np.array([len(each) for each in events], int), marks_missing=False)


class TextReader(Reader):
    """Reads a generator's text file as the truth level. Events have the scalar `cross_section`, in mb."""

    reads_text: ClassVar[bool] = True
    has_holes: ClassVar[bool] = True
    scalars: list[Literal["centrality", "pthat"]] | None = None
    """Which of `centrality` and `pthat` to read as well. Null takes those that the file's first event has."""

    @abstractmethod
    def blocks(self, lines: Iterator[Line]) -> Iterator[list[Line]]:
        """The lines of each event, checked for completeness."""

    @abstractmethod
    def parse(self, block: list[Line]) -> TextEvent: ...

    def weight_of(self, block: list[Line]) -> float:
        """Return one event's weight. A format may find it without parsing the particles."""
        return self.parse(block).weight

    def final_cross_section(self, path: str, line: int) -> float:
        """Of the event that starts on this line, for a format whose events do not carry it."""
        return math.nan

    def adapted(self, path: str) -> Reader:
        if self.scalars is not None:
            return self
        with _naming(path):
            first = [self.parse(block) for block in islice(self.blocks(read_lines(path)), 1)]
        found = {name for event in first for name in event.scalars} - {"cross_section"}
        return self.model_copy(update={"scalars": sorted(found)})

    def is_preset(self) -> bool:
        return self.scalars is None

    def collection_fields(self) -> dict[str, set[str]]:
        return {"truth": _CARTESIAN.field_names()}

    def scalar_names(self) -> set[str]:
        return {"cross_section", *(self.scalars or [])}

    def scan(self, path: str) -> Contents:
        with _naming(path):
            count = sum(1 for _ in self.blocks(read_lines(path)))
        if count == 0:
            raise InputError(f"{path}: the file is empty, or holds no {self.type} events")
        return Contents(count, splittable=False)

    def weights(self, path: str, entries: int) -> Floats:
        with _naming(path):
            return np.array([self.weight_of(block) for block in self.blocks(read_lines(path))], float)

    def read(self, path: str, start: int, stop: int) -> Entries:
        events = []
        with _naming(path):
            for block in islice(self.blocks(read_lines(path)), start, stop):
                events.append(self.parse(block))
                if block and "cross_section" not in events[-1].scalars:
                    events[-1].scalars["cross_section"] = self.final_cross_section(path, block[0][0])
        collections = {"truth": _collection([event.particles for event in events])}
        if self.has_holes:
            collections[HOLES] = _collection([event.holes for event in events])
        scalars = {
            name: np.array([event.scalars.get(name, math.nan) for event in events])
            for name in sorted(self.scalar_names())
        }
        return Entries(collections, np.array([event.weight for event in events], float), scalars)
