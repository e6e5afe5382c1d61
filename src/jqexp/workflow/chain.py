"""The work on one chunk: read, select, apply the steps, find jets, store them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import awkward as ak
import numpy as np

from jqexp.config.samples import Sample
from jqexp.core.arrays import Floats
from jqexp.core.compute import InMemory
from jqexp.core.errors import InputError
from jqexp.core.events import PASSED_TRIGGER, Events
from jqexp.core.jets import Jets, Momenta
from jqexp.readers.files import InputFile
from jqexp.readers.repeats import fingerprints
from jqexp.readers.survey import check_particles
from jqexp.reconstruction.clustering import JetDefinition, cluster
from jqexp.reconstruction.finder import JetFinder
from jqexp.reconstruction.ownership import ORIGIN_SCALARS
from jqexp.reconstruction.tags import TAG_SCALARS
from jqexp.reconstruction.views import View, definition_of, uses_detector
from jqexp.simulation.base import StepContext
from jqexp.simulation.embedding import Embed
from jqexp.workflow.cache import Stored, hashed_name, writing
from jqexp.workflow.store import EventWeights, write_part
from jqexp.workflow.tally import Tally

# Events go through the steps and the jet finding in batches of about this many particles. That keeps the memory low
# and the arrays in the processor's cache, and still spreads the cost of a call over many small events.
_BATCH_PARTICLES = 200_000
_LEAST_BATCH = 16
# Steps can add any number of particles, which only the batch before tells. So with them, batches stay smaller.
_MOST_WITH_STEPS = 250
_MOST_PLAIN = 1000
_FROM_JET_FINDING = (*TAG_SCALARS, *ORIGIN_SCALARS, PASSED_TRIGGER)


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
    """All that turns one sample's events into jets. `pools` serve its `embed` and `mix` steps.

    `pool_tracks` tells the fragments in the pool that it is embedded into, and `donors` serve its mixed views.
    It `shares_step_scalars` if its truth jets need a scalar that a step adds, such as an event plane.
    """

    name: str
    sample: Sample
    views: dict[str, View]
    definition: JetDefinition
    seed: int
    pools: dict[str, Stored] = field(default_factory=dict)
    shares_step_scalars: bool = False
    pool_tracks: Stored | None = None
    donors: Stored | None = None

    @property
    def is_embedded(self) -> bool:
        return any(isinstance(step, Embed) for step in self.sample.steps.values())

    def uses_detector(self, view: str) -> bool:
        return uses_detector(view, self.views)

    def recipe(self, with_steps: bool = True) -> list[object]:
        """Return all that its events depend on, for the keys of the cache."""
        sample = self.sample
        pools = [pool.path.name for pool in self.pools.values()]
        simulation = [self.seed, self.name, sample.steps, pools] if with_steps else []
        return [sample.reader, sample.select, sample.max_pt_over_pthat, simulation, self.definition]

    def random_cones(self, view: str) -> tuple[float, float] | None:
        """Their radius and the acceptance in eta, if the view subtracts a background."""
        subtractor = self.views[view].subtract
        return (definition_of(view, self.views, self.definition).radius, subtractor.max_eta) if subtractor else None

    def needs_steps(self, view: str) -> bool:
        """Embedding regroups events by their background, which concerns their truth jets too."""
        return bool(self.sample.steps) and (self.uses_detector(view) or self.is_embedded or self.shares_step_scalars)

    def read(self, chunk: Chunk) -> tuple[Events, Counter[str]] | None:
        """The selected events and their cutflow, or nothing if the file is bad and may be skipped."""
        entries = self.entries(chunk)
        return None if entries is None else self.selected(entries, chunk)

    def entries(self, chunk: Chunk) -> ak.Array | None:
        """As the reader gives them."""
        try:
            if chunk.start == 0 and not chunk.file.has_checked_particles:
                check_particles(chunk.file, self.sample.reader)
            return chunk.file.read(self.sample.reader, chunk.start, chunk.stop)
        except InputError as problem:
            if chunk.marker is None:
                raise
            with writing(chunk.marker) as temporary:
                temporary.write_text(str(problem), encoding="utf-8")
            return None

    def selected(self, read: ak.Array, chunk: Chunk) -> tuple[Events, Counter[str]]:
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
        """At least one, which may be empty."""
        steps = self.sample.steps if with_steps else {}
        pools = {name: InMemory(stored.load()) for name, stored in self.pools.items()} if steps else {}
        most = _MOST_WITH_STEPS if steps else _MOST_PLAIN
        largest_event = events.detector.counts.max(initial=1)
        size = _LEAST_BATCH if steps else _batch_size(largest_event, most)
        start = 0
        while start < max(len(events), 1):
            batch = events.take(np.arange(start, min(start + size, len(events))))
            start += size
            for name, step in steps.items():
                batch = step(batch, StepContext(self.seed, self.name, name, pools))
            largest_event = batch.detector.counts.max(initial=largest_event)
            size = _batch_size(largest_event, most)
            yield self.sample.select.after_steps(batch) if with_steps else batch


def _batch_size(largest_event: int, most: int) -> int:
    return int(np.clip(_BATCH_PARTICLES // largest_event, _LEAST_BATCH, most))


def _pthat(events: Events, chunk: Chunk) -> Floats:
    """Each event's pT-hat, or else the upper end of its bin."""
    own = events.scalars.get("pthat", np.full(len(events), np.nan))
    pthat = np.where(np.isnan(own), chunk.pthat_max or np.nan, own)
    if np.isnan(pthat).any():
        raise InputError(f"{chunk}: an event has no pT-hat, which 'max_pt_over_pthat' needs; give its bin 'pthat_max'")
    return pthat


