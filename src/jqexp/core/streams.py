"""Random numbers that depend on what they are for, never on chunk, worker or order."""

import hashlib
import json
from collections.abc import Iterator

import numpy as np

from jqexp.core.arrays import Array, Floats, Ids, Ints

SLICES = 10


def key(*labels: str | int) -> int:
    """A 64-bit number for a sequence of labels."""
    return int.from_bytes(hashlib.blake2b(json.dumps(labels).encode(), digest_size=8).digest(), "little")


def mix(values: Array, salt: int | Ids) -> Ids:
    """Hash each integer together with `salt`, by two rounds of SplitMix64's output function."""
    state = values.astype(np.uint64)
    # In place, since every replica of every jet comes through here.
    for addend in (np.uint64(0x9E3779B97F4A7C15), np.asarray(salt, dtype=np.uint64)):
        state += addend
        state ^= state >> np.uint64(30)
        state *= np.uint64(0xBF58476D1CE4E5B9)
        state ^= state >> np.uint64(27)
        state *= np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state


def uniform(values: Array, salt: int | Ids) -> Floats:
    """A number in [0, 1) for each integer, from the 53 bits of its hash that a float holds."""
    return (mix(values, salt) >> np.uint64(11)) / 2.0**53


def streams(events: Ids, salt: int) -> Iterator[np.random.Generator]:
    """One independent generator for each event."""
    for event in events:
        yield np.random.default_rng([salt, int(event)])


def slice_of(groups: Ids, seed: int) -> Ints:
    """Each event's tenth of its sample. Folds and validation sets are made of whole tenths."""
    return (mix(groups, key(seed, "slice")) % np.uint64(SLICES)).astype(np.int64)


SIDES = (0, 1)
"""What `half_of` gives."""


def half_of(groups: Ids, purpose: str = "half") -> Ints:
    """0 or 1 for each event, unrelated to its place in the file and to the halves for any other purpose."""
    return (mix(groups, key(purpose)) & np.uint64(1)).astype(np.int64)
