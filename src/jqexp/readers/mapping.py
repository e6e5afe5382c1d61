"""From a file's particle branches to (pt, eta, phi, mass) in GeV."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Self

import awkward as ak
import numpy as np
from pydantic import field_serializer, model_validator

from jqexp.core.arrays import Array, ratio
from jqexp.core.particles import PION_MASS
from jqexp.core.plugins import Model, OneOrMore
from jqexp.readers.base import Entries, Reader
from jqexp.readers.expression import Expression, parse_cuts, passing

_MOMENTUM = {"pt", "eta", "phi", "mass"}


class ParticleMapping(Model):
    """Branch names of one collection. Without `mass` or `e`, particles get the charged pion's mass.

    `tree` is where they are, if not in the reader's own. `fields` are further branches, for selections.
    Only particles that pass `where` exist at all, as those of status 1 do in a generator's record.
    `index` is for the `indexed` reader.
    """

    tree: str | None = None
    where: Expression | None = None
    index: str | None = None
    pt: str | None = None
    eta: str | None = None
    phi: str | None = None
    mass: str | None = None
    px: str | None = None
    py: str | None = None
    pz: str | None = None
    e: str | None = None
    pid: str | None = None
    charge: str | None = None
    fields: dict[str, str] = {}
    unit: Literal["GeV", "MeV"] = "GeV"

    @model_validator(mode="after")
    def _one_coordinate_system(self) -> Self:
        given = set(self.branches()) & (_MOMENTUM | {"px", "py", "pz", "e"})
        if given - {"mass", "e"} not in ({"pt", "eta", "phi"}, {"px", "py", "pz"}) or {"mass", "e"} <= given:
            raise ValueError("name either pt, eta and phi, or px, py and pz; and at most one of mass and e")
        used = {name for cut in parse_cuts(self.where or "1") for name in cut.names}
        for name in sorted(used - self.field_names()):
            raise ValueError(f"'where' uses '{name}', which is not among the fields")
        return self

    def branches(self) -> dict[str, str]:
        """The branch of each quantity that is read."""
        return self.fields | self.model_dump(exclude={"fields", "unit", "tree", "where", "index"}, exclude_none=True)

    def field_names(self) -> set[str]:
        """The fields that `particles` gives."""
        return _MOMENTUM | set(self.branches()) - {"px", "py", "pz", "e"}

    def particles(self, flat: dict[str, Array], counts: Array) -> ak.Array:
        """Events x particles, from the flat values of `branches()`."""
        scale = 1e-3 if self.unit == "MeV" else 1.0
        values = dict(flat)
        for name in values.keys() & {"pt", "px", "py", "pz", "e", "mass", "eta", "phi"}:
            values[name] = values[name].astype(np.float64) * (1.0 if name in ("eta", "phi") else scale)
        # Non-finite input stays non-finite, to be reported with its entry.
        with np.errstate(invalid="ignore", over="ignore"):
            if self.px:
                px, py, pz = values["px"], values["py"], values["pz"]
                pt = np.hypot(px, py)
                values |= {"pt": pt, "eta": np.arcsinh(ratio(pz, pt)), "phi": np.arctan2(py, px)}
            if self.e:
                squared = values["e"] ** 2 - (values["pt"] * np.cosh(values["eta"])) ** 2
                values["mass"] = np.sqrt(np.maximum(squared, 0))
        values.setdefault("mass", np.full(len(values["pt"]), PION_MASS))
        particles = ak.unflatten(ak.zip({name: values[name] for name in sorted(self.field_names())}), counts)
        if self.where is None:
            return particles
        return particles[ak.unflatten(passing(parse_cuts(self.where), values, len(values["pt"])), counts)]


def union(parts: Sequence[ak.Array]) -> ak.Array:
    """Each event's particles of all parts. A field that a part lacks is 0 there."""
    names = sorted({name for part in parts for name in part.fields})
    filled = [
        ak.zip({n: part[n] if n in part.fields else ak.zeros_like(part.pt, dtype=int) for n in names}) for part in parts
    ]
    return filled[0] if len(filled) == 1 else ak.concatenate(filled, axis=1)


class Scalar(Model):
    """A branch with one number per event, times `scale`. In `tree:branch`, it is in another tree."""

    branch: str
    scale: float = 1.0

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"branch": given} if isinstance(given, str) else given

    def place(self, default_tree: str) -> tuple[str, str]:
        tree, _, branch = self.branch.rpartition(":")
        return tree or default_tree, branch

    def scaled(self, values: Array) -> Array:
        return values if self.scale == 1 else values * self.scale


class MappedReader(Reader):
    """A ROOT reader that takes its names from the config. A list of mappings is the union of their particles."""

    tree: str = "events"
    truth: OneOrMore[ParticleMapping] | None = None
    detector: OneOrMore[ParticleMapping] | None = None
    weight: Scalar | None = None
    scalars: dict[str, Scalar] = {}

    @field_serializer("truth", "detector", mode="wrap")
    def _single_as_itself(self, mappings: Any, dump: Any) -> Any:
        dumped = dump(mappings)
        return dumped[0] if dumped and len(dumped) == 1 else dumped

    @model_validator(mode="after")
    def _has_particles(self) -> Self:
        if not self.mappings():
            raise ValueError("name the particle branches under 'truth:', 'detector:' or both")
        return self

    def mappings(self) -> dict[str, list[ParticleMapping]]:
        return {level: found for level, found in (("truth", self.truth), ("detector", self.detector)) if found}

    def collection_fields(self) -> dict[str, set[str]]:
        return {level: {n for each in found for n in each.field_names()} for level, found in self.mappings().items()}

    def scalar_names(self) -> set[str]:
        return set(self.scalars)

    def per_event(self) -> list[Scalar]:
        return [*self.scalars.values(), *filter(None, [self.weight])]

    def entries(
        self, count: int, particles: Callable[[str, ParticleMapping], ak.Array], scalar: Callable[[Scalar], Array]
    ) -> Entries:
        """From the layout's way of reading one mapping and one scalar."""
        return Entries(
            {level: union([particles(level, each) for each in found]) for level, found in self.mappings().items()},
            self.weight.scaled(scalar(self.weight)).astype(np.float64) if self.weight else np.ones(count),
            {name: each.scaled(scalar(each)) for name, each in self.scalars.items()},
        )
