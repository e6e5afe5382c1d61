"""A sample's cuts on events and particles."""

from dataclasses import replace
from typing import Annotated, Literal

import awkward as ak
import numpy as np
from pydantic import Field, PositiveFloat

from jqexp.core.arrays import Array, Mask
from jqexp.core.errors import InputError, suggest
from jqexp.core.events import Events
from jqexp.core.particles import PION_MASS, Particles
from jqexp.core.plugins import Model, error_at
from jqexp.readers.base import DETECTOR_HOLES, HOLES, Reader
from jqexp.readers.expression import Condition, Formula, Term, parse, parse_cuts, passing
from jqexp.readers.holes import subtract_holes
from jqexp.readers.species import NEUTRINOS
from jqexp.readers.values import is_marker

_KINEMATICS = {"pt", "eta", "phi", "rapidity"}


class Selection(Model):
    """A sample's cuts on events and particles. Each is a condition written as text, and null cuts nothing."""

    hole_distance: PositiveFloat = 0.5
    """The largest distance in rapidity and azimuth over which a medium hole is subtracted from particles. That happens
    before any cut on particles.
    """
    events: Condition | None = None
    """A condition on the event's scalars and its `weight`, such as `abs(vz) < 10`. An event that fails
    it is dropped.
    """
    trigger: Condition | None = None
    """A condition like `events`, but an event that fails it loses only its detector-level jets. A correction then
    counts its truth jets as misses.
    """
    weight: Formula | None = None
    """A formula of the event's scalars, such as a prescale, that multiplies its weight. Null leaves the weight as it is
    read.
    """
    particles: Condition | None = None
    """A condition on the particles of both levels, such as `pt > 0.15 and abs(eta) < 0.9`, with pT in GeV. It may use
    `rapidity` and any field that the reader gives.
    """
    truth: Condition | None = None
    """A further condition on the generated particles alone."""
    detector: Condition | None = None
    """A further condition on the detector-level particles alone, such as a track quality."""
    mass: Annotated[float, Field(ge=0, le=10)] | Literal["pion"] | None = None
    """A mass hypothesis for all particles, which keep their momenta: a number in GeV, or `pion`. Null keeps the masses
    that the reader gives.
    """

    def cuts(self, *places: str) -> list[Term]:
        """Return the single conditions under these keys, which all must hold."""
        return [cut for place in places if (text := getattr(self, place)) for cut in parse_cuts(text)]

    def check_names(self, reader: Reader) -> None:
        """Refuse a cut on something that the reader does not provide."""
        read = {level: names | {"rapidity"} for level, names in reader.collection_fields().items()}
        if self.truth and "truth" not in read:
            raise error_at(("select", "truth"), "the reader has no truth particles")
        known = {
            "events": reader.scalar_names() | {"weight"},
            "trigger": reader.scalar_names() | {"weight"},
            "weight": reader.scalar_names(),
            "particles": set.intersection(*read.values()),
            "truth": read.get("truth", set()),
            "detector": read.get("detector") or read["truth"],
        }
        for place, names in known.items():
            terms = [parse(self.weight or "1")] if place == "weight" else self.cuts(place)
            for name in sorted({name for cut in terms for name in cut.names} - names):
                raise error_at(("select", place), f"the reader gives no '{name}' here; {suggest(name, names)}")

    def __call__(self, read: ak.Array) -> Events:
        """The events and particles that pass, without neutrinos and particles of zero pT."""
        is_kept = _passing(self.cuts("events"), event_values(read), len(read))
        read = read if is_kept.all() else read[is_kept]
        return Events(
            ak.to_numpy(read.id),
            ak.to_numpy(read.group),
            self.weights(read),
            _scalars(read),
            self._particles(read, "truth") if "truth" in read.fields else Particles.of(np.zeros(len(read), int)),
            self._particles(read, "detector"),
            _passing(self.cuts("trigger"), event_values(read), len(read)) if self.trigger else None,
        )

    def weights(self, read: ak.Array) -> Array:
        """Return each event's weight as it was read, times the factor under `weight`."""
        scalars = _scalars(read)
        formula = parse(self.weight or "1")
        factors = formula.numbers(scalars)
        is_missing = [is_marker(scalars[name]).any() for name in formula.names]
        if any(is_missing) or not np.isfinite(factors).all():
            raise InputError(
                f"the weight '{self.weight}' is not finite in some event, or a value in it is missing; "
                "drop such events under 'select.events'"
            )
        return ak.to_numpy(read.weight) * factors

    def undecided(self, read: ak.Array) -> int:
        """How many events lack a scalar that the cuts use."""
        used = {name for cut in self.cuts("events") for name in cut.names}
        lacking = [np.isnan(values) for name, values in _scalars(read).items() if name in used]
        return int(np.any(lacking, axis=0).sum())

    def _particles(self, read: ak.Array, level: str) -> Particles:
        flat = {name: ak.to_numpy(ak.flatten(read[level][name])) for name in read[level].fields}
        particles = Particles.of(ak.to_numpy(ak.num(read[level])), **flat)
        holes = DETECTOR_HOLES if level == "detector" and DETECTOR_HOLES in read.fields else HOLES
        if holes in read.fields:
            particles = subtract_holes(particles, Particles.from_awkward(read[holes]), self.hole_distance)
            flat |= {"pt": particles.pt, "eta": particles.eta, "mass": particles.mass}
        if self.mass is not None:
            particles = replace(
                particles, mass=np.full(len(particles.pt), PION_MASS if self.mass == "pion" else self.mass)
            )
            flat["mass"] = particles.mass
        cuts = self.cuts("particles", level)
        is_visible = (particles.pt > 0) & ~np.isin(np.abs(particles.pid), NEUTRINOS)
        return particles.select(is_visible & _passing(cuts, _with_rapidity(flat, particles, cuts), len(is_visible)))

    def after_steps(self, events: Events) -> Events:
        """Cut again on the momenta, so that smeared and added particles meet the acceptance of data."""
        cuts = [cut for cut in self.cuts("particles", "detector") if cut.names <= _KINEMATICS]
        if not cuts:
            return events
        particles = events.detector
        kept = passing(cuts, _with_rapidity(particles.columns(), particles, cuts), len(particles.pt))
        return replace(events, detector=particles.select(kept))


