"""What every step does."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from jqexp.core.events import Events
from jqexp.core.plugins import Plugin
from jqexp.core.streams import key, streams


@dataclass(frozen=True)
class StepContext:
    """Where a step stands in an analysis."""

    seed: int
    sample: str
    step: str
    pools: Mapping[str, Any] = field(default_factory=dict)
    """The stored background pool of each `embed` or `mix` step, by the step's name."""

    def streams(self, events: Events) -> Iterator[np.random.Generator]:
        """A generator for each event, the same whatever the chunk, the worker or the step's parameters."""
        return streams(events.id, key(self.seed, self.sample, self.step))


class Step(Plugin):
    """A step changes the detector-level particles of a sample. It keeps every event, its weight and its truth."""

    kind: ClassVar[str] = "step"

    def scalar_names(self) -> set[str]:
        """The event scalars that the step adds."""
        return set()

    @abstractmethod
    def __call__(self, events: Events, context: StepContext) -> Events: ...
