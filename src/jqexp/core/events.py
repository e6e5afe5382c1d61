"""Events, as steps and views see them."""

from dataclasses import dataclass

from jqexp.core.arrays import Array, Floats, Ids, Ints
from jqexp.core.particles import Particles


@dataclass(frozen=True)
class Events:
    """Events with their particles at truth and at detector level.

    `id` is unique to a file's entry. Entries of one `group` share a fold and a bootstrap draw: they are the
    same collision, or were embedded into the same one. `truth` has empty rows for a sample without truth.
    """

    id: Ids
    group: Ids
    weight: Floats
    scalars: dict[str, Array]
    truth: Particles
    detector: Particles

    def __len__(self) -> int:
        return len(self.id)

    def take(self, rows: Ints) -> "Events":
        scalars = {name: values[rows] for name, values in self.scalars.items()}
        particles = self.truth.take(rows), self.detector.take(rows)
        return Events(self.id[rows], self.group[rows], self.weight[rows], scalars, *particles)
