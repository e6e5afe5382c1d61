"""A sample's cuts on events and particles."""

from dataclasses import replace

import awkward as ak
import numpy as np
from pydantic import PositiveFloat

from jqexp.core.errors import suggest
from jqexp.core.events import Events
from jqexp.core.particles import Particles
from jqexp.core.plugins import Model, error_at
from jqexp.readers.base import Reader
from jqexp.readers.expression import Cut, Expression, parse_cuts, passing
from jqexp.readers.holes import subtract_holes

NEUTRINOS = (12, 14, 16)
_KINEMATICS = {"pt", "eta", "phi"}


class Selection(Model):
    """`particles` cuts both collections; `truth` and `detector` cut one.

    Medium holes cancel the pT of particles within `hole_distance` before any cut.
    """

    hole_distance: PositiveFloat = 0.5
    events: Expression | None = None
    particles: Expression | None = None
    truth: Expression | None = None
    detector: Expression | None = None

    def _cuts(self, *places: str) -> list[Cut]:
        return [cut for place in places if (text := getattr(self, place)) for cut in parse_cuts(text)]

    def check_names(self, reader: Reader) -> None:
        """Refuse a cut on something that the reader does not provide."""
        read = reader.collection_fields()
        if self.truth and "truth" not in read:
            raise error_at(("select", "truth"), "the reader has no truth particles")
        known = {
            "events": reader.scalar_names() | {"weight"},
            "particles": set.intersection(*read.values()),
            "truth": read.get("truth", set()),
            "detector": read.get("detector") or read["truth"],
        }
        for place, names in known.items():
            for name in sorted({name for cut in self._cuts(place) for name in cut.names} - names):
                raise error_at(("select", place), f"the reader gives no '{name}' here; {suggest(name, names)}")

    def __call__(self, read: ak.Array) -> Events:
        """The events and particles that pass, without neutrinos and particles of zero pT."""
        scalars = {name: ak.to_numpy(read.scalars[name]) for name in ak.fields(getattr(read, "scalars", []))}
        weight = ak.to_numpy(read.weight)
        events = Events(
            ak.to_numpy(read.id),
            ak.to_numpy(read.group),
            weight,
            scalars,
            self._particles(read, "truth") if "truth" in read.fields else Particles.of(np.zeros(len(read), int)),
            self._particles(read, "detector"),
        )
        kept = passing(self._cuts("events"), {"weight": weight} | scalars, len(read))
        return events.take(np.flatnonzero(kept))

    def _particles(self, read: ak.Array, level: str) -> Particles:
        flat = {name: ak.to_numpy(ak.flatten(read[level][name])) for name in read[level].fields}
        particles = Particles.of(ak.to_numpy(ak.num(read[level])), **flat)
        if "holes" in read.fields:
            particles = subtract_holes(particles, Particles.from_awkward(read.holes), self.hole_distance)
            flat["pt"] = particles.pt
        visible = (particles.pt > 0) & ~np.isin(np.abs(particles.pid), NEUTRINOS)
        return particles.select(visible & passing(self._cuts("particles", level), flat, len(visible)))

    def after_steps(self, events: Events) -> Events:
        """Cut again on pt, eta and phi, so that smeared and added particles meet the acceptance of data."""
        cuts = [cut for cut in self._cuts("particles", "detector") if cut.names <= _KINEMATICS]
        if not cuts:
            return events
        kept = passing(cuts, events.detector.columns(), len(events.detector.pt))
        return replace(events, detector=events.detector.select(kept))
