"""Finding the same events in two files, such as a merged file and its parts."""

from collections.abc import Iterable

import numpy as np

from jqexp.core.arrays import Ids
from jqexp.core.errors import InputError
from jqexp.core.particles import Particles
from jqexp.core.streams import mix

# Large and odd, so that multiplying by it loses no bit: 2^64 over the golden ratio.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF_WORD = np.uint64(32)
# Merging a file twice repeats each event, but none of them this often.
_COMMON_SHARE = 0.1


def fingerprints(events: Particles) -> Ids:
    """A hash of the pT, eta and phi of each event's particles, in single precision and in any order. 0 for none."""
    with np.errstate(over="ignore"):
        pt, eta, phi = (each.astype(np.float32).view(np.uint32) for each in (events.pt, events.eta, events.phi))
    hashes = mix((pt.astype(np.uint64) << _HALF_WORD) | eta, phi.astype(np.uint64) * _MULTIPLIER)
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])
    return np.diff(running[events.offsets])


def refuse_repeats(parts: Iterable[tuple[str, Ids]]) -> None:
    """Raise if two files share events. `parts` are a file's path, and the fingerprints of some of its events.

    An empty event, or one that fills much of its own file, as in a toy, says nothing about where it came from.
    """
    by_file: dict[str, list[Ids]] = {}
    for path, prints in parts:
        by_file.setdefault(path, []).append(prints)
    if len(by_file) < 2:
        return
    distinct = {}
    for path, pieces in by_file.items():
        values, counts = np.unique(np.concatenate(pieces), return_counts=True)
        is_rare = counts <= max(1, _COMMON_SHARE * counts.sum())
        distinct[path] = values[is_rare & (values != 0)]
    every = np.sort(np.concatenate(list(distinct.values())))
    repeated = every[1:][every[1:] == every[:-1]]
    if len(repeated):
        first, second, *_ = (path for path, values in distinct.items() if repeated[0] in values)
        shared = len(np.intersect1d(distinct[first], distinct[second]))
        raise InputError(
            f"{first} and {second} hold the same events, at least {shared:,} of them, which would count twice. "
            "Is one merged from the other, or were both generated with one seed? List only one of them"
        )
