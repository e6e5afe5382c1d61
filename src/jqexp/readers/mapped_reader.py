"""What the ROOT readers that take their names from the config share."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import awkward as ak
import numpy as np
from pydantic import field_serializer, model_validator

from jqexp.core.arrays import Array, Floats
from jqexp.core.plugins import Model, OneOrMore
from jqexp.readers.base import DETECTOR_HOLES, HOLES, Entries, Reader
from jqexp.readers.mapping import IS_HOLE, ParticleMapping


def union(parts: Sequence[ak.Array]) -> ak.Array:
    """Each event's particles of all parts. A field that a part lacks is 0 there."""
    if len(parts) == 1:
        return parts[0]
    types = {name: ak.to_numpy(ak.flatten(part[name][:0])).dtype for part in parts for name in sorted(part.fields)}
    filled = [
        ak.zip({n: part[n] if n in part.fields else ak.zeros_like(part.pt, dtype=types[n]) for n in sorted(types)})
        for part in parts
    ]
    return ak.concatenate(filled, axis=1)


class Scalar(Model):
    """One number for each event, read from a branch. The branch's name alone may stand for the whole mapping."""

    branch: str
    """The name of the branch. In the `jagged` and `indexed` readers, `tree:branch` takes it from another tree."""
    scale: float = 1.0
    """A factor on the stored value, such as 0.5 to turn CMS's `hiBin` into a centrality in percent."""
    missing: list[float] = []
    """Stored values, before `scale`, which mean that the scalar is not known for the event."""
    optional: bool = False
    """Whether an element such as `photon_et[0]` may lie beyond the end of its list, and is then not known. Only for the
    `jagged` reader.
    """

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("missing"), int | float):
            return given | {"missing": [given["missing"]]}
        return {"branch": given} if isinstance(given, str) else given

    def place(self, default_tree: str) -> tuple[str, str]:
        tree, _, branch = self.branch.rpartition(":")
        return tree or default_tree, branch

    def converted(self, values: Array) -> Array:
        if self.missing:
            values = np.where(np.isin(values, np.array(self.missing).astype(values.dtype)), np.nan, values)
        return values if self.scale == 1 else values.astype(np.float64) * self.scale


class MappedReader(Reader):
    """The `jagged`, `flat` and `indexed` readers read ROOT files, and take all branch names from the config."""

    tree: str = "events"
    """The tree that holds the particles, unless their mapping names its own. The `jagged` reader finds the scalars
    there too.
    """
    truth: OneOrMore[ParticleMapping] | None = None
    """The branches of the generated particles; a list of such mappings gives their union. Null for data, which have no
    truth level.
    """
    detector: OneOrMore[ParticleMapping] | None = None
    """The branches of the reconstructed particles; a list of such mappings gives their union. With null, the detector
    level starts as a copy of the truth.
    """
    weight: Scalar | None = None
    """The branch of the event's weight, written like a scalar. With null, every event has the weight 1."""
    scalars: dict[str, Scalar] = {}
    """Numbers to read for each event, each under the name by which cuts and formulas know it, as in `{vz: PV_z}`."""

    @field_serializer("truth", "detector", mode="wrap")
    def _single_as_itself(self, mappings: Any, dump: Any) -> Any:
        dumped = dump(mappings)
        return dumped[0] if dumped and len(dumped) == 1 else dumped

    @model_validator(mode="after")
    def _has_particles(self) -> Self:
        if not self.mappings():
            raise ValueError("name the particle branches under 'truth:', 'detector:' or both")
        if self.type != "jagged" and any(mapping.count for mapping in self.all_mappings()):
            raise ValueError("only the 'jagged' reader has arrays to 'count'")
        if self.type != "jagged" and any(scalar.optional for scalar in self.per_event()):
            raise ValueError("only the 'jagged' reader has 'optional' elements")
        return self

    def mappings(self) -> dict[str, list[ParticleMapping]]:
        return {level: found for level, found in (("truth", self.truth), ("detector", self.detector)) if found}

    def all_mappings(self) -> list[ParticleMapping]:
        return [mapping for found in self.mappings().values() for mapping in found]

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
        collections = {}
        for level, mappings in self.mappings().items():
            found = union([particles(level, mapping) for mapping in mappings])
            if IS_HOLE in found.fields:
                is_hole = found[IS_HOLE]
                found = ak.without_field(found, IS_HOLE)
                collections[DETECTOR_HOLES if level == "detector" and self.truth else HOLES] = found[is_hole]
                found = found[~is_hole]
            collections[level] = found
        scalars = {name: each.converted(scalar(each)) for name, each in self.scalars.items()}
        return Entries(collections, self.event_weights(count, scalar), scalars)

    def event_weights(self, count: int, scalar: Callable[[Scalar], Array]) -> Floats:
        """Return the weights of `count` events, from the layout's way of reading one scalar."""
        return self.weight.converted(scalar(self.weight)).astype(np.float64) if self.weight else np.ones(count)
