"""Background pools: catalogued once, with their particles stored for random access."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jqexp.config.model import Config
from jqexp.core.arrays import Ids
from jqexp.core.errors import InputError, suggest
from jqexp.core.events import Events
from jqexp.core.jets import Momenta
from jqexp.core.particles import Particles
from jqexp.core.plugins import parts_of
from jqexp.core.streams import slice_of
from jqexp.readers.repeats import fingerprints, refuse_repeats
from jqexp.reconstruction.clustering import cluster
from jqexp.reconstruction.constituent import ConstituentSubtraction
from jqexp.reconstruction.fragments import BackgroundProbability
from jqexp.reconstruction.views import View
from jqexp.simulation.embedding import DEFAULT_MATCH, Binning, Catalogue, Embed, FromPool, Pool
from jqexp.workflow.cache import Stored, cache_key
from jqexp.workflow.chain import Chain, Chunk
from jqexp.workflow.inputs import SampleInputs
from jqexp.workflow.probe import Probe
from jqexp.workflow.workers import Job, Workers

# They hold thousands of tracks between 4 and 7 GeV, where fragments and background tracks are about equally many.
_TRACKS_TO_LOOK_AT = 3_000_000
_MOST_EVENTS_TO_LOOK_AT = 5000


@dataclass(frozen=True)
class Veto:
    """Drops the events that have a subtracted jet above `pt` within abs(eta) < `max_eta`."""

    pt: float
    radius: float
    max_eta: float

    def __call__(self, events: Events) -> Events:
        subtracted = ConstituentSubtraction(max_eta=self.max_eta).subtract(events.detector)
        constituents, event = cluster(subtracted, self.radius, self.pt)
        with_jet = event[np.abs(Momenta.of(constituents).eta) < self.max_eta]
        return events.take(np.setdiff1d(np.arange(len(events)), with_jet))


@dataclass(frozen=True)
class Listed:
    """A chunk's events that pass the veto, the number that do not, and the fingerprints of both."""

    events: Catalogue
    vetoed: int
    fingerprints: Ids


@dataclass(frozen=True)
class Listing:
    """A sample to be catalogued. A pool also has its particles stored, and may have a veto."""

    chain: Chain
    chunks: list[Chunk]
    folder: Path
    is_pool: bool = False
    veto: Veto | None = None

    @classmethod
    def of(cls, probe: Probe, name: str, cache: Path, step: FromPool | None = None) -> "Listing":
        config = probe.config
        sample = config.samples[name]
        # A pool is often like the sample that is mixed with it, and needs no mixed events of its own.
        steps = {key: each for key, each in sample.steps.items() if not isinstance(each, FromPool)}
        sample = sample.model_copy(update={"steps": steps})
        veto = None
        if step and step.veto_pt:
            reach = config.reach()
            max_eta = probe.acceptance(name, View(source="detector"), reach)
            veto = Veto(step.veto_pt, config.jets.radius, max_eta)
        is_pool = step is not None
        cuts = sample.select, sample.max_pt_over_pthat, config.jets, veto
        key = cache_key(sample.reader, cuts, sample.steps, config.seed, name, is_pool)
        chain = Chain(name, sample, {}, config.jets, config.seed)
        return cls(chain, probe.inputs[name].chunks, cache / "pools" / key, is_pool, veto)

    def stored(self, chunk: Chunk, what: str) -> Stored:
        return Stored(self.folder / f"{chunk.name}.{what}.pickle")

    def catalogue(self, workers: Workers) -> tuple[Catalogue, int]:
        """The events that pass the veto, and the number that do not."""
        kinds = ("events", "particles") if self.is_pool else ("events",)
        pending = [c for c in self.chunks if not all(self.stored(c, kind).is_whole() for kind in kinds)]
        alone = replace(self, chunks=[])
        workers.run([Job(alone.list_chunk, (c,), len(c), str(c)) for c in pending], f"catalogue of {self.chain.name}")
        loaded = [(number, self.stored(chunk, "events")) for number, chunk in enumerate(self.chunks)]
        parts: dict[int, Listed] = {number: stored.load() for number, stored in loaded if stored.path.exists()}
        good = [number for number in parts if not self.chunks[number].is_skipped()]
        refuse_repeats((self.chunks[number].file.path, parts[number].fingerprints) for number in good)
        numbered = [replace(part.events, part=part.events.part + number) for number, part in parts.items()]
        return Catalogue.concatenate(numbered), sum(part.vetoed for part in parts.values())

    def list_chunk(self, chunk: Chunk) -> None:
        if (read := self.chain.read(chunk)) is None:
            return
        selected, _ = read
        if self.is_pool:
            selected = selected.that_fired()
        batches = [self.veto(batch) if self.veto else batch for batch in self.chain.batches(selected, True)]
        parts = [
            Catalogue(b.id, b.group, b.weight, np.zeros(len(b), int), np.zeros(len(b), int), b.scalars) for b in batches
        ]
        events = Catalogue.concatenate(parts)
        if self.is_pool:
            particles = Particles.concatenate([batch.detector for batch in batches])
            self.stored(chunk, "particles").save(particles.in_single_precision())
        count = len(events.id)
        listed = Listed(replace(events, row=np.arange(count)), len(selected) - count, fingerprints(selected.detector))
        self.stored(chunk, "events").save(listed)


