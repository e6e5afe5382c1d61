"""What a sample's first events show before any work starts: where its background ends, and its truth's threshold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import awkward as ak
import numpy as np

from jqexp.config.model import Config
from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.core.events import Events
from jqexp.core.particles import Particles
from jqexp.readers.files import FIRST_ENTRIES
from jqexp.reconstruction.acceptance import ENOUGH_PARTICLES, Background
from jqexp.reconstruction.views import View
from jqexp.simulation.base import StepContext
from jqexp.simulation.embedding import Embed, Mix
from jqexp.workflow.chain import Chain, Chunk
from jqexp.workflow.inputs import SampleInputs

# Entries are read in growing steps, the same whatever the chunks: heavy-ion events need a few, pp events hundreds.
_LARGEST_STEP = 256
_MOST_ENTRIES = 2000
_MOST_FILES = 20
# With more than this share of its area dead, a median density is too low by over a tenth of the cells' spread.
_MOST_DEAD = 0.1
# Truth that starts above this, in GeV, lacks much of a jet's particles. It takes that many of them to tell.
_HIGHEST_THRESHOLD = 1.05
_LEAST_TRUTH_PARTICLES = 100
# The detector level starts well below the truth if this share of it lies under that share of the threshold.
_SOFT_SHARE = 0.05
_WELL_BELOW = 2 / 3


@dataclass(frozen=True)
class Probe:
    config: Config
    inputs: Mapping[str, SampleInputs]

    def _ranges(self, name: str) -> Iterator[Chunk]:
        total, step = 0, FIRST_ENTRIES
        for first in islice((chunk for chunk in self.inputs[name].chunks if chunk.start == 0), _MOST_FILES):
            start = 0
            while start < first.file.entries and total < _MOST_ENTRIES:
                chunk = replace(first, start=start, stop=min(start + step, first.file.entries))
                yield chunk
                start = chunk.stop
                total += len(chunk)
                step = min(2 * step, _LARGEST_STEP)

    def _selected(self, name: str) -> Iterator[tuple[Chunk, Events]]:
        chain = Chain(name, self.config.samples[name], {}, self.config.jets, self.config.seed)
        for chunk in self._ranges(name):
            read = chain.read(chunk)
            if read and len(read[0]):
                yield chunk, read[0]

    def _after_steps(self, name: str) -> Iterator[Events]:
        """An embedding takes the first events of its pool, matched or not."""
        sample = self.config.samples[name]
        pools = {
            key: next(self._after_steps(step.into), None)
            for key, step in sample.steps.items()
            if isinstance(step, Embed)
        }
        if None in pools.values():
            return
        for _, events in self._selected(name):
            for key, step in sample.steps.items():
                if pool := pools.get(key):
                    chosen = pool.take(np.arange(len(events)) % len(pool))
                    added = replace(chosen.detector, background=np.ones(len(chosen.detector.pt), bool))
                    scalars = events.scalars | {each: np.nan_to_num(values) for each, values in chosen.scalars.items()}
                    events = replace(events, scalars=scalars, detector=events.detector.overlay(added))
                elif not isinstance(step, Mix):
                    events = step(events, StepContext(self.config.seed, name, key))
            yield sample.select.after_steps(events)

    def multiplicities(self, name: str) -> dict[str, float]:
        """The mean number of particles in the sample's first events at each level, after the steps."""
        first = next(self._after_steps(name), None)
        if first is None:
            return {"truth": 0.0, "detector": 0.0}
        return {"truth": first.truth.counts.mean(), "detector": first.detector.counts.mean()}

    def hardest_tracks(self, name: str) -> Floats:
        """Return the pT of the hardest detector-level particle in each of the first events, after the steps."""
        return np.concatenate(
            [each.detector.max(each.detector.pt) for each in self._after_steps(name)] or [np.zeros(1)]
        )

    def acceptance(self, name: str, view: View, max_eta: float) -> float:
        """How far in abs(eta), up to `max_eta`, this view of a sample has background."""
        selected = (events for _, events in self._selected(name))
        found = [Particles.of(np.zeros(0, int))]
        for events in self._after_steps(name) if view.source == "detector" else selected:
            found.append(Background.of(view.particles(events), max_eta).particles)
            if sum(len(each.pt) for each in found) >= ENOUGH_PARTICLES:
                break
        background = Background(Particles.concatenate(found), max_eta)
        edge = background.edge()
        if (dead := background.dead_share(edge)) > _MOST_DEAD:
            raise InputError(
                f"{dead:.0%} of the area within abs(eta) < {edge:g} has no particles, so the background's density "
                "would come out too low. Subtraction needs the whole azimuth and a symmetric range in eta"
            )
        return edge

    def refuse_cut_truth(self, name: str) -> None:
        """Raise if the truth particles, as read, start far above the detector-level ones."""
        reader = self.config.samples[name].reader
        if reader.collection_fields().keys() != {"truth", "detector"}:
            return
        truth, detector = np.zeros(0), np.zeros(0)
        for chunk, events in self._selected(name):
            as_read = ak.to_numpy(ak.flatten(chunk.file.read(reader, chunk.start, chunk.stop).truth.pt))
            truth = np.concatenate([truth, as_read[as_read > 0]])
            detector = np.concatenate([detector, events.detector.pt])
            if truth.min(initial=np.inf) <= _HIGHEST_THRESHOLD:
                return
            if len(truth) >= ENOUGH_PARTICLES:
                break
        if len(truth) < _LEAST_TRUTH_PARTICLES or len(detector) == 0:
            return
        threshold = truth.min()
        if np.mean(detector < _WELL_BELOW * threshold) > _SOFT_SHARE:
            raise InputError(
                f"the truth particles of '{name}' were cut at {threshold:.2g} GeV, but its detector-level ones start "
                f"at {detector.min():.2g} GeV, so this response would correct to jets without their soft particles. "
                f"Write the truth without that cut, or cut every sample with 'select.particles: pt > {threshold:.2g}'"
            )
