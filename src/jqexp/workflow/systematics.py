"""Turning the results of patched configs into systematic errors."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jqexp.config.model import Config
from jqexp.core.arrays import Floats, ratio
from jqexp.core.errors import InputError
from jqexp.results.base import Estimate, Name, StudyResult, Vector
from jqexp.results.numbers import Number, Result, listed_values, with_numbers
from jqexp.results.release import ErrorRule
from jqexp.results.spectrum import BinnedPoints
from jqexp.statistics.uncertainty import BUILT_IN, Rule, combined, grouped, largest, source_names, with_sources

Shifts = dict[Name, Floats]
"""Under one patch, each number of a result less its nominal value."""

# Relative shifts that agree to this share in all bins show the values to two digits.
_FLAT = 0.01
# Weights are stored in single precision, so a smaller relative shift is none.
_ROUNDING = 1e-6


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
    hidden: Container[Name] = (),
) -> Result:
    """Return the result with the errors from these `shifts`, which has those of each patch of each systematic.

    The numbers that blinding will hide are named in `hidden`. They do not get an error that would show their values.
    """
    if not rules:
        return nominal
    source_of = source_names({title: rule.group for title, rule in rules.items()})
    withheld: dict[str, None] = {}

    def with_errors(name: Name, number: Number) -> Any:
        moved = {}
        for title, rule in rules.items():
            rows = _own_shifts(number, [patch[name] for patch in shifts.get(title, [])], rule)
            if not rows:
                continue
            if name in hidden and _shows_values(number, rows, rule):
                withheld[title] = None
                continue
            moved[title] = np.array(rows)

        sources = {}
        one_sided = {}
        for source in dict.fromkeys(source_of[title] for title in moved):
            members = [(rows, rules[title]) for title, rows in moved.items() if source_of[title] == source]
            # A systematic without a group is the only member of its source, and every rule gives its own error.
            combination = group_rules.get(members[0][1].group or "", "max")
            sources[source] = grouped([largest(rows) for rows, _ in members], combination)
            if any(rule.one_sided for _, rule in members):
                one_sided[source] = _sides(members, combination)

        number = _without_names(number, {*source_of, *source_of.values()})
        number = with_sources(number, sources, moved)
        return number.model_copy(update={"one_sided": one_sided}) if isinstance(number, BinnedPoints) else number

    result = with_numbers(nominal, with_errors)
    if not withheld:
        return result
    remark = f"The errors of the hidden values lack what is proportional to those values: {', '.join(withheld)}."
    return result.model_copy(update={"remarks": [*result.remarks, remark]})


def _own_shifts(number: Number, of_patches: list[Floats], rule: ErrorRule) -> list[Floats]:
    """Return a systematic's shifts of this number. `relative` and `smooth` act on spectra and ratios alone."""
    if isinstance(number, BinnedPoints) and rule.relative:
        return [rule.relative * np.array(number.values)]
    if isinstance(number, BinnedPoints) and rule.smooth is not None:
        return [smoothed(shift, number, rule.smooth) for shift in of_patches]
    return of_patches


def _shows_values(number: Number, shifts: list[Floats], rule: ErrorRule) -> bool:
    """Return whether a spectrum's shifts are its values times a polynomial, or times a factor such as a weight."""
    if not isinstance(number, BinnedPoints):
        return False
    is_filled = np.array(number.has_values())
    for shift in shifts:
        factors = shift[is_filled] / np.array(number.values)[is_filled]
        size = np.abs(factors).max(initial=0)
        if size > _ROUNDING and (rule.smooth is not None or np.ptp(factors) <= _FLAT * size):
            return True
    return False


def _without_names(number: Number, taken: Container[str]) -> Number:
    """Return the number with each of its own sources and variations renamed, if the config has taken that name."""
    update = {}
    for key in ("sources", "shifts") if isinstance(number, Estimate) else ("sources", "shifts", "signed"):
        update[key] = {name + BUILT_IN if name in taken else name: own for name, own in getattr(number, key).items()}
    return number.model_copy(update=update)


def _sides(members: Sequence[tuple[Floats, ErrorRule]], combination: Rule) -> tuple[Vector, Vector]:
    """Return a source's errors downwards and upwards. A one-sided member counts as far as its patches go that way."""
    sizes = np.array([np.abs(shifts).max(axis=0) for shifts, _ in members])
    down, up = sizes.copy(), sizes.copy()
    for index, (shifts, rule) in enumerate(members):
        if rule.one_sided:
            down[index] = np.abs(shifts.min(axis=0, initial=0))
            up[index] = shifts.max(axis=0, initial=0)
    counts = np.count_nonzero(sizes, axis=0)
    return combined(down, combination, counts).tolist(), combined(up, combination, counts).tolist()


def smoothed(shift: Floats, spectrum: BinnedPoints, degree: int) -> Floats:
    """The values times a polynomial in the bin number, fitted to the shift with the statistical errors as weights."""
    values = np.array(spectrum.values)
    terms = values[:, None] * np.vander(np.linspace(-1, 1, len(values)), degree + 1)
    weights = ratio(np.ones(len(values)), np.array(spectrum.stat))
    return terms @ np.linalg.lstsq(terms * weights[:, None], shift * weights)[0]
