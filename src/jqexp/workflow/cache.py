"""The disposable cache: files named by a hash of all that they depend on."""

import hashlib
import mmap
import os
import pickle
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import joblib

from jqexp.core.compute import Handle, loaded
from jqexp.core.errors import InputError
from jqexp.core.spill import spill_bytes
from jqexp.workflow.provenance import PREFIX, recipe, source_digest, versions

KINDS = ("jets", "pools", "inputs", "results", "bad")
"""The cache's folders. Nothing outside them is ever pruned."""
OWN_NAME = re.compile(PREFIX + r"[0-9a-f]{32}(\.events|\.particles)?\.(parquet|pickle|joblib|txt|tmp)")
"""Of every file that jqexp writes into a cache."""
_SEAL = 32
# Arrays start at multiples of a cache line.
_ALIGNMENT = 64
# A map holds a file open, so a smaller file than this is read instead.
_LEAST_MAPPED = 4_000_000


class DamagedPart(InputError):
    """A cache file that could not be read, and has been removed. Its argument is the file."""

    @property
    def path(self) -> Path:
        return self.args[0]

    def __str__(self) -> str:
        return f"{self.path}: this cache part was damaged and has been removed; run again"


def hashed_name(*values: str | float | None) -> str:
    """A name for a file in the cache. Its prefix tells it from users' files, which are often named by a hash too."""
    return PREFIX + hashlib.blake2b(repr(values).encode(), digest_size=16).hexdigest()


def cache_key(*dependencies: Any) -> str:
    """A name from these values, the code of any plugin among them, all of jqexp's code and the libraries' versions."""
    return hashed_name(joblib.hash(recipe([versions(), source_digest("jqexp"), *dependencies]), coerce_mmap=True))


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` on success: readers never see half a file, and writers can race."""
    temporary = path.with_name(f"{PREFIX}{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        temporary.replace(path)
    except OSError as cause:
        reason = os.strerror(cause.errno) if cause.errno else cause
        raise InputError(
            f"cannot write in {path.parent}: {reason}. Finished work is kept; fix this and run again"
        ) from None
    finally:
        if os.path.lexists(temporary):
            temporary.unlink()


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Removes a part that cannot be read, so that it is computed afresh."""
    try:
        yield path
    except MemoryError:
        raise
    except Exception as cause:
        path.unlink(missing_ok=True)
        raise DamagedPart(path) from cause


def _digest(path: Path, size: int) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        for start in range(0, size, 1 << 22):
            digest.update(stream.read(min(1 << 22, size - start)))
    return digest.digest()


@dataclass(frozen=True)
class Stored(Handle[Any]):
    """A value in the cache: a pickle, then its arrays, then a checksum.

    The arrays lie outside the pickle (PEP 574) and are mapped. So workers share one copy, and a few rows of a large
    array cost no more to read than a small one.
    """

    path: Path

    def save(self, value: Any) -> None:
        arrays: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, protocol=5, buffer_callback=arrays.append)
        with writing(self.path) as temporary:
            with temporary.open("wb") as stream:
                pickle.dump((pickled, [each.raw().nbytes for each in arrays]), stream)
                for each in arrays:
                    stream.write(bytes(-stream.tell() % _ALIGNMENT))
                    stream.write(each.raw())
            seal = _digest(temporary, temporary.stat().st_size)
            with temporary.open("ab") as stream:
                stream.write(seal)

    def is_whole(self) -> bool:
        if not self.path.exists() or (size := self.path.stat().st_size - _SEAL) < 0:
            return False
        with self.path.open("rb") as stream:
            stream.seek(size)
            return stream.read() == _digest(self.path, size)

    def load(self) -> Any:
        with reading(self.path), self.path.open("rb") as stream:
            pickled, sizes = pickle.load(stream)
            position = stream.tell()
            whole = _contents(stream)
            arrays = []
            for size in sizes:
                position += -position % _ALIGNMENT
                arrays.append(whole[position : position + size])
                position += size
        # Not under `reading`: a class that cannot be imported here is no damage to the file.
        return pickle.loads(pickled, buffers=arrays)

    def compute(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.save(function(*loaded(arguments)))


def _contents(stream: BinaryIO) -> memoryview:
    size = stream.seek(0, os.SEEK_END)
    if size > spill_bytes():
        return memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    if size > _LEAST_MAPPED:
        return memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY))
    stream.seek(0)
    return memoryview(bytearray(stream.read()))
