"""A sample's jets as pieces, each small enough for one worker's memory, and subsets of their events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from jqexp.core.arrays import Ids, Mask
from jqexp.core.compute import Handle
from jqexp.core.jets import Jets
from jqexp.core.streams import half_of, key, uniform

Piece = Handle[Jets]
Pieces = Sequence[Piece]
Choice = Callable[[Ids], Mask]
"""Says which events to keep, from their groups alone. So it does not depend on how events are cut into pieces."""


@dataclass(frozen=True)
class Half:
    """One half of the events. Halves of different `purpose` are unrelated."""

    purpose: str
    side: int

    def __call__(self, groups: Ids) -> Mask:
        return half_of(groups, self.purpose) == self.side


@dataclass(frozen=True)
class Share:
    """A random `fraction` of the events. A smaller share lies within a larger one."""

    fraction: float

    @classmethod
    def at_most(cls, most: int, count: int) -> "Share":
        """The share that keeps about `most` of `count` jets, or all of them."""
        return cls(min(most / max(count, 1), 1.0))

    def __call__(self, groups: Ids) -> Mask:
        return uniform(groups, key("share")) < self.fraction


@dataclass(frozen=True)
class Subset(Piece):
    """The jets of a piece's chosen events."""

    piece: Piece
    choice: Choice

    def load(self) -> Jets:
        jets = self.piece.load()
        return jets.select(self.choice(jets.group))


def subsets(pieces: Pieces, choice: Choice) -> list[Piece]:
    """Pieces of which all is kept stay themselves, so that what was computed from them is found in the cache."""
    if choice == Share(1.0):
        return list(pieces)
    return [Subset(piece, choice) for piece in pieces]
