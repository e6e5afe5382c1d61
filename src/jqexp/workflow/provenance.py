"""Which code and which libraries made a result."""

import hashlib
import platform
import sys
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jqexp.core.plugins import Model
from jqexp.results.base import Record

# Those whose code can change a number, or how a figure looks.
_LIBRARIES = (
    *(
        "jqexp",
        "awkward",
        "fastjet",
        "hist",
        "keras",
        "matplotlib",
        "mplhep",
        "numba",
        "numpy",
        "omnifold",
        "optuna",
        "pandas",
    ),
    *("particle", "scikit-learn", "scipy", "tensorflow", "uproot"),
)
_SOURCES = (".py", ".json", ".yaml")
PREFIX = "jqexp-"
"""Of every name in a cache."""


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def source_digest(module: str) -> str:
    """A hash of the code and tables of the whole package that holds `module`, or of the module if it stands alone."""
    return _package_digest(module.partition(".")[0])


@cache
def _package_digest(top: str) -> str:
    loaded = sys.modules.get(top) or import_module(top)
    paths = [path for folder in getattr(loaded, "__path__", []) for path in sorted(Path(folder).rglob("*"))]
    paths = [path for path in paths if path.suffix in _SOURCES and path.is_file()]
    if not paths and getattr(loaded, "__file__", None):
        paths = [Path(str(loaded.__file__))]
    return hashlib.blake2b(b"".join(path.read_bytes() for path in paths), digest_size=12).hexdigest()


@cache
def _code_of(kind: type) -> list[str]:
    """A plugin's results depend on the packages of the plugins that it builds on, too."""
    return sorted({source_digest(each.__module__) for each in kind.__mro__ if issubclass(each, Model)})


def recipe(value: Any) -> Any:
    """`value` with each model and dataclass replaced by its fields and its code's hash, for use in a cache key."""
    if isinstance(value, Model):
        return [type(value).__qualname__, *_code_of(type(value)), recipe(list(value))]
    if isinstance(value, Record):
        return [type(value).__qualname__, value.model_dump_json()]
    if is_dataclass(value):
        kind = type(value)
        values = [getattr(value, each.name) for each in fields(value)]
        return [kind.__qualname__, source_digest(kind.__module__), recipe(values)]
    if isinstance(value, Path) and value.name.startswith(PREFIX):
        # A cache may be moved.
        return [value.parent.name, value.name]
    if isinstance(value, dict):
        return [[key, recipe(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [recipe(item) for item in value]
    return value
