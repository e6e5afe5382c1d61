"""The work on one chunk: read, select, apply the steps, find jets, store them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from jqexp.config.samples import Sample
from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.core.events import Events
from jqexp.core.jets import Jets, Momenta
from jqexp.readers.files import InputFile
from jqexp.readers.repeats import fingerprints
from jqexp.reconstruction.clustering import JetDefinition, cluster
from jqexp.reconstruction.views import JetFinder, View, lineage
from jqexp.simulation.base import StepContext
from jqexp.workflow.cache import Stored, hashed_name, writing
from jqexp.workflow.store import write_part

# Embedded events are large: a few at a time keep the memory low and the arrays in the processor's cache.
_EMBEDDED_BATCH = 16
_PLAIN_BATCH = 1000


@dataclass(frozen=True)
class Chunk:
    """A range of a file's entries. `scale` and `pthat_max` are those of its pT-hat bin.

    If the file may be skipped, a failure to read it is noted at `marker`.
    """

    file: InputFile
    start: int
    stop: int
    scale: float = 1.0
    pthat_max: float | None = None
    marker: Path | None = None

    def __len__(self) -> int:
        return self.stop - self.start

    def __str__(self) -> str:
        return f"{self.file.path}, entries {self.start} to {self.stop - 1}"

    def is_skipped(self) -> bool:
        """Whether its file has been found bad since the plan was made."""
        return self.marker is not None and self.marker.exists()

    @cached_property
    def name(self) -> str:
        """Of its parts in the cache. It changes with the file's path and time too, as its identity may miss an edit."""
        file = self.file
        return hashed_name(file.path, file.identity, file.salt, file.modified, self.start, self.stop, self.pthat_max)


@dataclass(frozen=True)
class Chain:
    """All that turns one sample's events into jets. `pools` serve its `embed` step."""

    name: str
    sample: Sample
    views: dict[str, View]
    definition: JetDefinition
    seed: int
    pools: dict[str, Stored] = field(default_factory=dict)

    def needs_steps(self, view: str) -> bool:
        """Embedding regroups events by their background, which concerns their truth jets too."""
        detector = any(self.views[name].source == "detector" for name in lineage(view, self.views))
        return bool(self.sample.steps) and (detector or bool(self.pools))

    def read(self, chunk: Chunk) -> tuple[Events, Counter[str]] | None:
        """The selected events and their cutflow, or nothing if the file is bad and may be skipped."""
        try:
            read = chunk.file.read(self.sample.reader, chunk.start, chunk.stop)
        except InputError as problem:
            if chunk.marker is None:
                raise
            with writing(chunk.marker) as temporary:
                temporary.write_text(str(problem), encoding="utf-8")
            return None
        events = self.sample.select(read)
        levels = {level: getattr(events, level) for level in self.sample.reader.collection_fields()}
        chunk.file.refuse_impossible(events.id, events.weight, levels)
        cutflow = Counter({"events read": len(read), "events selected": len(events)})
        if undecided := self.sample.select.undecided(read):
            cutflow["events without a value that the cuts use"] = undecided
        if limit := self.sample.max_pt_over_pthat:
            events = self._without_outliers(events, limit * _pthat(events, chunk))
            cutflow["events without outliers"] = len(events)
        return events, cutflow

    def _without_outliers(self, events: Events, limits: Floats) -> Events:
        particles = events.truth if "truth" in self.sample.reader.collection_fields() else events.detector
        constituents, event = cluster(particles, self.definition.radius, float(limits.min(initial=1e9)))
        outliers = event[Momenta.of(constituents).pt > limits[event]]
        return events.take(np.setdiff1d(np.arange(len(events)), outliers))

    def batches(self, events: Events, with_steps: bool) -> Iterator[Events]:
        dense = with_steps or events.detector.counts.max(initial=0) > 2000
        for rows in np.array_split(
            np.arange(len(events)), len(events) // (_EMBEDDED_BATCH if dense else _PLAIN_BATCH) + 1
        ):
            batch = events.take(rows)
            for name, step in self.sample.steps.items() if with_steps else ():
                batch = step(batch, StepContext(self.seed, self.name, name, self.pools))
            yield self.sample.select.after_steps(batch) if with_steps else batch


def _pthat(events: Events, chunk: Chunk) -> Floats:
    """Each event's pT-hat, or else the upper end of its bin."""
    own = events.scalars.get("pthat", np.full(len(events), np.nan))
    pthat = np.where(np.isnan(own), chunk.pthat_max or np.nan, own)
    if np.isnan(pthat).any():
        raise InputError(f"{chunk}: an event has no pT-hat, which 'max_pt_over_pthat' needs; give its bin 'pthat_max'")
    return pthat


def process(chain: Chain, chunk: Chunk, parts: dict[str, Path]) -> None:
    """Store these views of a chunk."""
    if (read := chain.read(chunk)) is None:
        return
    events, counted = read
    found: dict[str, list[Jets]] = {view: [] for view in parts}
    cutflows = {view: counted.copy() for view in parts}
    for batch in chain.batches(events, any(map(chain.needs_steps, parts))):
        finder = JetFinder(batch, chain.views, chain.definition)
        for view in parts:
            found[view].append(finder(view).jets)
            cutflows[view].update(finder(view).cutflow)
    prints = fingerprints(events.detector)
    for view, part in parts.items():
        jets = Jets.concatenate(found[view])
        write_part(part, jets, cutflows[view], prints[np.isin(events.id, jets.event)])
