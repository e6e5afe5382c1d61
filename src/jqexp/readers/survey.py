"""Opening every file of a sample before any work starts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import awkward as ak

from jqexp.core.errors import InputError
from jqexp.readers.base import NoEvents, Reader
from jqexp.readers.files import FIRST_ENTRIES, InputFile
from jqexp.readers.identity import Identities
from jqexp.readers.locations import status
from jqexp.readers.values import wrong_units

# A file's first events are read, in growing steps, until each level has shown this many particles.
_ENOUGH_PARTICLES = 50
_LARGEST_STEP = 4096
# The detector may miss all of a few simulated events, but not of this many.
_TOO_MANY_TO_MISS = 10


@dataclass(frozen=True)
class Survey:
    """The good files, what is wrong with each of the others, and their reader. Files without events are `empty`."""

    files: list[InputFile]
    bad: dict[str, str]
    empty: list[str]
    reader: Reader

    def require(self, skip_bad: bool = False) -> list[InputFile]:
        """The good files. All bad ones are named at once, unless they may be skipped."""
        if self.bad and not (skip_bad and self.files):
            raise InputError("\n".join(self.bad.values()))
        if not self.files:
            raise InputError(f"no events in {', '.join(self.empty[:5])}")
        return self.files


def survey(
    paths: Iterable[str], reader: Reader, identities: Identities | None = None, checked_bytes: float = math.inf
) -> Survey:
    """Open and check each file. A copy of a file counts once. A preset takes its names from the first good file.

    The particles are looked at until the good files add up to `checked_bytes`.
    """
    identities = identities or Identities()
    files: dict[str, InputFile] = {}
    bad, empty = {}, []
    concrete = reader
    for path in paths:
        try:
            file, adapted = opened(path, reader, identities)
            if files and adapted != concrete:
                first = next(iter(files.values())).path
                raise InputError(f"{path}: its trees or branches differ from those of {first}")
            if checked_bytes > 0:
                check_particles(file, adapted)
                file = replace(file, has_checked_particles=True)
                checked_bytes -= file.size
        except NoEvents:
            empty.append(path)
        except InputError as problem:
            bad[path] = str(problem)
        else:
            concrete = adapted
            files.setdefault(file.identity, file)
    return Survey(list(files.values()), bad, empty, concrete)


def opened(path: str, reader: Reader, identities: Identities) -> tuple[InputFile, Reader]:
    """The file, and the reader as it is for this file."""
    try:
        size, modified = status(path)
        adapted = reader.adapted(path)
        contents = adapted.scan(path)
        identity, salt = identities.identify(path, size, contents)
    except InputError:
        raise
    except (OSError, ImportError, ValueError) as cause:
        raise InputError(f"{path}: {getattr(cause, 'strerror', None) or cause}") from None
    collisions = contents.entries if contents.collisions is None else contents.collisions
    if collisions == 0:
        raise NoEvents(path)
    entries, note, splittable = contents.entries, contents.note, contents.splittable
    return InputFile(path, identity, salt, size, modified, entries, collisions, note, splittable), adapted


def check_particles(file: InputFile, reader: Reader) -> None:
    """Raise if a level's particles are in other units, or if the whole file has none."""
    found = _first_particles(file, reader)
    for level, events in found.items():
        could_be_missed = level == "detector" and "truth" in found and file.collisions < _TOO_MANY_TO_MISS
        if len(events) == 0 and not could_be_missed:
            raise InputError(
                f"{file.path}: all of its {file.collisions:,} events come out without {level} particles, as read by "
                f"'{reader.type}'. Are these the right reader and branches, and does any particle count as final?"
            )
        for unit in wrong_units(events):
            raise InputError(
                f"{file.path}: its {level} particles have {unit.evidence}, which cannot be in GeV and radians. "
                f"A ROOT reader takes '{unit.key}: {unit.value}' beside their branches"
            )


def _first_particles(file: InputFile, reader: Reader) -> dict[str, ak.Array]:
    """For each level, the first events that have particles with any pT."""
    found: dict[str, list[ak.Array]] = {level: [] for level in reader.collection_fields()}
    counts = dict.fromkeys(found, 0)
    start, step = 0, FIRST_ENTRIES
    while start < file.entries and min(counts.values()) < _ENOUGH_PARTICLES:
        events = file.read(reader, start, min(start + step, file.entries))
        for level in (level for level in found if counts[level] < _ENOUGH_PARTICLES):
            moving = ak.sum(events[level].pt > 0, axis=1)
            found[level].append(events[level][moving > 0])
            counts[level] += ak.sum(moving)
        start += step
        step = min(8 * step, _LARGEST_STEP)
    return {level: parts[0] if len(parts) == 1 else ak.concatenate(parts) for level, parts in found.items()}
