"""A study's context that holds its jets in memory and computes on the spot."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from jqexp.core.streams import key, mix
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.views import View


@dataclass
class MemoryContext:
    """`stored` maps (sample, view) to jets."""

    stored: dict
    seed: int = 1
    views: dict = field(default_factory=lambda: defaultdict(lambda: View(source="truth")))
    folder: Path | None = None
    definition: JetDefinition = field(default_factory=JetDefinition)

    def jets(self, sample, view, pt):
        jets = self.stored[sample, view]
        return jets.select(jets.within(pt))

    def share(self, value):
        return value

    def map(self, function, calls, title):
        return [function(*call) for call in calls]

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
