"""The jet store's parts, joined into pieces that a worker can load by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.compute import Handle
from jqexp.core.events import PASSED_TRIGGER
from jqexp.core.jets import Jets
from jqexp.core.pieces import Piece
from jqexp.core.streams import half_of
from jqexp.observables.jet_formulas import JetCut
from jqexp.reconstruction.area import LearnedCorrection
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.workflow.cache import Stored
from jqexp.workflow.store import EventWeights, read_part, read_tags

PIECE_BYTES = 10_000_000
"""Of a piece's files, in all its views together. In memory, with its observables' work, that is about 100 MB."""


@dataclass(frozen=True)
class LearnedPt:
    """A view's learned correction with its trained `models`. It decides which jets are above `min_pt`."""

    correction: LearnedCorrection
    models: Handle[Any]
    is_cone: bool
    min_pt: float

    def __call__(self, jets: Jets) -> Jets:
        pt = self.correction.corrected_pt(self.models.load(), jets)
        jets = replace(jets, pt=pt, anchor_pt=jets.anchor_pt if self.is_cone else pt)
        return jets.select(jets.within((self.min_pt, np.inf)))


@dataclass(frozen=True)
class StoredPiece(Piece):
    """Some `parts`, each with the scale of its pT-hat bin, and all that is applied on reading.

    If it `needs_trigger`, the jets of events that failed the sample's trigger are left out.
    """

    parts: list[tuple[Path, float]]
    half: int | None = None
    needs_trigger: bool = False
    learned: LearnedPt | None = None
    min_constituent_pt: float = 0.0
    cut: JetCut | None = None

    def load(self) -> Jets:
        return self.within(None)

    def within(self, pt: tuple[float, float] | None) -> Jets:
        jets = Jets.concatenate(self._read(None if self.learned else pt))
        if self.learned:
            jets = self.learned(jets)
            jets = jets.select(jets.within(pt))
        if self.min_constituent_pt:
            jets = jets.above(self.min_constituent_pt)
        return jets.select(self.cut(jets)) if self.cut else jets

    def _read(self, pt: tuple[float, float] | None) -> Iterator[Jets]:
        for path, scale in self.parts:
            jets = read_part(path, pt)
            jets = replace(jets, weight=jets.weight * scale)
            if self.needs_trigger:
                jets = jets.select(jets.scalars[PASSED_TRIGGER])
            yield jets if self.half is None else jets.select(half_of(jets.group) == self.half)


def runs_of(sizes: Sequence[int]) -> list[slice]:
    """Consecutive parts of these sizes in bytes, as runs of about equal size below `PIECE_BYTES`."""
    ends = np.cumsum(sizes)
    count = int(ends[-1] // PIECE_BYTES) + 1
    starts = np.unique(np.searchsorted(ends, np.arange(count) * ends[-1] / count, side="right")).tolist()
    return list(map(slice, starts, [*starts[1:], len(sizes)]))


def event_weight(parts: list[tuple[Stored, float]], half: int | None, bootstrap: Bootstrap) -> Floats:
    """The summed weight of these parts' events, then its replicas."""
    return _summed([(stored.load(), scale) for stored, scale in parts], half, bootstrap)


def tag_weight(piece: list[tuple[Path, float]], half: int | None, bootstrap: Bootstrap) -> Floats:
    """The same of the events that have the tag of these parts' view."""
    return _summed([(read_tags(path), scale) for path, scale in piece], half, bootstrap)


def _summed(loaded: list[tuple[EventWeights, float]], half: int | None, bootstrap: Bootstrap) -> Floats:
    groups = np.concatenate([events.group for events, _ in loaded])
    weights = np.concatenate([events.weight * scale for events, scale in loaded])
    if half is not None:
        weights = weights * (half_of(groups) == half)
    return np.array([drawn.sum() for drawn in bootstrap.weights(weights, groups)])
