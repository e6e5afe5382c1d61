"""Bounded samples of a problem's rows, with their tables, held in one process's memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats, Ids, Ints, Mask
from jqexp.core.jets import Jets
from jqexp.core.pieces import Share
from jqexp.core.streams import half_of
from jqexp.corrections.problem import Rows
from jqexp.corrections.unbinned.inputs import Level, Part


def unfolding_half(groups: Ids) -> Ints:
    """The two halves are unfolded apart, so that the noise of one is independent of the other's."""
    return half_of(groups, "unfolding")


@dataclass(frozen=True)
class Sample:
    """Some rows at one level: their table, and their jets if a classifier reads particles."""

    rows: Rows
    table: Floats
    jets: Jets | None = None

    @classmethod
    def of(cls, level: Level, rows: Rows, numbers: Ints) -> "Sample":
        """These rows of one piece, whose jets at this level have these `numbers`."""
        jets = level.jets.load().take(numbers) if level.jets else None
        return cls(rows, level.table.load()[numbers], jets)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def inputs(self) -> Any:
        """What a classifier reads."""
        return self.table if self.jets is None else self.jets

    def take(self, index: Ints) -> "Sample":
        jets = None if self.jets is None else self.jets.take(index)
        return Sample(self.rows.select(index), self.table[index], jets)

    def select(self, keep: Mask) -> "Sample":
        return self.take(np.flatnonzero(keep))

    @staticmethod
    def concatenate(parts: Sequence["Sample"]) -> "Sample":
        with_jets = [part.jets for part in parts if part.jets is not None]
        return Sample(
            Rows.concatenate([part.rows for part in parts]),
            np.concatenate([part.table for part in parts]),
            Jets.concatenate(with_jets) if with_jets else None,
        )


def at_detector(part: Part, rows: Rows) -> Sample:
    """Those of these rows that have a detector level."""
    seen = rows.select(rows.has_detector)
    return Sample.of(part.detector, seen, seen.detector)


def at_truth(part: Part, rows: Rows) -> Sample:
    """Those of these rows that have a truth level."""
    assert part.truth
    true = rows.select(rows.has_truth)
    return Sample.of(part.truth, true, true.truth)


def gathered(
    parts: Sequence[Part], at_level: Callable[[Part, Rows], Sample], most: int | None = None, side: int | None = None
) -> Sample:
    """About `most` rows at most, of one `side` of `unfolding_half` or of both.

    Their order is that of their ids, so it owes nothing to the pieces, and matched rows have it at both levels.
    """

    def candidates(part: Part) -> Rows:
        rows = part.rows.load()
        return rows if side is None else rows.select(unfolding_half(rows.group) == side)

    count = sum(len(candidates(part)) for part in parts)
    share = Share.at_most(most or count, count)
    samples = []
    for part in parts:
        rows = candidates(part)
        samples.append(at_level(part, rows.select(share(rows.group))))
    whole = Sample.concatenate(samples)
    return whole.take(np.argsort(whole.rows.id))
