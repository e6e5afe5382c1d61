"""Array types, and the decorator for compiled loops."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Ids = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Array = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _folder_digest(folder: Path) -> str:
    code = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.blake2b(code, digest_size=6).hexdigest()


def kernel(function: Function) -> Function:
    """Compile a per-particle loop with numba, once per installation.

    numba renews a stored kernel only when its own file changes, but kernels call those of the files beside them. The
    stored name therefore holds a hash of the whole folder.
    """
    function.__qualname__ += f"_{_folder_digest(Path(function.__code__.co_filename).parent)}"
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))


def offsets_of(counts: Array) -> Ints:
    """Where each row starts in a flat array, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def wrap(phi: Floats) -> Floats:
    """An azimuth, or a difference of two, in [-pi, pi]."""
    return phi - 2 * np.pi * np.rint(phi / (2 * np.pi))


def ratio(numerator: Array, denominator: Array) -> Floats:
    """The quotient, and 0 where the denominator is 0."""
    quotient = np.zeros(np.broadcast_shapes(np.shape(numerator), np.shape(denominator)))
    return np.divide(numerator, denominator, out=quotient, where=denominator != 0)
