"""The work on one chunk: read, select, apply the steps, find jets, store them."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jqexp.config.model import Sample
from jqexp.core.events import Events
from jqexp.core.jets import Jets
from jqexp.readers.files import InputFile
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.views import JetFinder, View, lineage
from jqexp.simulation.base import StepContext
from jqexp.workflow.store import write_part

# Embedded events are large: a few at a time keep the memory low and the arrays in the processor's cache.
_EMBEDDED_BATCH = 16
_PLAIN_BATCH = 1000


@dataclass(frozen=True)
class Chain:
    """All that turns one sample's events into jets."""

    name: str
    sample: Sample
    views: dict[str, View]
    definition: JetDefinition
    seed: int

    def uses_detector(self, view: str) -> bool:
        return any(self.views[name].source == "detector" for name in lineage(view, self.views))

    def simulate(self, events: Events) -> Events:
        for name, step in self.sample.steps.items():
            events = step(events, StepContext(self.seed, self.name, name))
        return self.sample.select.after_steps(events)


@dataclass(frozen=True)
class Chunk:
    """A range of a file's entries, and where each view of them is stored."""

    file: InputFile
    start: int
    stop: int
    parts: dict[str, Path]

    def missing(self) -> list[str]:
        return [view for view, part in self.parts.items() if not part.exists()]


def process(chain: Chain, chunk: Chunk) -> None:
    """Store the views of this chunk that are not stored yet."""
    views = chunk.missing()
    events = chain.sample.select(chunk.file.read(chain.sample.reader, chunk.start, chunk.stop))
    simulated = bool(chain.sample.steps) and any(map(chain.uses_detector, views))
    dense = simulated or events.detector.counts.max(initial=0) > 2000
    found: dict[str, list[Jets]] = {view: [] for view in views}
    cutflows = {view: Counter(read=chunk.stop - chunk.start, selected=len(events)) for view in views}
    for rows in np.array_split(np.arange(len(events)), len(events) // (_EMBEDDED_BATCH if dense else _PLAIN_BATCH) + 1):
        batch = chain.simulate(events.take(rows)) if simulated else events.take(rows)
        finder = JetFinder(batch, chain.views, chain.definition)
        for view in views:
            found[view].append(finder(view).jets)
            cutflows[view].update(finder(view).cutflow)
    for view in views:
        write_part(chunk.parts[view], Jets.concatenate(found[view]), cutflows[view])