def _with_rapidity(fields: dict[str, Array], particles: Particles, cuts: list[Term]) -> dict[str, Array]:
    """If a cut asks for it, and the reader has no field of that name."""
    if any("rapidity" in cut.names for cut in cuts):
        return {"rapidity": particles.rapidity} | fields
    return fields


def event_values(read: ak.Array) -> dict[str, Array]:
    """What a cut on events may use."""
    return {"weight": ak.to_numpy(read.weight)} | _scalars(read)


def _scalars(read: ak.Array) -> dict[str, Array]:
    return {name: ak.to_numpy(read.scalars[name]) for name in ak.fields(getattr(read, "scalars", []))}


def _passing(cuts: list[Term], values: dict[str, Array], count: int) -> Mask:
    """Raises where a cut holds only because it takes a marker of a missing value for a number, as `dca < 2` does."""
    kept = passing(cuts, values, count)
    for cut in (cut for cut in cuts if "-99" not in cut.text):
        for name in sorted(cut.names):
            marked = np.flatnonzero(kept & is_marker(values[name]))
            unknown = {each: values[each][marked] for each in cut.names} | {name: np.full(len(marked), np.nan)}
            if len(marked) and not cut(unknown).all():
                marker = f"{values[name][marked[0]]:g}"
                raise InputError(
                    f"the cut '{cut.text}' passes where {name} is {marker}, which marks a missing value. Add "
                    f"'and {name} != {marker}' to drop these, or write '({name} == {marker} or ...)' to keep them"
                )
    return kept
