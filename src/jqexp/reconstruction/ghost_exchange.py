"""The core of constituent subtraction: particles and ghosts cancel their pT, nearest pair first.

A pair does nothing once either member is used up. So pairs are made in shells of growing distance, and
only between survivors: the order of the pairs that matter is that of a full sort, but most are never made.
"""

import numpy as np

from jqexp.core.arrays import Floats, Ints, kernel

# The first shell holds about one ghost for each particle; each next one is this much larger in area.
_GROWTH = 2.5


@kernel
def exchange(
    pt: Floats, y: Floats, phi: Floats, ghosts: Floats, max_y: float, max_distance: float, alpha: float
) -> None:
    """Lower `pt` and `ghosts` (rows in y by columns in phi) in place, in order of pT^alpha dR^2."""
    rows, columns = ghosts.shape
    dy, dphi = 2 * max_y / rows, 2 * np.pi / columns
    left = ghosts.reshape(-1)
    alive = np.flatnonzero(pt > 0)
    if len(alive) == 0:
        return
    factor = pt**alpha if alpha != 0 else np.ones(len(pt))
    shell = dy * dphi / np.pi * (np.median(factor[alive]) if alpha != 0 else 1.0)
    while len(alive) and left.max() > 0:
        reach = np.minimum(shell / factor[alive], max_distance**2)
        distance, particle, ghost = _pairs(alive, reach, y, phi, ghosts, max_y)
        for pair in _order(distance * factor[particle]):
            i, g = particle[pair], ghost[pair]
            cancelled = min(pt[i], left[g])
            pt[i] -= cancelled
            left[g] -= cancelled
        alive = alive[(pt[alive] > 0) & (reach < max_distance**2)]
        shell *= _GROWTH


@kernel
def _pairs(
    alive: Ints, reach: Floats, y: Floats, phi: Floats, ghosts: Floats, max_y: float
) -> tuple[Floats, Ints, Ints]:
    """dR^2, particle and ghost of each pair of survivors with dR^2 <= the particle's `reach`."""
    rows, columns = ghosts.shape
    dy, dphi = 2 * max_y / rows, 2 * np.pi / columns
    radius = np.sqrt(reach)
    most = np.minimum(2 * radius / dy + 1, rows) * np.minimum(2 * radius / dphi + 1, columns)
    size = int(np.minimum(most, np.count_nonzero(ghosts)).sum()) + 2
    distance, particle, ghost = np.empty(size), np.empty(size, np.int64), np.empty(size, np.int64)
    count = 0
    for k, i in enumerate(alive):
        # Positions in cells, with the ghosts at the integers.
        u = (y[i] + max_y) / dy - 0.5
        v = (phi[i] / (2 * np.pi) - np.floor(phi[i] / (2 * np.pi))) * columns - 0.5
        span = min(radius[k] / dphi, columns / 2)
        first = int(np.ceil(v - span))
        last = min(int(np.floor(v + span)), first + columns - 1)
        top = min(int(np.floor(u + radius[k] / dy)), rows - 1)
        for row in range(max(int(np.ceil(u - radius[k] / dy)), 0), top + 1):
            across = ((row - u) * dy) ** 2
            for step in range(first, last + 1):
                column = step + columns if step < 0 else step - columns if step >= columns else step
                # Always written and seldom kept: a branch here would be mispredicted.
                distance[count] = across + ((step - v) * dphi) ** 2
                particle[count], ghost[count] = i, row * columns + column
                count += (distance[count] <= reach[k]) & (ghosts[row, column] > 0)
    return distance[:count], particle[:count], ghost[:count]


@kernel
def _order(keys: Floats) -> Ints:
    """The stable argsort of keys that are spread about evenly, by buckets and insertion."""
    count = len(keys)
    if count == 0 or keys.max() == 0:
        return np.arange(count)
    bucket = (keys * ((count - 1) / keys.max())).astype(np.int64)
    start = np.zeros(count + 1, np.int64)
    for b in bucket:
        start[b + 1] += 1
    if start.max() > 64:
        return np.argsort(keys, kind="mergesort")
    start = np.cumsum(start)
    order = np.empty(count, np.int64)
    for index, b in enumerate(bucket):
        order[start[b]] = index
        start[b] += 1
    for end in range(1, count):
        index, place = order[end], end
        while place > 0 and keys[order[place - 1]] > keys[index]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = index
    return order