@dataclass(frozen=True)
class PoolPlan:
    """The pool of one step, the sample that it follows, and the classes that may share events with it."""

    pool: Listing
    match: dict[str, Binning]
    followed: Listing | None
    rivals: list[Listing]
    is_embedded_into: bool

    @classmethod
    def of(
        cls, config: Config, name: str, step: FromPool, inputs: Mapping[str, SampleInputs], cache: Path
    ) -> "PoolPlan":
        compared = {
            config.split_half(other)[0]
            for study in config.studies.values()
            if name in {config.split_half(need.sample)[0] for need in config.needs_of(study)}
            for other in study.classes
        }
        plain = sorted(other for other in compared if not parts_of(config.samples[other].steps, Embed))
        pooled = config.samples[step.pool].scalar_names()
        own = config.samples[name].scalar_names() if isinstance(step, Embed) else config.scalars_of(name)
        wanted = (DEFAULT_MATCH.keys() & pooled) if step.match is None else step.match.keys()
        lenders = []
        if isinstance(step, Embed):
            lenders = [step.follow] if step.follow else [n for n in plain if config.samples[n].scalar_names() & wanted]
        if len(lenders) > 1:
            raise InputError(f"say with 'follow' whose centrality to match: {' or '.join(lenders)}")
        known = own.union(*(config.samples[lender].scalar_names() for lender in lenders))
        for scalar in sorted(wanted - pooled):
            raise InputError(f"the pool '{step.pool}' has no scalar '{scalar}'; {suggest(scalar, pooled)}")
        for scalar in sorted(wanted - known if step.match else ()):
            raise InputError(f"neither this sample nor one that it follows has the scalar '{scalar}'")
        match = {
            scalar: binning for scalar, binning in (step.match or DEFAULT_MATCH).items() if scalar in wanted & known
        }
        files = {file.identity for file in inputs[step.pool].files}
        sharing = [other for other in plain if files & {file.identity for file in inputs[other].files}]
        probe = Probe(config, inputs)
        return cls(
            Listing.of(probe, step.pool, cache, step),
            match,
            Listing.of(probe, lenders[0], cache) if lenders else None,
            [Listing.of(probe, other, cache) for other in sharing],
            isinstance(step, Embed),
        )

    @property
    def stored(self) -> Stored:
        listings = [[each.folder.name, [c.name for c in each.chunks]] for each in (self.pool, self.followed) if each]
        return Stored(self.pool.folder / f"{cache_key(listings, self.match)}.pickle")

    @property
    def tracks(self) -> Stored | None:
        """Return where an embedding's pool has the probability that a track is background."""
        if not self.is_embedded_into:
            return None
        return Stored(self.pool.folder / f"{cache_key('tracks', [c.name for c in self.pool.chunks])}.pickle")

    def build(self, workers: Workers) -> None:
        """Store the pool."""
        events, _ = self.pool.catalogue(workers)
        name, seed = self.pool.chain.name, self.pool.chain.seed
        if len(events.id) == 0:
            raise InputError(f"no event of '{name}' passes its selection and the veto")
        for rival in self.rivals:
            if shared := np.isin(rival.catalogue(workers)[0].group, events.group).sum():
                raise InputError(f"the pool '{name}' shares {shared:,} events with the class '{rival.chain.name}'")
        followed = self.followed.catalogue(workers)[0] if self.followed else None
        if followed and len(followed.id) == 0:
            raise InputError("no event of the followed sample passes its selection")
        pool = Pool.of(events, [self.pool.stored(c, "particles") for c in self.pool.chunks], self.match, followed, seed)
        if followed and self.match.keys() <= followed.scalars.keys():
            pool.ranges(followed.scalars, slice_of(followed.group, seed))
        if not self.stored.is_whole():
            self.stored.save(pool)
        if self.tracks and not self.tracks.is_whole():
            workers.run([Job(self.tracks.compute, (_background_probability, self.stored))], f"fragments in {name}")


def _background_probability(pool: Pool) -> BackgroundProbability:
    """Measure it in the pool's events of lowest id, which are a random choice."""
    order = np.argsort(pool.events.id)
    first = pool.particles(pool.events.take(order[:1]))
    events = _TRACKS_TO_LOOK_AT // max(len(first.pt), _TRACKS_TO_LOOK_AT // _MOST_EVENTS_TO_LOOK_AT)
    return BackgroundProbability.of(pool.particles(pool.events.take(order[:events])))
