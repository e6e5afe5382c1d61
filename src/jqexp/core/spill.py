"""Joining arrays that may not fit in memory."""

import os
from collections.abc import Iterable, Mapping
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from jqexp.core.arrays import Array, Ints

_DEFAULT_MEGABYTES = 200
_BLOCK_VALUES = 2_000_000


def spill_bytes() -> int:
    """The size above which an array stays on disk. Its map must not be private: the system would reserve memory."""
    return max(int(float(os.environ.get("JQEXP_SPILL_MB", _DEFAULT_MEGABYTES)) * 1e6), 1)


def blocks(rows: Ints, width: int) -> list[Ints]:
    """These rows of a table with this many columns, in blocks of a few megabytes."""
    return np.array_split(rows, len(rows) * width // _BLOCK_VALUES + 1)


def joined(pieces: Iterable[Mapping[str, Array]]) -> dict[str, Array]:
    """Each name's arrays end to end, holding one piece at a time.

    An array above `JQEXP_SPILL_MB` megabytes goes to a temporary file and is mapped from there.
    """
    limit = spill_bytes()
    files: dict[str, Any] = {}
    types: dict[str, np.dtype[Any]] = {}
    for piece in pieces:
        for name, values in piece.items():
            if name not in files:
                files[name] = SpooledTemporaryFile(limit)  # noqa: SIM115
                types[name] = np.dtype((values.dtype, values.shape[1:]))
            files[name].write(np.ascontiguousarray(values, types[name].base).tobytes())
    arrays: dict[str, Array] = {}
    for name, file in files.items():
        with file:
            size = file.tell()
            file.seek(0)
            arrays[name] = (
                np.memmap(file, types[name], "r+") if size > limit else np.frombuffer(file.read(), types[name])
            )
    return {
        name: np.asarray(values) if isinstance(values, np.memmap) else values.copy() for name, values in arrays.items()
    }
