"""A study's context that holds its jets in memory and computes on the spot."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from jqexp.core.compute import Here, InMemory
from jqexp.core.streams import key, mix
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.views import View
from jqexp.studies.class_views import view_of


@dataclass
class MemoryContext(Here):
    """`stored` maps (sample, view) to jets. Each sample comes in `piece_count` pieces."""

    stored: dict
    seed: int = 1
    views: dict = field(default_factory=lambda: defaultdict(lambda: View(source="truth")))
    folder: Path | None = None
    definition: JetDefinition = field(default_factory=JetDefinition)
    piece_count: int = 1
    embedded: tuple = ()

    def is_embedded(self, sample):
        return sample in self.embedded

    def definition_of(self, view):
        return self.definition

    def jets(self, sample, view, pt):
        jets = self.stored[sample, view_of(view, sample)]
        return jets.select(jets.within(pt))

    def pieces(self, sample, *views):
        levels = [self.stored[sample, view] for view in views]
        if self.piece_count == 1:
            return [[InMemory(jets)] for jets in levels]
        numbers = range(self.piece_count)
        return [[InMemory(jets.select(jets.event % self.piece_count == n)) for n in numbers] for jets in levels]

    def keep(self, folder, name, suffix, write):
        path = "_".join(name) + suffix
        if self.folder:
            write(self.folder / path)
        return path


def from_sample(jets, *name, per_event=1):
    """The jets with ids of their own, as if read from a file called `name`."""
    rows = np.arange(len(jets))
    events = mix(rows // per_event, key(*name))
    return replace(jets, id=mix(rows, key(*name, "jet")), event=events, group=events)
