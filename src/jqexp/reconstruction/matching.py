"""Geometrical matching of the jets of two views."""

import numpy as np

from jqexp.core.arrays import Ints, offsets_of, wrap
from jqexp.core.jets import Jets


def match(first: Jets, second: Jets, max_distance: float) -> tuple[Ints, Ints]:
    """The outer join of two views: two arrays of jet indices, with -1 for a missing partner.

    Two jets of one event are matched if each is the other's only neighbour within `max_distance`.
    """
    order = np.argsort(second.event, kind="stable")
    start, stop = (np.searchsorted(second.event[order], first.event, side) for side in ("left", "right"))
    i = np.repeat(np.arange(len(first)), stop - start)
    j = order[np.arange(len(i)) - offsets_of(stop - start)[i] + start[i]]
    near = np.hypot(first.rapidity[i] - second.rapidity[j], wrap(first.phi[i] - second.phi[j])) < max_distance
    i, j = i[near], j[near]
    unique = (np.bincount(i)[i] == 1) & (np.bincount(j)[j] == 1)
    i, j = i[unique], j[unique]
    only_first, only_second = np.setdiff1d(np.arange(len(first)), i), np.setdiff1d(np.arange(len(second)), j)
    return (
        np.concatenate([i, only_first, np.full(len(only_second), -1)]),
        np.concatenate([j, np.full(len(only_first), -1), only_second]),
    )