@dataclass(frozen=True)
class Order:
    """What one sample lacks of a chunk: the `parts` of some views, and perhaps its `events`."""

    chain: Chain
    chunk: Chunk
    parts: dict[str, Path]
    events: Stored | None = None

    def needs_steps(self) -> bool:
        return any(map(self.chain.needs_steps, self.parts)) or self.chain.is_embedded

    def needs_donors(self) -> bool:
        return any(self.chain.views[view].mixed for view in self.parts)


class SampleError(InputError):
    """Its arguments are the message and the sample that it concerns."""

    def __str__(self) -> str:
        return str(self.args[0])


def process(orders: Sequence[Order]) -> None:
    """Fill these orders, which are of the same entries and the same reader. The entries are read once."""
    with _concerning(orders[0]):
        entries = orders[0].chain.entries(orders[0].chunk)
    if entries is None:
        return
    for order in orders:
        with _concerning(order):
            _fill(order, *order.chain.selected(entries, order.chunk))


@contextmanager
def _concerning(order: Order) -> Iterator[None]:
    try:
        yield
    except InputError as problem:
        raise SampleError(str(problem), order.chain.name) from None


def _fill(order: Order, events: Events, counted: Counter[str]) -> None:
    chain = order.chain
    found: dict[str, list[Jets]] = {view: [] for view in order.parts}
    cutflows = {view: counted.copy() for view in order.parts}
    groups = []
    tags: dict[str, list[EventWeights]] = {view: [] for view in order.parts}
    tallies = {view: Tally() for view in order.parts}
    pool_tracks = chain.pool_tracks.load() if chain.pool_tracks else None
    donors = chain.donors.load() if chain.donors and order.needs_donors() else None
    for batch in chain.batches(events, order.needs_steps()):
        groups.append(batch.group)
        finder = JetFinder(batch, chain.views, chain.definition, chain.sample.jet_energy, pool_tracks, donors)
        for view in order.parts:
            found[view].append(finder(view).jets)
            cutflows[view].update(finder(view).cutflow)
            if chain.uses_detector(view):
                tallies[view].add_events(batch, batch.detector, chain.random_cones(view))
            is_tagged = finder(view).is_tagged
            if is_tagged is not None:
                tags[view].append(EventWeights(batch.group[is_tagged], batch.weight[is_tagged]))
    prints = fingerprints(events.detector)
    order_by_id = np.argsort(events.id)
    for view, part in order.parts.items():
        jets = Jets.concatenate(found[view])
        rows = order_by_id[np.searchsorted(events.id, jets.event, sorter=order_by_id)]
        if not chain.needs_steps(view):
            # This part must be the same whether or not another view had the steps run.
            as_read = {name: values[rows] for name, values in events.scalars.items()}
            of_jets = {name: values for name, values in jets.scalars.items() if name in _FROM_JET_FINDING}
            jets = replace(jets, scalars=as_read | of_jets)
        if chain.uses_detector(view) and events.triggered is not None:
            rows = rows[events.triggered[rows]]
        tally = tallies[view]
        if not chain.uses_detector(view):
            tally.add_events(events, events.truth, None)
        tally.add_runs(events, events.detector if chain.uses_detector(view) else events.truth, rows)
        with_jets = prints[np.isin(events.id, jets.event)]
        write_part(part, jets, cutflows[view], with_jets, EventWeights.joined(tags[view]), tally)
    if order.events:
        order.events.save(EventWeights(np.concatenate(groups), events.weight))
