"""The events of a sample that lend their tracks to its mixed events. They are chosen once, whatever the chunks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.events import Events
from jqexp.core.particles import Particles
from jqexp.reconstruction.mixing import Donors, vertex_of
from jqexp.workflow.cache import Stored, cache_key
from jqexp.workflow.chain import Chain, Chunk
from jqexp.workflow.inputs import SampleInputs
from jqexp.workflow.workers import Job, Workers

# They fill sixteen classes. Of crowded events fewer are taken, so that the donors stay at about 200 MB.
_MOST_EVENTS = 4000
_MOST_TRACKS = 4_000_000
# If a sample has this many files, none gives more than its share, so that the donors come from several runs.
_FILES = 8
_ENTRIES_AT_ONCE = 250


@dataclass(frozen=True)
class DonorPlan:
    """The donors come from the start of the files whose `first_chunks` these are, in this order."""

    chain: Chain
    first_chunks: Sequence[Chunk]
    stored: Stored

    @classmethod
    def of(cls, chain: Chain, inputs: SampleInputs, cache: Path) -> "DonorPlan":
        # A file's salt is a hash, so this order spreads over the sample and owes nothing to the files' names.
        firsts = sorted((chunk for chunk in inputs.chunks if chunk.start == 0), key=lambda chunk: chunk.file.salt)
        whole_files = [replace(chunk, stop=chunk.file.entries).name for chunk in firsts]
        key = cache_key(chain.recipe(), whole_files)
        return cls(replace(chain, views={}), firsts, Stored(cache / "pools" / f"{key}.pickle"))

    def build(self, workers: Workers) -> None:
        if not self.stored.is_whole():
            workers.run([Job(self.stored.compute, (self.donors,))], f"tracks to mix of {self.chain.name}")

    def donors(self) -> Donors:
        tracks = [Particles.of(np.zeros(0, int))]
        vertices: list[Floats] = [np.zeros(0)]
        share = 1 / min(len(self.first_chunks), _FILES)
        for first in self.first_chunks:
            before = len(tracks)
            for events in self._events_of(first):
                tracks.append(events.detector)
                vertices.append(vertex_of(events))
                if _fullness(tracks[before:]) >= share:
                    break
            if _fullness(tracks) >= 1:
                break
        return Donors.of(Particles.concatenate(tracks).in_single_precision(), np.concatenate(vertices))

    def _events_of(self, first: Chunk) -> Iterator[Events]:
        """Yield a file's selected and triggered events after their steps."""
        for start in range(0, first.file.entries, _ENTRIES_AT_ONCE):
            read = self.chain.read(replace(first, start=start, stop=min(start + _ENTRIES_AT_ONCE, first.file.entries)))
            if read is None:
                return
            yield from self.chain.batches(read[0].that_fired(), with_steps=True)


def _fullness(parts: Sequence[Particles]) -> float:
    return max(sum(map(len, parts)) / _MOST_EVENTS, sum(len(each.pt) for each in parts) / _MOST_TRACKS)
