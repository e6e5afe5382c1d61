"""A toy of jet quenching. It makes jets softer, narrower and poorer, and models no medium."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from jqexp.core.arrays import wrap
from jqexp.core.particles import Particles

_LOSS = 0.05
_ABSORPTION = 4.0
_LARGEST_ANGLE = 0.4


def toy_quench(events: Particles, strength: float, random: np.random.Generator) -> Particles:
    """Each event with a random path length L, of mean `strength`, in each hemisphere.

    All particles keep exp(-0.05 L) of their pT. One at a distance dR from its hemisphere's hardest particle
    survives with probability exp(-4 L min(dR, 0.4)). The lost energy vanishes. Strength 0 changes nothing.
    """
    length, angle = np.zeros((2, len(events.pt)))
    for start, stop in pairwise(events.offsets):
        if start == stop:
            continue
        index = np.arange(start, stop)
        near = np.abs(wrap(events.phi[index] - events.phi[index[events.pt[index].argmax()]])) < np.pi / 2
        for side in filter(len, (index[near], index[~near])):
            core = side[events.pt[side].argmax()]
            angle[side] = np.hypot(events.eta[side] - events.eta[core], wrap(events.phi[side] - events.phi[core]))
            length[side] = strength * random.gamma(4, 1 / 4)
    survives = random.random(len(angle)) < np.exp(-_ABSORPTION * length * np.minimum(angle, _LARGEST_ANGLE))
    return replace(events, pt=events.pt * np.exp(-_LOSS * length)).select(survives)
