"""The core of constituent subtraction: particles and ghosts cancel their pT, nearest pair first.

A pair does nothing once either member is used up. So pairs are made in shells of growing distance, and
only between survivors: the order of the pairs that matter is that of a full sort, but most are never made.
"""

import numpy as np

from jqexp.core.arrays import Array, Floats, kernel

# The first shell's radius in cells: just under a half, so that a particle has one ghost to look at.
_FIRST_RADIUS = 0.499
# Each next shell is this much larger in area. Any value gives the same result, and this one gives it soonest.
_GROWTH = 3.0
# With this many buckets for each key, few keys share one.
_BUCKETS = 4
# Keys that crowd one bucket beyond this are left to a general sort.
_FULLEST_BUCKET = 64


@kernel
def exchange(
    pt: Floats, y: Floats, phi: Floats, ghosts: Floats, max_y: float, max_distance: float, alpha: float
) -> None:
    """Lower `pt` and `ghosts` (rows in y by columns in phi) in place, in order of pT^alpha dR^2."""
    rows, columns = ghosts.shape
    dy = 2 * max_y / rows
    dphi = 2 * np.pi / columns
    left = ghosts.reshape(-1)
    # Indices are unsigned, which spares the compiled loops a test for negative ones.
    alive = np.flatnonzero(pt > 0).astype(np.uint32)
    if len(alive) == 0:
        return
    # Positions in cells, with the ghosts at the integers.
    turns = phi / (2 * np.pi)
    u = (y + max_y) / dy - 0.5
    v = (turns - np.floor(turns)) * columns - 0.5
    factor = pt**alpha if alpha != 0 else np.ones(len(pt))
    shell = (_FIRST_RADIUS * min(dy, dphi)) ** 2 * (np.median(factor[alive]) if alpha != 0 else 1.0)
    while len(alive) and left.max() > 0:
        reach = np.minimum(shell / factor[alive], max_distance**2)
        distance, particle, ghost = _pairs(alive, reach, u, v, ghosts, dy, dphi)
        if alpha != 0:
            distance = distance * factor[particle]
        for pair in _order(distance):
            cancelled = min(pt[particle[pair]], left[ghost[pair]])
            pt[particle[pair]] -= cancelled
            left[ghost[pair]] -= cancelled
        survivors = 0
        for k in range(len(alive)):
            alive[survivors] = alive[k]
            survivors += (pt[alive[k]] > 0) & (reach[k] < max_distance**2)
        alive = alive[:survivors]
        shell *= _GROWTH


@kernel
def _pairs(
    alive: Array, reach: Floats, u: Floats, v: Floats, ghosts: Floats, dy: float, dphi: float
) -> tuple[Floats, Array, Array]:
    """dR^2, particle and ghost of each pair of survivors with dR^2 <= the particle's `reach`.

    A particle looks at a window of cells whose size depends on its reach alone, so the loops' ends are predictable.
    """
    rows, columns = ghosts.shape
    left = ghosts.reshape(-1)
    diameter = 2 * np.sqrt(reach)
    heights = np.minimum((diameter * (1 / dy)).astype(np.int64) + 1, rows)
    widths = np.minimum((diameter * (1 / dphi)).astype(np.int64) + 1, columns)
    size = np.minimum(heights * widths, np.count_nonzero(ghosts)).sum() + 1
    distance = np.empty(size)
    particle = np.empty(size, np.uint32)
    ghost = np.empty(size, np.uint32)
    count = np.uint64(0)
    for k in range(len(alive)):
        i = alive[k]
        own_u, own_v, own_reach, height, width = u[i], v[i], reach[k], heights[k], widths[k]
        bottom = min(max(int(np.ceil(own_u - height / 2)), 0), rows - height)
        first = int(np.ceil(own_v - width / 2))
        for row in range(bottom, bottom + height):
            across = ((row - own_u) * dy) ** 2
            for step in range(first, first + width):
                column = step + columns * (int(step < 0) - int(step >= columns))
                cell = np.uint32(row * columns + column)
                gap = across + ((step - own_v) * dphi) ** 2
                # Always written and seldom kept: a branch here would be mispredicted.
                distance[count] = gap
                particle[count] = i
                ghost[count] = cell
                count += np.uint64((gap <= own_reach) & (left[cell] > 0))
    return distance[:count], particle[:count], ghost[:count]


@kernel
def _order(keys: Floats) -> Array:
    """The stable argsort of keys that are spread about evenly, by buckets and insertion."""
    count = len(keys)
    largest = keys.max() if count else 0.0
    if largest == 0:
        return np.arange(count).astype(np.uint32)
    buckets = _BUCKETS * count
    bucket = (keys * ((buckets - 1) / largest)).astype(np.uint32)
    start = np.zeros(buckets + 1, np.uint32)
    for b in bucket:
        start[b + np.uint32(1)] += 1
    fullest = 0
    total = np.uint32(0)
    for b in range(buckets + 1):
        fullest = max(fullest, start[b])
        total += start[b]
        start[b] = total
    if fullest > _FULLEST_BUCKET:
        return np.argsort(keys, kind="mergesort").astype(np.uint32)
    order = np.empty(count, np.uint32)
    ordered = np.empty(count)
    for index in range(count):
        place = start[bucket[index]]
        order[place] = index
        ordered[place] = keys[index]
        start[bucket[index]] = place + 1
    for end in range(1, count):
        if ordered[end - 1] > ordered[end]:
            moved, key, place = order[end], ordered[end], end
            while place > 0 and ordered[place - 1] > key:
                order[place] = order[place - 1]
                ordered[place] = ordered[place - 1]
                place -= 1
            order[place] = moved
            ordered[place] = key
    return order
