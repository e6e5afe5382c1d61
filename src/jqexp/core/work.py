"""Work that a run will do, described before it is done."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Work:
    """`count` jobs of one `kind`, each on this many jets.

    Work that has the same `shared` text, and `reads` the same jets, is found in the cache and counts once. `reads`
    holds pairs of a view and a sample.
    """

    kind: str
    jets: float
    count: float = 1
    shared: str = ""
    reads: tuple[tuple[str, str], ...] = ()

    @property
    def is_training(self) -> bool:
        return self.kind.endswith("training")
