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
_SOURCES = (".py", ".json", ".yaml")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


@cache
def source_digest(module: str) -> str:
    """A hash of the code and tables of the whole package that holds `module`, or of the module if it stands alone."""
    loaded = sys.modules.get(top := module.partition(".")[0]) or import_module(top)
    paths = [path for folder in getattr(loaded, "__path__", []) for path in sorted(Path(folder).rglob("*"))]
    paths = [path for path in paths if path.suffix in _SOURCES and path.is_file()]
    if not paths and getattr(loaded, "__file__", None):
        paths = [Path(str(loaded.__file__))]
    return hashlib.blake2b(b"".join(path.read_bytes() for path in paths), digest_size=12).hexdigest()


def _code_of(kind: type) -> list[str]:
    """A plugin's results depend on the packages of the plugins that it builds on, too."""
    return sorted({source_digest(each.__module__) for each in kind.__mro__ if issubclass(each, Model)})


def recipe(value: Any) -> Any:
    """`value` with each model replaced by its parameters and its code's hash, for use in a cache key."""
    if isinstance(value, Model):
        return [type(value).__qualname__, _code_of(type(value)), recipe(list(value))]
    if isinstance(value, dict):
        return [[key, recipe(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [recipe(item) for item in value]
    return value
