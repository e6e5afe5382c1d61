"""Turning the results of patched configs into systematic errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jqexp.config.model import Config
from jqexp.core.arrays import Floats
from jqexp.results.base import Estimate, Points, Record
from jqexp.results.design import Distribution
from jqexp.statistics.uncertainty import grouped, largest, with_sources

Varied = Mapping[str, list[Any]]
"""For each systematic, the counterparts of one value under its patches."""


def with_systematics(nominal: Any, varied: Varied, config: Config) -> Any:
    """A result, with the shifts of every number in it that has errors."""

    def inner(value: Any, pick: Any) -> Any:
        counterparts = {
            name: [pick(each) for each in values if _same_shape(nominal, each)] for name, values in varied.items()
        }
        return with_systematics(value, {name: each for name, each in counterparts.items() if each}, config)

    # A distribution's bins follow its jets, so a variation's cannot be compared with them.
    if not varied or isinstance(nominal, Distribution):
        return nominal
    if isinstance(nominal, Record):
        plain = type(nominal) in (Estimate, Points)
        update = {} if plain else {key: inner(value, lambda each, k=key: getattr(each, k)) for key, value in nominal}
        result: Any = nominal.model_copy(update=update)
        has_errors = isinstance(nominal, Estimate | Points)
        return with_sources(result, _sources(nominal, varied, config)) if has_errors else result
    if isinstance(nominal, dict) and any(isinstance(value, Record) for value in nominal.values()):
        return {key: inner(value, lambda each, k=key: each[k]) for key, value in nominal.items()}
    if isinstance(nominal, list) and any(isinstance(value, Record) for value in nominal):
        return [inner(value, lambda each, i=index: each[i]) for index, value in enumerate(nominal)]
    return nominal


def _same_shape(nominal: Any, other: Any) -> bool:
    if isinstance(nominal, dict):
        return isinstance(other, dict) and nominal.keys() == other.keys()
    return type(other) is type(nominal) and (not isinstance(nominal, list) or len(nominal) == len(other))


def _sources(nominal: Any, varied: Varied, config: Config) -> dict[str, Floats]:
    def numbers(measured: Any) -> Floats:
        return np.array([measured.value] if isinstance(measured, Estimate) else measured.values)

    groups: dict[str | None, dict[str, Floats]] = {}
    for name, values in varied.items():
        if shifts := [numbers(each) - numbers(nominal) for each in values if each is not None]:
            groups.setdefault(config.systematics[name].group, {})[name] = largest(shifts)
    sources = groups.pop(None, {})
    for group, members in groups.items():
        sources |= grouped(str(group), members, config.systematic_groups.get(str(group), "rms"))
    return sources
