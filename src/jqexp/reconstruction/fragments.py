"""Which tracks belong to the soft background and which are fragments of jets, as the events themselves tell it.

A fragment has others of its jet nearby, and a background track has not. Let S be the pT in a small cone around a
track, without the track itself. The background's part of S is independent of the jet's part J, so

    mean of exp(-S / t) around the tracks / the same at places without them = mean of exp(-J / t).

That is 1 for a background track, and near 0 for a fragment of a jet whose core has well over t. So it measures the
background's share s of the tracks of each pT. By Bayes' theorem, one track is then background with the probability

    s x P(S | background) / P(S | any track of its pT),

where the places without the tracks give P(S | background).
"""

from dataclasses import dataclass

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Ints, kernel, ratio, wrap
from jqexp.core.particles import Particles
from jqexp.reconstruction.clustering import cones

# In rapidity and azimuth. The core of a jet stands out best from the background in the first, and the second holds
# nearly all of a wide one.
_CORE = 0.15
_SURROUNDINGS = 0.3
# In GeV. Between these the share falls from 1 to 0, in Pb-Pb as in lighter systems.
_PT_EDGES = np.array([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 10.0])
# Of the pT in a track's surroundings, in standard deviations of its event's background.
_EXCESS_EDGES = np.array([0.0, 0.75, 1.5, 2.25, 3.0, 4.0])
# In GeV. A harder neighbour counts with this much, so that a few of them do not set the spread of S.
_HARDEST_NEIGHBOUR = 3.0
# t is this share of the spread of S. A smaller one would leave the means to the few emptiest cones.
_SCALE_IN_WIDTHS = 0.5
# Subtraction keeps a track's direction, and storing it rounds that by far less than this.
_SAME_DIRECTION = 1e-4


@dataclass(frozen=True)
class BackgroundShare:
    """The background's share of the tracks below, between and above `_PT_EDGES`."""

    shares: Floats

    @classmethod
    def of(cls, events: Particles) -> "BackgroundShare":
        """Measure it in these events. The softest tracks are taken to be all background."""
        around, beside = _around_and_beside(events, _CORE)
        scale = np.array(_SCALE_IN_WIDTHS * beside.std() if len(beside) else 0.0)
        cell = np.digitize(events.pt, _PT_EDGES)
        cells = len(_PT_EDGES) + 1
        found, expected = (np.bincount(cell, np.exp(-ratio(each, scale)), cells) for each in (around, beside))
        # The share can only fall with pT. That steadies the cells with few tracks, and fills those without.
        is_filled = expected > 0
        measured = found[is_filled] / expected[is_filled]
        falling = scipy.optimize.isotonic_regression(measured, weights=expected[is_filled], increasing=False).x
        shares = np.ones(cells)
        shares[is_filled] = ratio(falling, falling[:1])
        return cls(np.minimum.accumulate(shares))

    def __call__(self, pt: Floats) -> Floats:
        return self.shares[np.digitize(pt, _PT_EDGES)]


@dataclass(frozen=True)
class BackgroundProbability:
    """The probability that a track is background, by its pT and by the excess in its surroundings.

    The events end at abs(rapidity) = `edge`.
    """

    table: Floats
    edge: float

    @classmethod
    def of(cls, events: Particles) -> "BackgroundProbability":
        edge = _edge(events)
        around, beside = np.zeros((2, len(_PT_EDGES) + 1, len(_EXCESS_EDGES) + 1))
        for counts, sums in zip((around, beside), _around_and_beside(events, _SURROUNDINGS), strict=True):
            excess = _excess(sums, events, events.row, edge)
            np.add.at(counts, (np.digitize(events.pt, _PT_EDGES), np.digitize(excess, _EXCESS_EDGES)), 1)
        # A place without a track can lie in a hole of the acceptance. The softest tracks show what that changes.
        softest = np.argmax(around.any(axis=1))
        expected = BackgroundShare.of(events).shares[:, None] * beside * (around[softest] + 1) / (beside[softest] + 1)
        # One more background track in each cell makes an empty one background.
        return cls(np.minimum((expected + 1) / (around + 1), 1), edge)

    def __call__(self, events: Particles, event: Ints, y: Floats, phi: Floats) -> Floats:
        """Return it for the track of each `event` that has this direction."""
        itself = cones(events, event, y, phi, _SAME_DIRECTION)
        pt = itself.max(itself.pt)
        around = cones(events, event, y, phi, _SURROUNDINGS)
        excess = _excess(around.sum(_capped(around.pt)) - _capped(pt), events, event, self.edge)
        return self.table[np.digitize(pt, _PT_EDGES), np.digitize(excess, _EXCESS_EDGES)]


def _edge(events: Particles) -> float:
    return float(np.abs(events.rapidity).max(initial=0))


def _capped(pt: Floats) -> Floats:
    return np.minimum(pt, _HARDEST_NEIGHBOUR).astype(np.float64)


def _excess(surroundings: Floats, events: Particles, event: Ints, edge: float) -> Floats:
    """Return how many standard deviations the pT around a track lies above that of random tracks of its event."""
    share_of_area = _SURROUNDINGS**2 / (4 * max(edge, _SURROUNDINGS))
    pt = _capped(events.pt)
    mean = share_of_area * events.sum(pt)[event]
    variance = share_of_area * events.sum(pt**2)[event]
    return ratio(surroundings - mean, np.sqrt(variance))


def _around_and_beside(events: Particles, radius: float) -> tuple[Floats, Floats]:
    """Return for each track the pT of the others in a cone around it, and in one at a place without it.

    That place has the track's azimuth, and so its flow, and lies half of the acceptance away.
    """
    y = events.rapidity.astype(np.float64)
    tracks = events.offsets, _capped(events.pt), y, wrap(events.phi).astype(np.float64)
    return _summed_nearby(*tracks, y, radius), _summed_nearby(*tracks, y - np.sign(y) * _edge(events), radius)


@kernel
def _summed_nearby(offsets: Ints, pt: Floats, y: Floats, phi: Floats, centres: Floats, radius: float) -> Floats:
    summed = np.zeros(len(pt))
    for event in range(len(offsets) - 1):
        order = offsets[event] + np.argsort(phi[offsets[event] : offsets[event + 1]])
        count = len(order)
        # The tracks three times over, so that every cone is one run of them.
        thrice = np.concatenate((order, order, order))
        azimuth = phi[thrice] + 2 * np.pi * (np.arange(3 * count) // max(count, 1) - 1)
        rapidity = y[thrice]
        momentum = pt[thrice]
        first = last = 0
        for place in range(count, 2 * count):
            while azimuth[first] < azimuth[place] - radius:
                first += 1
            while azimuth[last] < azimuth[place] + radius:
                last += 1
            centre = centres[thrice[place]]
            total = 0.0
            for other in range(first, last):
                is_inside = (rapidity[other] - centre) ** 2 + (azimuth[other] - azimuth[place]) ** 2 < radius**2
                total += momentum[other] * (is_inside & (other != place))
            summed[thrice[place]] = total
    return summed
