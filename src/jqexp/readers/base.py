"""What every reader does."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import awkward as ak
import numpy as np

from jqexp.core.arrays import Array, Floats, Mask
from jqexp.core.errors import InputError
from jqexp.core.plugins import Plugin

HOLES = "holes"
DETECTOR_HOLES = "detector_holes"
PICOBARN = 1e-9
"""In mb, the unit of the scalar `cross_section`."""
# As many as a job reads at once, so that the particles of large events fit into memory.
_ENTRIES_AT_ONCE = 1000


class NoEvents(InputError):
    """Raised with the path of a whole file that holds no events, which is harmless beside other files."""

    def __str__(self) -> str:
        return f"no events in {self.args[0]}"


@dataclass(frozen=True)
class Contents:
    """What a file holds. A `note` is shown on every figure made from the file.

    A file that is not `splittable` can only be read from its start, and so is cut into fewer jobs. `collisions` counts
    the entries that are collisions, if not all are. A file that `has_uuid` starts with bytes that no other file has.
    Its events' random numbers follow its `seed` if it names one, and else its bytes.
    """

    entries: int
    note: str = ""
    splittable: bool = True
    collisions: int | None = None
    has_uuid: bool = False
    seed: str = ""


@dataclass(frozen=True)
class Entries:
    """A range of a file's events.

    `collections` maps `truth`, `detector` or both to events x particles x {pt, eta, phi, mass, ...}. Any medium `holes`
    are subtracted from both, unless there are `detector_holes`. Entries that agree in all `ids` are the same
    collision. Those that `is_collision` does not mark are left out.
    """

    collections: dict[str, ak.Array]
    weight: Floats
    scalars: dict[str, Array] = field(default_factory=dict)
    ids: list[Array] = field(default_factory=list)
    is_collision: Mask | None = None


class Reader(Plugin):
    """Reads the events of one layout of input file."""

    kind: ClassVar[str] = "reader"
    reads_text: ClassVar[bool] = False

    def adapted(self, path: str) -> "Reader":
        """The reader for files like this one. Presets and the readers of text have something to find out."""
        return self

    def is_preset(self) -> bool:
        """Whether what it reads is unknown until it is `adapted`."""
        return False

    @abstractmethod
    def collection_fields(self) -> dict[str, set[str]]:
        """The particle fields of each collection that is read."""

    @abstractmethod
    def scalar_names(self) -> set[str]:
        """The names of the event scalars that are read."""

    @abstractmethod
    def scan(self, path: str) -> Contents:
        """Count the entries, and raise `InputError` unless the file is whole and has this layout."""

    @abstractmethod
    def read(self, path: str, start: int, stop: int) -> Entries:
        """The entries from `start` up to `stop`, with momenta in GeV."""

    def weights(self, path: str, entries: int) -> Floats:
        """Return the weights of all collisions in a file of this many entries.

        This reads the whole file. A reader that can get at the weights alone should do so instead.
        """
        found = []
        for start in range(0, entries, _ENTRIES_AT_ONCE):
            read = self.read(path, start, min(start + _ENTRIES_AT_ONCE, entries))
            found.append(read.weight if read.is_collision is None else read.weight[read.is_collision])
        return np.concatenate(found)
