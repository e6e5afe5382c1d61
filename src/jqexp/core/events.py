"""Events, as steps and views see them."""

from dataclasses import dataclass, field

import numpy as np

from jqexp.core.arrays import Array, Floats, Ids, Ints, Mask
from jqexp.core.errors import InputError
from jqexp.core.particles import Particles

PASSED_TRIGGER = "passed_trigger"
"""The scalar that the stored jets of a sample with a trigger have."""


def require_known(values: Array, name: str) -> Array:
    """These values of the scalar `name`, if no event lacks it."""
    if np.isnan(values).any():
        raise InputError(f"an event has no {name}; drop such events with a cut on it under 'select.events'")
    return values


@dataclass(frozen=True)
class Events:
    """Events with their particles at truth and at detector level.

    `id` is unique to a file's entry. Entries of one `group` share a fold and a bootstrap draw: they are the
    same collision, or were embedded into the same one. `truth` has empty rows for a sample without truth.
    The detector-level jets of an event that is not `triggered` are lost. Without a trigger, that is `None`.

    An embedding puts the background event's `scalars` in the place of the event's own, which stay in `own_scalars`.
    `mixed_with` are the particles of other events like each one, which a `mix` step has drawn.
    """

    id: Ids
    group: Ids
    weight: Floats
    scalars: dict[str, Array]
    truth: Particles
    detector: Particles
    triggered: Mask | None = None
    own_scalars: dict[str, Array] = field(default_factory=dict)
    mixed_with: tuple[Particles, ...] = ()

    def __len__(self) -> int:
        return len(self.id)

    def that_fired(self) -> "Events":
        """Return the events that pass the trigger."""
        return self if self.triggered is None else self.take(np.flatnonzero(self.triggered))

    def take(self, rows: Ints) -> "Events":
        return Events(
            self.id[rows],
            self.group[rows],
            self.weight[rows],
            scalars={name: values[rows] for name, values in self.scalars.items()},
            truth=self.truth.take(rows),
            detector=self.detector.take(rows),
            triggered=None if self.triggered is None else self.triggered[rows],
            own_scalars={name: values[rows] for name, values in self.own_scalars.items()},
            mixed_with=tuple(each.take(rows) for each in self.mixed_with),
        )
