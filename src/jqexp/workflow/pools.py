"""Background pools: catalogued once, with their particles stored for random access."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jqexp.config.model import Config
from jqexp.core.arrays import Mask
from jqexp.core.errors import InputError, suggest
from jqexp.core.events import Events
from jqexp.core.jets import Momenta
from jqexp.core.particles import Particles
from jqexp.core.plugins import parts_of
from jqexp.core.streams import slice_of
from jqexp.reconstruction.clustering import cluster
from jqexp.reconstruction.constituent import ConstituentSubtraction
from jqexp.simulation.embedding import DEFAULT_MATCH, Binning, Catalogue, Embed, Pool
from jqexp.workflow.cache import Stored, cache_key
from jqexp.workflow.chain import Chain, Chunk
from jqexp.workflow.inputs import SampleInputs
from jqexp.workflow.provenance import source_digest
from jqexp.workflow.workers import Job, Workers


@dataclass(frozen=True)
class Listing:
    """A sample to be catalogued. A pool also has its particles stored, and may have a veto."""

    chain: Chain
    chunks: list[Chunk]
    folder: Path
    is_pool: bool = False
    veto_pt: float | None = None

    @classmethod
    def of(cls, config: Config, name: str, inputs: SampleInputs, cache: Path, step: Embed | None = None) -> "Listing":
        sample = config.samples[name]
        recipe = sample.reader, sample.select, sample.steps, config.seed, name, config.jets, step and [step.veto_pt]
        code = [
            source_digest(__name__, False),
            source_digest("jqexp.reconstruction"),
            source_digest("jqexp.simulation"),
        ]
        chain = Chain(name, sample, {}, config.jets, config.seed)
        return cls(
            chain, inputs.chunks, cache / "pools" / cache_key(code, recipe), bool(step), step.veto_pt if step else None
        )

    def stored(self, chunk: Chunk, what: str) -> Stored:
        return Stored(self.folder / f"{chunk.name}.{what}.joblib")

    def catalogue(self, workers: Workers) -> tuple[Catalogue, int]:
        """The events that pass the veto, and the number that do not."""
        kinds = ("events", "particles") if self.is_pool else ("events",)
        pending = [c for c in self.chunks if not all(self.stored(c, kind).is_whole() for kind in kinds)]
        alone = replace(self, chunks=[])
        workers.run([Job(alone.list_chunk, (c,), len(c), str(c)) for c in pending], f"catalogue of {self.chain.name}")
        loaded = [(number, self.stored(chunk, "events")) for number, chunk in enumerate(self.chunks)]
        parts = [(number, stored.load()) for number, stored in loaded if stored.path.exists()]
        whole = Catalogue.concatenate([replace(part, part=part.part + number) for number, (part, _) in parts])
        return whole, sum(vetoed for _, (_, vetoed) in parts)

    def list_chunk(self, chunk: Chunk) -> None:
        if (read := self.chain.read(chunk)) is None:
            return
        batches = [batch.take(np.flatnonzero(self._quiet(batch))) for batch in self.chain.batches(read[0], True)]
        parts = [
            Catalogue(b.id, b.group, b.weight, np.zeros(len(b), int), np.zeros(len(b), int), b.scalars) for b in batches
        ]
        events = Catalogue.concatenate(parts)
        if self.is_pool:
            particles = Particles.concatenate([batch.detector for batch in batches])
            single = {name: getattr(particles, name).astype(np.float32) for name in ("pt", "eta", "phi", "mass")}
            self.stored(chunk, "particles").save(replace(particles, **single))
        self.stored(chunk, "events").save(
            (replace(events, row=np.arange(len(events.id))), len(read[0]) - len(events.id))
        )

    def _quiet(self, events: Events) -> Mask:
        if self.veto_pt is None:
            return np.ones(len(events), bool)
        jets = self.chain.definition
        subtracted = ConstituentSubtraction(max_eta=jets.max_eta + jets.radius).subtract(events.detector)
        constituents, event = cluster(subtracted, jets.radius, self.veto_pt)
        return ~np.isin(
            np.arange(len(events)), event[np.abs(Momenta.of(constituents).eta) < jets.max_eta + jets.radius]
        )


@dataclass(frozen=True)
class PoolPlan:
    """The pool of one `embed` step, the sample that it follows, and the classes that may share events with it."""

    pool: Listing
    match: dict[str, Binning]
    followed: Listing | None
    rivals: list[Listing]

    @classmethod
    def of(cls, config: Config, name: str, step: Embed, inputs: Mapping[str, SampleInputs], cache: Path) -> "PoolPlan":
        compared = {
            config.split_half(other)[0]
            for study in config.studies.values()
            if name in {config.split_half(need.sample)[0] for need in config.needs_of(study)}
            for other in study.classes
        }
        plain = sorted(other for other in compared if not parts_of(config.samples[other].steps, Embed))
        pooled, own = config.samples[step.into].scalar_names(), config.samples[name].scalar_names()
        wanted = (DEFAULT_MATCH.keys() & pooled) if step.match is None else step.match.keys()
        lenders = [step.follow] if step.follow else [n for n in plain if config.samples[n].scalar_names() & wanted]
        if len(lenders) > 1:
            raise InputError(f"say with 'follow' whose centrality to match: {' or '.join(lenders)}")
        known = own.union(*(config.samples[lender].scalar_names() for lender in lenders))
        for scalar in sorted(wanted - pooled):
            raise InputError(f"the pool '{step.into}' has no scalar '{scalar}'; {suggest(scalar, pooled)}")
        for scalar in sorted(wanted - known if step.match else ()):
            raise InputError(f"neither this sample nor one that it follows has the scalar '{scalar}'")
        match = {
            scalar: binning for scalar, binning in (step.match or DEFAULT_MATCH).items() if scalar in wanted & known
        }
        files = {file.identity for file in inputs[step.into].files}
        sharing = [other for other in plain if files & {file.identity for file in inputs[other].files}]
        return cls(
            Listing.of(config, step.into, inputs[step.into], cache, step),
            match,
            Listing.of(config, lenders[0], inputs[lenders[0]], cache) if lenders else None,
            [Listing.of(config, other, inputs[other], cache) for other in sharing],
        )

    @property
    def stored(self) -> Stored:
        listings = [[each.folder.name, [c.name for c in each.chunks]] for each in (self.pool, self.followed) if each]
        return Stored(self.pool.folder / f"pool-{cache_key(listings, self.match)}.joblib")

    def build(self, workers: Workers) -> tuple[int, int]:
        """Store the pool, and return how many events it has and how many were vetoed."""
        events, vetoed = self.pool.catalogue(workers)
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
        return len(events.id), vetoed
