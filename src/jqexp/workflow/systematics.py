"""Turning the results of patched configs into systematic errors."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jqexp.config.model import Config
from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.results.base import Name, StudyResult
from jqexp.results.numbers import Number, listed_values, with_numbers
from jqexp.statistics.uncertainty import grouped, largest, with_sources

Shifts = dict[Name, Floats]
"""Under one patch, each number of a result less its nominal value."""


def shifts_of(varied: StudyResult, nominal: StudyResult) -> Shifts:
    """Raises if a nominal number has no counterpart: its error must not silently lack this source."""
    wanted = listed_values(nominal)
    listed = listed_values(varied)
    renamed = _renamed(wanted, listed)
    found = varied.implied_values() | listed
    shifts = {}
    for name, values in wanted.items():
        counterpart = found.get(tuple(renamed.get(part, part) for part in name))
        if counterpart is None or len(counterpart) != len(values):
            raise InputError(f"under this patch the result has no counterpart of its number '{' / '.join(name)}'")
        shifts[name] = np.subtract(counterpart, values)
    return shifts


def _renamed(nominal: Iterable[Name], varied: Iterable[Name]) -> dict[str, str]:
    """A patch may put another view, or a classifier with other parameters, in the place of one.

    That is taken to be so if as many parts of names have come as have gone.
    """
    before = dict.fromkeys(part for name in nominal for part in name)
    after = dict.fromkeys(part for name in varied for part in name)
    gone = [part for part in before if part not in after]
    come = [part for part in after if part not in before]
    return dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}


def with_systematics(nominal: StudyResult, shifts: Mapping[str, list[Shifts]], config: Config) -> StudyResult:
    """`shifts` has those of each patch of each systematic."""

    def with_errors(name: Name, number: Number) -> Any:
        groups: dict[str | None, dict[str, Floats]] = {}
        for systematic, patches in shifts.items():
            group = config.systematics[systematic].group
            groups.setdefault(group, {})[systematic] = largest([patch[name] for patch in patches])
        sources = groups.pop(None, {})
        for group, members in groups.items():
            sources |= grouped(str(group), members, config.systematic_groups.get(str(group), "rms"))
        return with_sources(number, sources)  # type: ignore[type-var]

    return with_numbers(nominal, with_errors) if shifts else nominal
