"""Turning the results of patched configs into systematic errors."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jqexp.config.model import Config
from jqexp.core.arrays import Floats, ratio
from jqexp.core.errors import InputError
from jqexp.results.base import Name, StudyResult, Vector
from jqexp.results.numbers import Number, Result, listed_values, with_numbers
from jqexp.results.release import ErrorRule
from jqexp.results.spectrum import BinnedPoints
from jqexp.statistics.uncertainty import Rule, grouped, largest, with_sources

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


def error_rules(config: Config, study: str) -> dict[str, ErrorRule]:
    """Of each systematic, for this study."""
    rules = {}
    for name, each in config.systematics.items():
        relative = each.relative if study in (each.studies or [study]) else None
        rules[name] = ErrorRule(group=each.group, smooth=each.smooth, one_sided=each.one_sided, relative=relative)
    return rules


def with_systematics(
    nominal: Result,
    shifts: Mapping[str, list[Shifts]],
    rules: Mapping[str, ErrorRule],
    group_rules: Mapping[str, Rule],
) -> Result:
    """`shifts` has those of each patch of each systematic."""

    def with_errors(name: Name, number: Number) -> Any:
        groups: dict[str | None, dict[str, Floats]] = {}
        one_sided = {}
        for title, systematic in rules.items():
            moved = [patch[name] for patch in shifts.get(title, [])]
            if isinstance(number, BinnedPoints) and systematic.smooth is not None:
                moved = [smoothed(shift, number, systematic.smooth) for shift in moved]
            if isinstance(number, BinnedPoints) and systematic.relative:
                moved = [systematic.relative * np.array(number.values)]
            if moved:
                groups.setdefault(systematic.group, {})[title] = largest(moved)
            if moved and systematic.one_sided:
                one_sided[f"{systematic.group}: {title}" if systematic.group else title] = np.array(moved)
        sources = groups.pop(None, {})
        for group, members in groups.items():
            sources |= grouped(str(group), members, group_rules.get(str(group), "max"))
        if not sources:
            return number
        number = with_sources(number, sources)  # type: ignore[type-var]
        if not isinstance(number, BinnedPoints):
            return number
        sides = {each: _sides(number.sources[each], sources[each], moved) for each, moved in one_sided.items()}
        return number.model_copy(update={"one_sided": sides})

    return with_numbers(nominal, with_errors) if rules else nominal


def _sides(errors: Vector, added: Floats, moved: Floats) -> tuple[Vector, Vector]:
    """A source's `errors` downwards and upwards. The source `added` to it counts as far as the patches go there."""
    shares = ratio(np.array([-moved.min(axis=0), moved.max(axis=0)]), np.abs(moved).max(axis=0))
    spared = added[0] ** 2 * (1 - np.maximum(shares, 0) ** 2)
    down, up = np.sqrt(np.maximum(np.square(errors) - spared, 0))
    return down.tolist(), up.tolist()


def smoothed(shift: Floats, spectrum: BinnedPoints, degree: int) -> Floats:
    """The values times a polynomial in the bin number, fitted to the shift with the statistical errors as weights."""
    values = np.array(spectrum.values)
    terms = values[:, None] * np.vander(np.linspace(-1, 1, len(values)), degree + 1)
    weights = ratio(np.ones(len(values)), np.array(spectrum.stat))
    return terms @ np.linalg.lstsq(terms * weights[:, None], shift * weights)[0]
