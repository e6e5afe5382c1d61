"""Pure functions of jets."""

from jqexp.observables.base import Observable

__all__ = ["Observable"]
