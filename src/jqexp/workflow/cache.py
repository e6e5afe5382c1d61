"""The disposable cache: files named by a hash of all that they depend on."""

import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib

from jqexp.core.errors import InputError
from jqexp.core.spill import spill_bytes
from jqexp.workflow.provenance import recipe, source_digest, versions

KINDS = ("jets", "pools", "inputs", "results", "bad")
"""The cache's folders. Nothing outside them is ever pruned."""
_PREFIX = "jqexp-"
OWN_NAME = re.compile(_PREFIX + r"[0-9a-f]{32}(\.events|\.particles)?\.(parquet|joblib|txt|tmp)")
"""Of every file that jqexp writes into a cache."""
_SEAL = 32


class DamagedPart(InputError):
    """A cache file that could not be read, and has been removed."""


def hashed_name(*values: str | float | None) -> str:
    """A name for a file in the cache. Its prefix tells it from users' files, which are often named by a hash too."""
    return _PREFIX + hashlib.blake2b(repr(values).encode(), digest_size=16).hexdigest()


def cache_key(*dependencies: Any) -> str:
    """A name from these values, the code of any plugin among them, all of jqexp's code and the libraries' versions."""
    return hashed_name(joblib.hash(recipe([versions(), source_digest("jqexp"), *dependencies]), coerce_mmap=True))


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` on success: readers never see half a file, and writers can race."""
    temporary = path.with_name(f"{_PREFIX}{uuid.uuid4().hex}.tmp")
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
        raise DamagedPart(f"{path}: this cache part was damaged and has been removed; run again") from cause


def _digest(path: Path, size: int) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        for start in range(0, size, 1 << 22):
            digest.update(stream.read(min(1 << 22, size - start)))
    return digest.digest()


@dataclass(frozen=True)
class Stored:
    """A value in the cache, followed by its checksum. Its arrays are mapped, so workers share one copy."""

    path: Path

    def save(self, value: Any) -> None:
        with writing(self.path) as temporary:
            joblib.dump(value, temporary)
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
        with reading(self.path):
            return joblib.load(self.path, mmap_mode="r" if self.path.stat().st_size > spill_bytes() else "c")

    def compute(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.save(function(*(each.load() if isinstance(each, Stored) else each for each in arguments)))
