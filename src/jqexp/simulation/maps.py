"""Quantities that depend on a particle's pT and eta and on its event's centrality."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
import scipy
from pydantic import Field, PlainValidator, TypeAdapter, ValidationInfo, model_validator

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.core.events import Events, require_known
from jqexp.core.particles import Particles
from jqexp.core.plugins import ConfigPath, Model
from jqexp.simulation.root_maps import filled_along, read_map

Axis = Literal["pt", "eta", "abs_eta", "centrality"]
_FRACTION: TypeAdapter[float] = TypeAdapter(Annotated[float, Field(ge=0, le=1)])
Knots = Annotated[list[float], Field(min_length=1)] | None


def _coordinate(axis: str, particles: Particles, events: Events) -> Floats:
    if axis != "centrality":
        return np.abs(particles.eta) if axis == "abs_eta" else getattr(particles, axis)
    if axis not in events.scalars:
        raise InputError(
            "a map depends on centrality, which these events do not have: name it under the reader's 'scalars', "
            "or put the step after the one that embeds them"
        )
    return require_known(events.scalars[axis][particles.row], axis).astype(np.float64)


def _require_fractions(values: Floats) -> None:
    if not np.all((values >= 0) & (values <= 1)):
        raise ValueError("the values must lie between 0 and 1")


class Table(Model):
    """A fraction given on a grid of points. It is linear between the points and constant beyond the ends."""

    pt: Knots = None
    """The grid's points in the particle's pT, in GeV and increasing. Null if the map does not depend on pT."""
    eta: Knots = None
    """The grid's points in the particle's eta, increasing. Null if the map does not depend on it."""
    abs_eta: Knots = None
    """The grid's points in abs(eta), increasing, for a symmetric detector. Null if the map does not use it."""
    centrality: Knots = None
    """The grid's points in the event's scalar `centrality`, increasing. Null if the map does not depend on it."""
    values: list[Any]
    """The fractions at the points, from 0 to 1. The lists are nested in the order pt, eta, abs_eta, centrality, with
    one level for each that is given.
    """

    def _axes(self) -> dict[str, list[float]]:
        return {name: knots for name, knots in self if name != "values" and knots}

    @model_validator(mode="after")
    def _is_a_grid(self) -> Self:
        for name, knots in self._axes().items():
            if any(low >= high for low, high in pairwise(knots)):
                raise ValueError(f"'{name}' must increase")
        shape = tuple(map(len, self._axes().values()))
        if np.array(self.values, object).shape != shape:
            raise ValueError(f"'values' must have the shape {list(shape)}, one level for each of {list(self._axes())}")
        _require_fractions(np.array(self.values, float))
        return self

    def __call__(self, particles: Particles, events: Events) -> Floats:
        axes = self._axes()
        places = [np.clip(_coordinate(name, particles, events), k[0], k[-1]) for name, k in axes.items()]
        return scipy.interpolate.RegularGridInterpolator(list(axes.values()), np.array(self.values, float))(
            np.column_stack(places)
        )


class Histogram(Model):
    """A fraction read from a ROOT histogram, TProfile or TEfficiency. Beyond its range, the outermost bin counts.

    An empty bin takes the value of the nearest filled one in pT. Where no pT has one, a particle is an error.
    """

    file: ConfigPath
    """The path of the ROOT file, relative to the config's folder."""
    histogram: str
    """The name of the object in that file. Its values must lie between 0 and 1."""
    axes: Annotated[list[Axis], Field(min_length=1, max_length=3)] = ["pt"]
    """What its x, y and z axes hold, in that order: `pt` (GeV), `eta`, `abs_eta` or `centrality`."""
    # Read on validation, so that workers need not open the file and the cache follows its content.
    contents: Any = Field(None, exclude=True)

    @model_validator(mode="after")
    def _read(self) -> Self:
        stored = read_map(self.file, self.histogram)
        if len(stored.edges) != len(self.axes):
            raise ValueError(f"'{self.histogram}' has {len(stored.edges)} axes; name each under 'axes'")
        if stored.is_empty.all():
            raise ValueError(f"'{self.histogram}' is empty")
        _require_fractions(stored.values[~stored.is_empty])
        values = filled_along(stored, self.axes.index("pt") if "pt" in self.axes else None)
        # None for NaN, which would make the model unequal to itself.
        listed = np.where(np.isnan(values), np.array(None), values).tolist()
        self.__dict__["contents"] = [listed, *(each.tolist() for each in stored.edges)]
        return self

    def __call__(self, particles: Particles, events: Events) -> Floats:
        values, *edges = self.contents
        places = {axis: _coordinate(axis, particles, events) for axis in self.axes}
        bins = [np.digitize(places[axis], each[1:-1]) for axis, each in zip(self.axes, edges, strict=True)]
        found = np.array(values, np.float64)[tuple(bins)]
        for lacking in np.flatnonzero(np.isnan(found)):
            place = ", ".join(f"{axis} = {values[lacking]:.3g}" for axis, values in places.items())
            raise InputError(
                f"{self.file}: '{self.histogram}' has no filled bin for a particle at {place}. "
                "Cut such particles or events under 'select', or fill the map there"
            )
        return found


def _any_map(given: Any, info: ValidationInfo) -> float | Table | Histogram:
    if isinstance(given, dict):
        return (Histogram if "file" in given else Table).model_validate(given, context=info.context)
    return given if isinstance(given, Table | Histogram) else _FRACTION.validate_python(given)


Map = Annotated[float | Table | Histogram, PlainValidator(_any_map)]
"""A fraction: one number, a `Table` or a `Histogram`."""


def evaluate(fraction: float | Table | Histogram, particles: Particles, events: Events) -> Floats:
    """The value for each particle, whose rows are the events."""
    return np.full(len(particles.pt), fraction) if isinstance(fraction, float) else fraction(particles, events)
