"""Telling input files apart, and checking what is read from them."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass

import awkward as ak
import fsspec
import numpy as np

from jqexp.core.errors import InputError
from jqexp.core.streams import key, mix
from jqexp.readers.base import Entries, Reader
from jqexp.readers.locations import is_url, status

MAX_PARTICLES = 500_000
_SAMPLED_BYTES = 1 << 16
_SAMPLED_PLACES = 8


@dataclass(frozen=True)
class InputFile:
    """A checked file. Its `identity` follows its content, so that a moved file keeps its event ids."""

    path: str
    identity: str
    size: int
    modified: int
    entries: int
    note: str
    splittable: bool

    def read(self, reader: Reader, start: int, stop: int) -> ak.Array:
        """Checked events with their ids. With only `truth` read, `detector` is its copy."""
        if status(self.path) != (self.size, self.modified):
            raise InputError(f"{self.path}: the file changed during the run; run again")
        entries = reader.read(self.path, start, stop)
        self._check(entries, start)
        salt = key(self.identity)
        ids = mix(np.arange(start, stop), salt)
        group = np.full(stop - start, salt, np.uint64) if entries.ids else ids
        for values in entries.ids:
            group = mix(values.astype(np.int64), group)
        record = {"id": ids, "group": group, "weight": entries.weight, **entries.collections}
        record.setdefault("detector", record.get("truth"))
        if entries.scalars:
            record["scalars"] = ak.zip(entries.scalars)
        return ak.zip(record, depth_limit=1)

    def _check(self, entries: Entries, start: int) -> None:
        faults = {"the weight is not finite": ~np.isfinite(entries.weight)}
        for level, particles in entries.collections.items():
            faults[f"more than {MAX_PARTICLES:,} {level} particles"] = ak.num(particles) > MAX_PARTICLES
            for name in ("pt", "eta", "phi", "mass"):
                broken = ak.any(~np.isfinite(particles[name]), axis=1)
                faults[f"a {level} particle has a non-finite {name}"] = broken
            faults[f"a {level} particle has a negative pt"] = ak.any(particles.pt < 0, axis=1)
        for cause, broken in faults.items():
            if ak.any(broken):
                raise InputError(f"{self.path}, entry {start + ak.argmax(broken)}: {cause}")


@dataclass(frozen=True)
class Survey:
    """The good files, and what is wrong with each of the others, and their reader."""

    files: list[InputFile]
    bad: dict[str, str]
    reader: Reader

    def require(self, skip_bad: bool = False) -> list[InputFile]:
        """The good files. All bad ones are named at once, unless they may be skipped."""
        if self.bad and not (skip_bad and self.files):
            raise InputError("\n".join(self.bad.values()))
        if not any(file.entries for file in self.files):
            raise InputError(f"no events in {', '.join(file.path for file in self.files[:5])}")
        return self.files


def survey(paths: Iterable[str], reader: Reader) -> Survey:
    """Open and check each file. A copy of a file counts once. A preset takes its names from the first good file."""
    files: dict[str, InputFile] = {}
    bad, concrete = {}, reader
    for path in paths:
        try:
            size, modified = status(path)
            adapted = reader.adapted(path)
            if files and adapted != concrete:
                raise InputError(
                    f"{path}: its trees or branches differ from those of {next(iter(files.values())).path}"
                )
            concrete, contents, identity = adapted, adapted.scan(path), _identity(path, size)
        except InputError as problem:
            bad[path] = str(problem)
        except (OSError, ImportError, ValueError) as cause:
            bad[path] = f"{path}: {getattr(cause, 'strerror', None) or cause}"
        else:
            files.setdefault(identity, InputFile(path, identity, size, modified, **asdict(contents)))
    return Survey(list(files.values()), bad, concrete)


def _identity(path: str, size: int) -> str:
    """A hash of the size and of blocks spread over the file; the first holds a ROOT file's UUID."""
    digest = hashlib.blake2b(str(size).encode(), digest_size=16)
    system, name = fsspec.url_to_fs(path) if is_url(path) else (fsspec.filesystem("file"), path)
    with system.open(name, "rb", cache_type="none") as stream:
        for place in np.linspace(0, max(size - _SAMPLED_BYTES, 0), _SAMPLED_PLACES, dtype=np.int64):
            stream.seek(int(place))
            digest.update(stream.read(_SAMPLED_BYTES))
    return digest.hexdigest()
