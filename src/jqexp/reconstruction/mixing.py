"""Mixed events: a collision's soft background without its jets, in which every jet is combinatorial.

STAR takes each particle from another event of the same multiplicity, vertex and event plane (arXiv:1702.01108). Here
an event is mixed with itself: its particles' eta, and apart from that their phi, are dealt out anew. That takes jets
apart, and keeps the event's multiplicity, its flow, and the holes in the acceptance along each axis.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from jqexp.core.arrays import Ints
from jqexp.core.events import Events
from jqexp.core.streams import key, streams, uniform

LEAST_OWN_PT = 5.0
"""In GeV. A jet with this much from one scattering is that scattering's, and is not combinatorial."""
# Of the events. Combinatorial jets are a small part of those that are unfolded, so their noise hardly counts.
_SHARE = 0.25


def rows_to_mix(events: Events) -> Ints:
    return np.flatnonzero(uniform(events.id, key("mixed share")) < _SHARE)


def mixed(chosen: Events) -> Events:
    """The `rows_to_mix`, without their hard particles. Their weights stand in for all events."""
    soft = chosen.detector.select(chosen.detector.pt < LEAST_OWN_PT)
    eta = soft.eta.copy()
    phi = soft.phi.copy()
    for random, (start, stop) in zip(streams(chosen.id, key("mixing")), pairwise(soft.offsets), strict=True):
        random.shuffle(eta[start:stop])
        random.shuffle(phi[start:stop])
    return replace(chosen, detector=replace(soft, eta=eta, phi=phi), weight=chosen.weight / _SHARE)
