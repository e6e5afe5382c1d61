"""A jet's winner-take-all axis (arXiv:1401.2158)."""

from dataclasses import replace

import numpy as np

from jqexp.core.arrays import Floats, Ints, Mask, kernel, wrap
from jqexp.core.jets import Jets


def on_winner_take_all_axis(jets: Jets) -> Jets:
    """The same jets with that axis, which is the direction of one constituent. An empty jet keeps its own.

    The constituents are reclustered by the Cambridge/Aachen algorithm. In each merging the pT add up, and the
    harder one keeps its direction.
    """
    if "winner" not in jets.remembered:
        particles = jets.particles
        jets.remembered["winner"] = _winners(particles.offsets, particles.pt, particles.rapidity, wrap(particles.phi))
    is_filled = jets.particles.counts > 0
    winners = jets.remembered["winner"][is_filled]
    axis = {}
    for name in ("eta", "rapidity", "phi"):
        axis[name] = getattr(jets, name).copy()
        axis[name][is_filled] = getattr(jets.particles, name)[winners]
    return replace(jets, eta=axis["eta"], rapidity=axis["rapidity"], phi=axis["phi"])


@kernel
def _winners(offsets: Ints, pt: Floats, y: Floats, phi: Floats) -> Ints:
    """The flat position of each jet's winner."""
    winners = offsets[:-1].copy()
    for jet in range(len(winners)):
        start = offsets[jet]
        stop = offsets[jet + 1]
        if stop > start:
            winners[jet] += _winner(pt[start:stop].copy(), y[start:stop], phi[start:stop])
    return winners


@kernel
def _winner(pt: Floats, y: Floats, phi: Floats) -> int:
    """No direction ever changes, so a particle needs a new neighbour only when its old one has lost."""
    count = len(pt)
    is_left = np.ones(count, np.bool_)
    neighbour = np.empty(count, np.int64)
    gap = np.empty(count)
    for i in range(count):
        neighbour[i], gap[i] = _nearest_left(i, is_left, y, phi)
    for _ in range(count - 1):
        harder = int(np.argmin(gap))
        softer = neighbour[harder]
        if pt[softer] > pt[harder]:
            harder, softer = softer, harder
        pt[harder] += pt[softer]
        is_left[softer] = False
        gap[softer] = np.inf
        for i in range(count):
            if is_left[i] and neighbour[i] == softer:
                neighbour[i], gap[i] = _nearest_left(i, is_left, y, phi)
    return int(np.argmax(is_left))


@kernel
def _nearest_left(i: int, is_left: Mask, y: Floats, phi: Floats) -> tuple[int, float]:
    nearest = i
    least = np.inf
    for j in range(len(y)):
        dphi = abs(phi[i] - phi[j])
        gap = (y[i] - y[j]) ** 2 + min(dphi, 2 * np.pi - dphi) ** 2
        if gap < least and is_left[j] and j != i:
            nearest = j
            least = gap
    return nearest, least
