"""Finding input files, telling them apart, and checking what is read from them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import awkward as ak
import numpy as np
from wcmatch import glob

from jqexp.core.errors import InputError
from jqexp.core.streams import key, mix
from jqexp.readers.base import Entries, Reader

_SAMPLED_BYTES = 1 << 16
_SAMPLED_PLACES = 8


@dataclass(frozen=True)
class InputFile:
    """A checked file. Its `identity` follows its content, so that a moved file keeps its event ids."""

    path: Path
    identity: str
    size: int
    modified: int
    entries: int
    note: str

    def read(self, reader: Reader, start: int, stop: int) -> ak.Array:
        """Checked events with their ids. With only `truth` read, `detector` is its copy."""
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
            for name in ("pt", "eta", "phi", "mass"):
                broken = ak.any(~np.isfinite(particles[name]), axis=1)
                faults[f"a {level} particle has a non-finite {name}"] = broken
            faults[f"a {level} particle has a negative pt"] = ak.any(particles.pt < 0, axis=1)
        for cause, broken in faults.items():
            if ak.any(broken):
                raise InputError(f"{self.path}, entry {start + ak.argmax(broken)}: {cause}")


def find_files(patterns: Iterable[str], folder: Path) -> list[Path]:
    """The files that these names or globs give, relative to `folder`. Each pattern must match."""
    found: list[Path] = []
    for pattern in patterns:
        literal = folder / Path(pattern).expanduser()
        flags = glob.BRACE | glob.GLOBSTAR | glob.GLOBTILDE | glob.NODIR
        names = [str(literal)] if literal.is_file() else glob.glob(pattern, flags=flags, root_dir=folder)
        if not names:
            raise InputError(f"no file matches '{pattern}' in {folder}")
        found += [(folder / name).resolve() for name in sorted(names)]
    return list(dict.fromkeys(found))


def survey(paths: Iterable[Path], reader: Reader) -> list[InputFile]:
    """Open and check each file, and name all bad ones at once. A copy of a file counts once."""
    files: dict[str, InputFile] = {}
    problems = []
    for path in paths:
        try:
            contents, status = reader.scan(path), path.stat()
        except InputError as problem:
            problems.append(str(problem))
            continue
        identity = _identity(path, status.st_size)
        file = InputFile(path, identity, status.st_size, status.st_mtime_ns, contents.entries, contents.note)
        files.setdefault(identity, file)
    if problems:
        more = [f"... and {len(problems) - 5} more files"] if len(problems) > 5 else []
        raise InputError("\n".join(problems[:5] + more))
    if not any(file.entries for file in files.values()):
        raise InputError(f"no events in {', '.join(str(file.path) for file in list(files.values())[:5])}")
    return list(files.values())


def _identity(path: Path, size: int) -> str:
    """A hash of the size and of blocks spread over the file; the first holds a ROOT file's UUID."""
    digest = hashlib.blake2b(str(size).encode(), digest_size=16)
    with path.open("rb") as stream:
        for place in np.linspace(0, max(size - _SAMPLED_BYTES, 0), _SAMPLED_PLACES, dtype=np.int64):
            stream.seek(int(place))
            digest.update(stream.read(_SAMPLED_BYTES))
    return digest.hexdigest()
