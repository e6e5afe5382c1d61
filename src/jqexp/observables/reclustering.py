"""The full merging history of one jet's constituents, in the E-scheme and without a beam distance."""

import numpy as np

from jqexp.core.arrays import Floats, Ints, kernel

PX, PY, PZ, ENERGY, PT, Y, PHI = range(7)


@kernel
def distance2(y1: float, phi1: float, y2: float, phi2: float) -> float:
    """dR^2, for azimuths in [-pi, pi]."""
    dphi = abs(phi1 - phi2)
    return (y1 - y2) ** 2 + min(dphi, 2 * np.pi - dphi) ** 2


@kernel
def merge_history(momenta: Floats, kt: bool) -> tuple[Floats, Ints]:
    """Cluster n rows of (px, py, pz, E) into one, by the kT or else the Cambridge/Aachen algorithm.

    Returns 2n - 1 nodes (px, py, pz, E, pT, y, phi), the particles first, and the children of nodes n onwards.
    """
    count = len(momenta)
    nodes, children = np.empty((2 * count - 1, 7)), np.empty((count - 1, 2), np.int64)
    nodes[:count, :4] = momenta
    for i in range(count):
        _complete(nodes[i])
    # The nearest pair in either metric is a pair of geometrical neighbours (arXiv:hep-ph/0512210).
    node, y, phi = np.arange(count), nodes[:count, Y].copy(), nodes[:count, PHI].copy()
    scale = nodes[:count, PT] ** 2 if kt else np.ones(count)
    neighbour, gap = np.empty(count, np.int64), np.empty(count)
    for i in range(count):
        neighbour[i], gap[i] = _nearest(i, count, y, phi)
    for last in range(count - 1, 0, -1):
        first, least = 0, np.inf
        for i in range(last + 1):
            if gap[i] * scale[i] < least:
                first, least = i, gap[i] * scale[i]
        a, b = min(first, neighbour[first]), max(first, neighbour[first])
        new = 2 * count - 1 - last
        children[new - count, 0], children[new - count, 1] = node[a], node[b]
        for component in range(4):
            nodes[new, component] = nodes[node[a], component] + nodes[node[b], component]
        _complete(nodes[new])
        # The merged node takes place a, and the last one moves into place b.
        node[a], y[a], phi[a] = new, nodes[new, Y], nodes[new, PHI]
        scale[a] = nodes[new, PT] ** 2 if kt else 1.0
        node[b], y[b], phi[b], scale[b] = node[last], y[last], phi[last], scale[last]
        neighbour[b], gap[b] = neighbour[last], gap[last]
        for i in range(last):
            to_new = distance2(y[i], phi[i], y[a], phi[a])
            if i == a or neighbour[i] == a or neighbour[i] == b:
                neighbour[i], gap[i] = _nearest(i, last, y, phi)
            elif to_new < gap[i]:
                neighbour[i], gap[i] = a, to_new
            elif neighbour[i] == last:
                neighbour[i] = b
    return nodes, children


@kernel
def _nearest(i: int, count: int, y: Floats, phi: Floats) -> tuple[int, float]:
    nearest, least = i, np.inf
    for j in range(count):
        gap = distance2(y[i], phi[i], y[j], phi[j])
        if gap < least and j != i:
            nearest, least = j, gap
    return nearest, least


@kernel
def _complete(node: Floats) -> None:
    node[PT] = np.sqrt(node[PX] ** 2 + node[PY] ** 2)
    node[Y] = 0.5 * np.log((node[ENERGY] + node[PZ]) / (node[ENERGY] - node[PZ]))
    node[PHI] = np.arctan2(node[PY], node[PX])
