"""Tracking efficiency and momentum resolution."""

from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, TypeAdapter, model_validator

from jqexp.core.arrays import Floats
from jqexp.core.events import Events
from jqexp.core.plugins import Model
from jqexp.simulation.base import Step, StepContext

Fraction = Annotated[float, Field(ge=0, le=1)]
_FRACTION: TypeAdapter[float] = TypeAdapter(Fraction)


class PtTable(Model):
    """Values at points in pT (GeV): linear between them, constant beyond the ends."""

    pt: Annotated[list[float], Field(min_length=1)]
    values: list[Fraction]

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if len(self.pt) != len(self.values):
            raise ValueError(f"{len(self.pt)} points in 'pt' but {len(self.values)} in 'values'")
        if any(low >= high for low, high in pairwise(self.pt)):
            raise ValueError("'pt' must increase")
        return self


def _number_or_table(given: Any) -> float | PtTable:
    is_table = isinstance(given, dict | PtTable)
    return PtTable.model_validate(given) if is_table else _FRACTION.validate_python(given)


Curve = Annotated[float | PtTable, PlainValidator(_number_or_table)]


def _at(curve: float | PtTable, pt: Floats) -> Floats | float:
    return np.interp(pt, curve.pt, curve.values) if isinstance(curve, PtTable) else curve


class Tracker(Step):
    """Keeps each particle with probability `efficiency`, and smears its pT by a relative `resolution`."""

    type: Literal["tracker"] = "tracker"
    efficiency: Curve = 1.0
    resolution: Curve = 0.0

    def __call__(self, events: Events, context: StepContext) -> Events:
        particles = events.detector
        chance, noise = np.empty((2, len(particles.pt)))
        # Lost particles draw too, so that a varied efficiency loses the same ones and a few more.
        for random, (start, stop) in zip(context.streams(events), pairwise(particles.offsets), strict=True):
            random.random(out=chance[start:stop])
            random.standard_normal(out=noise[start:stop])
        smeared = particles.pt * (1 + _at(self.resolution, particles.pt) * noise)
        found = (chance < _at(self.efficiency, particles.pt)) & (smeared > 0)
        return replace(events, detector=replace(particles, pt=smeared).select(found))
