"""Measure how much jet quenching changes jets."""

from importlib import import_module
from typing import Any

__all__ = ["InputError", "load_results", "read_events", "run"]

# Imported on first use, so that `jqexp --help` loads no numerical library.
_HOMES = {
    "InputError": "core.errors",
    "load_results": "results.stored",
    "read_events": "readers",
    "run": "workflow.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jqexp' has no attribute {name!r}")
    return getattr(import_module(f"jqexp.{_HOMES[name]}"), name)
