"""Measure how much jet quenching changes jets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jqexp.core.errors import InputError
    from jqexp.readers import read_events
    from jqexp.report.notebook import plot, tables
    from jqexp.results.stored import load_results
    from jqexp.workflow.analysis import Analysis
    from jqexp.workflow.release.unfolded import load_unfolded
    from jqexp.workflow.run import run

__version__ = "0.2.0"
__all__ = [
    "Analysis",
    "InputError",
    "__version__",
    "load_results",
    "load_unfolded",
    "plot",
    "read_events",
    "run",
    "tables",
]

# Imported on first use, so that `jqexp --help` loads no numerical library.
_HOMES = {
    "Analysis": "workflow.analysis",
    "InputError": "core.errors",
    "load_results": "results.stored",
    "load_unfolded": "workflow.release.unfolded",
    "plot": "report.notebook",
    "read_events": "readers",
    "run": "workflow.run",
    "tables": "report.notebook",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jqexp' has no attribute {name!r}")
    return getattr(import_module(f"jqexp.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
