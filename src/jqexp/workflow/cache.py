"""The disposable cache: files named by a hash of all that they depend on."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib

from jqexp.core.errors import InputError
from jqexp.workflow.provenance import recipe, source_digest, versions


def cache_key(*dependencies: Any) -> str:
    """A hash of these values, of the code of any plugin among them, and of the libraries' versions."""
    return joblib.hash(recipe([versions(), source_digest("jqexp.core"), *dependencies]), coerce_mmap=True)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` on success, so that no reader ever sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Removes a part that cannot be read, so that the next run computes it afresh."""
    try:
        yield path
    except MemoryError:
        raise
    except Exception as cause:
        path.unlink(missing_ok=True)
        raise InputError(f"{path}: this cache part was damaged and has been removed; run again") from cause


@dataclass(frozen=True)
class Stored:
    """A value in the cache. Its arrays are mapped into memory, so workers share one copy."""

    path: Path

    def save(self, value: Any) -> None:
        with writing(self.path) as temporary:
            joblib.dump(value, temporary)

    def load(self) -> Any:
        with reading(self.path):
            return joblib.load(self.path, mmap_mode="c")

    def compute(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.save(function(*(each.load() if isinstance(each, Stored) else each for each in arguments)))
