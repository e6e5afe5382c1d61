"""Which code and which libraries made a result."""

import hashlib
import platform
import sys
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jqexp.core.plugins import Model

# Those whose code can change a number, or how a figure looks.
_LIBRARIES = (
    *("jqexp", "awkward", "fastjet", "hist", "keras", "mplhep", "numba", "numpy", "omnifold", "optuna", "pandas"),
    *("particle", "scikit-learn", "scipy", "tensorflow", "uproot"),
)


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


@cache
def source_digest(module: str, whole_package: bool = True) -> str:
    """A hash of the source of the package that holds `module`, or of the module if it stands alone."""
    loaded = sys.modules.get(module) or import_module(module)
    file = Path(str(loaded.__file__))
    paths = sorted(file.parent.rglob("*.py")) if loaded.__package__ and whole_package else [file]
    return hashlib.blake2b(b"".join(path.read_bytes() for path in paths), digest_size=12).hexdigest()


def recipe(value: Any) -> Any:
    """`value` with each model replaced by its parameters and its code's hash, for use in a cache key."""
    if isinstance(value, Model):
        return [type(value).__qualname__, source_digest(type(value).__module__), recipe(list(value))]
    if isinstance(value, dict):
        return [[key, recipe(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [recipe(item) for item in value]
    return value
