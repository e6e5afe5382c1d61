"""An input file, and the checks on what is read from it."""

from dataclasses import dataclass

import awkward as ak
import numpy as np

from jqexp.core.arrays import Floats, Ids
from jqexp.core.errors import InputError
from jqexp.core.particles import Particles
from jqexp.core.streams import key, mix
from jqexp.readers.base import Entries, Reader
from jqexp.readers.locations import status
from jqexp.readers.values import impossible_value, is_marker, with_missing_as_nan

MAX_PARTICLES = 500_000
FIRST_ENTRIES = 8
"""What a first look at a file reads."""
_MOST_FIRST_READS = 32
_FIRST_READS: dict[tuple[object, ...], ak.Array] = {}


@dataclass(frozen=True)
class InputFile:
    """A checked file. Copies share its `identity`, and its events' ids follow from its `salt`.

    Of its `entries`, only the `collisions` are read. Unless `has_checked_particles`, whoever reads its first entries
    must look at them, with `survey.check_particles`.
    """

    path: str
    identity: str
    salt: str
    size: int
    modified: int
    entries: int
    collisions: int
    note: str
    splittable: bool
    has_checked_particles: bool = False

    def ids(self, start: int, stop: int) -> Ids:
        return mix(np.arange(start, stop), key(self.salt))

    def read(self, reader: Reader, start: int, stop: int) -> ak.Array:
        """Checked events with their ids. With only `truth` read, `detector` is its copy."""
        if status(self.path) != (self.size, self.modified):
            raise InputError(f"{self.path}: the file changed during the run; run again")
        if start > 0 or stop > FIRST_ENTRIES:
            return self._read(reader, start, stop)
        # Planning looks at them several times, and each look would unpack whole baskets again.
        asked = self.path, self.identity, self.salt, self.modified, repr(reader), stop
        if asked not in _FIRST_READS:
            if len(_FIRST_READS) == _MOST_FIRST_READS:
                _FIRST_READS.clear()
            _FIRST_READS[asked] = self._read(reader, start, stop)
        return _FIRST_READS[asked]

    def _read(self, reader: Reader, start: int, stop: int) -> ak.Array:
        entries = reader.read(self.path, start, stop)
        self._check(entries, start)
        ids = self.ids(start, stop)
        group = np.full(stop - start, key(self.salt), np.uint64) if entries.ids else ids
        for values in entries.ids:
            group = mix(values.astype(np.int64), group)
        record = {"id": ids, "group": group, "weight": entries.weight, **entries.collections}
        record.setdefault("detector", record.get("truth"))
        if entries.scalars:
            record["scalars"] = ak.zip(with_missing_as_nan(entries.scalars))
        events = ak.zip(record, depth_limit=1)
        return events if entries.is_collision is None else events[entries.is_collision]

    def _check(self, entries: Entries, start: int) -> None:
        faults = {"the weight is not finite": ~np.isfinite(entries.weight)}
        for level, particles in entries.collections.items():
            faults[f"more than {MAX_PARTICLES:,} {level} particles"] = ak.num(particles) > MAX_PARTICLES
            for name in ("pt", "eta", "phi", "mass"):
                broken = ak.any(~np.isfinite(particles[name]), axis=1)
                faults[f"a {level} particle has a non-finite {name}"] = broken
            negative = f"a {level} particle has a negative pt; if that marks an unused slot, add 'where: pt > 0'"
            faults[negative] = ak.any(particles.pt < 0, axis=1)
        for cause, broken in faults.items():
            if ak.any(broken):
                raise InputError(f"{self.path}, entry {start + ak.argmax(broken)}: {cause}")

    def refuse_impossible(self, ids: Ids, weight: Floats, levels: dict[str, Particles]) -> None:
        """Raise for a marker of a missing value among these events. It comes after any cuts, which may remove it."""

        def fault(row: int, cause: str) -> InputError:
            entry = np.argmax(self.ids(0, self.entries) == ids[row])
            return InputError(f"{self.path}, entry {entry}: {cause}")

        for row in np.flatnonzero(is_marker(weight)):
            raise fault(int(row), f"the weight is {weight[row]:g}, which marks a missing value; cut such events")
        for level, particles in levels.items():
            if found := impossible_value(particles):
                cause = f"a {level} particle has {found[1]}, which is a missing value or in another unit"
                raise fault(found[0], f"{cause}; cut such particles, or give the unit")
