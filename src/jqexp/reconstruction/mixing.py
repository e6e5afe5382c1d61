"""Mixed events: a collision's background without its jets, made of whole tracks from other collisions.

As in STAR's method (arXiv:1702.01108), the tracks come from events of the same class in multiplicity and vertex. A
track keeps its pT, its direction and its species, so the spectrum and every hole in the acceptance stay as they are.
Jets' fragments would add to the fluctuations once they are scattered over the event, and more than double the number
of jets. So a track is used with the probability that one of its pT is background.

STAR also sorts events by their second-order plane. Here each mixed event is modelled on one real event, its
*template*, and takes over its number of background tracks and their flow vectors

    Q_n = sum over the tracks of g(pT) exp(i n phi),    g = min(pT, 3 GeV),    n = 0, 2, 3, 4.

If v_n rises with pT as g does, these hold all that an event tells of its flow. So a mixed event has its template's
planes, the size of its flow and that rise, and no flow where the template has only noise.
"""

from dataclasses import dataclass, replace

import numpy as np

from jqexp.core.arrays import Floats, Ids, Ints, kernel, offsets_of
from jqexp.core.events import Events
from jqexp.core.particles import Particles
from jqexp.core.streams import key, mix, uniform
from jqexp.reconstruction.fragments import BackgroundShare

# The share of the events that are templates. Their weights stand in for all.
_SHARE = 0.5
# In GeV. Measured v_n rise about linearly up to here.
_FLOW_PEAK = 3.0
_HARMONICS = (2, 3, 4)
# A class's own fluctuations recur in all its mixed events. With this many events they add 0.4% to a cone's variance.
_EVENTS_IN_A_CLASS = 250
_MOST_VERTEX_CLASSES = 4
# A flow vector may miss its template's by the noise of this many tracks. A tighter match would refuse most swaps.
_TOLERANCE_IN_TRACKS = 8.0
# Each track is offered a swap this many times. Further rounds change the jets of the mixed events by under 1%.
_ROUNDS = 6
_VERTEX = "vz"


def _flow_terms(tracks: Particles) -> Floats:
    """Return tracks x the real components that each adds to the flow vectors."""
    weight = np.minimum(tracks.pt, _FLOW_PEAK).astype(np.float32)
    phi = tracks.phi.astype(np.float32)
    waves = [wave(n * phi) for n in _HARMONICS for wave in (np.cos, np.sin)]
    return np.column_stack([weight, *(weight * wave for wave in waves)])


def vertex_of(events: Events) -> Floats:
    return np.nan_to_num(events.scalars.get(_VERTEX, np.zeros(len(events))))


def _inner_quantiles(values: Floats | Ints, classes: int) -> Floats:
    return np.quantile(values, np.arange(1, classes) / classes)


@dataclass(frozen=True)
class Donors:
    """The events whose `tracks` are mixed, in the order of their classes.

    Class c has the tracks from `starts[c]` to `stops[c]`. `terms` is what each track adds to the flow vectors.
    """

    tracks: Particles
    terms: Floats
    background_share: BackgroundShare
    multiplicity_edges: Floats
    vertex_edges: Floats
    starts: Ints
    stops: Ints

    @classmethod
    def of(cls, tracks: Particles, vertex: Floats) -> "Donors":
        """Sort these events into classes of about equal size."""
        classes = max(len(tracks) // _EVENTS_IN_A_CLASS, 1)
        vertex_classes = min(int(np.sqrt(classes)), _MOST_VERTEX_CLASSES) if np.ptp(vertex) > 0 else 1
        multiplicity_edges = _inner_quantiles(tracks.counts, classes // vertex_classes)
        vertex_edges = _inner_quantiles(vertex, vertex_classes)
        number = _class_numbers(tracks.counts, vertex, multiplicity_edges, vertex_edges)
        order = np.argsort(number, kind="stable")
        share = BackgroundShare.of(tracks)
        tracks = tracks.take(order)
        tracks = tracks.select(uniform(np.arange(len(tracks.pt)), key("donor tracks")) < share(tracks.pt))
        bounds = tracks.offsets[np.searchsorted(number[order], np.arange(classes + 1))]
        # Ties can leave a class without tracks. Its events then draw from all.
        is_empty = np.diff(bounds) == 0
        starts = np.where(is_empty, 0, bounds[:-1])
        stops = np.where(is_empty, bounds[-1], bounds[1:])
        return cls(tracks, _flow_terms(tracks), share, multiplicity_edges, vertex_edges, starts, stops)

    def mixed(self, templates: Events) -> Events:
        """Return a mixed event for each of the `rows_to_mix`, with its scalars and its group."""
        own = templates.detector
        number = _class_numbers(own.counts, vertex_of(templates), self.multiplicity_edges, self.vertex_edges)
        share = self.background_share(own.pt)
        counts = np.rint(own.sum(share)).astype(np.int64)
        flow = np.column_stack([own.sum(share * term) for term in _flow_terms(own).T])
        seeds = mix(templates.id, key("mixing"))
        drawn = _drawn(offsets_of(counts), flow, self.terms, self.starts[number], self.stops[number], seeds)
        tracks = Particles.of(counts, **self.tracks.gather(drawn, counts).columns())
        return replace(templates, detector=tracks, weight=templates.weight / _SHARE)


def _class_numbers(counts: Ints, vertex: Floats, multiplicity_edges: Floats, vertex_edges: Floats) -> Ints:
    return np.digitize(counts, multiplicity_edges) * (len(vertex_edges) + 1) + np.digitize(vertex, vertex_edges)


def rows_to_mix(events: Events) -> Ints:
    return np.flatnonzero(uniform(events.id, key("mixed share")) < _SHARE)


@kernel
def _drawn(offsets: Ints, flow: Floats, terms: Floats, starts: Ints, stops: Ints, seeds: Ids) -> Ints:
    """Return the donor tracks of each mixed event, whose flow vectors are to be its row of `flow`.

    Tracks are drawn at random, and then swapped for others by Metropolis' rule with the weight
    exp(-|Q - Q_template|^2 / (2 tolerance)). That samples random tracks on the condition that Q is the template's.
    """
    drawn = np.empty(offsets[-1], np.int64)
    for event in range(len(seeds)):
        count = offsets[event + 1] - offsets[event]
        if count == 0:
            continue
        np.random.seed(seeds[event] >> np.uint64(32))  # noqa: NPY002
        chances = np.random.random((1 + _ROUNDS, count)) * (stops[event] - starts[event])  # noqa: NPY002
        offers = starts[event] + chances.astype(np.int64)
        # What is left of a chance after its whole part is another uniform number.
        limits = -np.log((np.floor(chances) + 1 - chances).astype(np.float32))
        chosen = offers[0]
        held = terms[chosen]
        miss = held.sum(axis=0) - flow[event]
        tolerance = _TOLERANCE_IN_TRACKS * np.mean(held[:, 0] ** 2)
        for turn in range(1, 1 + _ROUNDS):
            offered = terms[offers[turn]]
            for track in range(count):
                cost = 0.0
                for k in range(len(miss)):
                    step = offered[track, k] - held[track, k]
                    cost += step * (2 * miss[k] + step)
                if cost < 2 * tolerance * limits[turn, track]:
                    chosen[track] = offers[turn, track]
                    for k in range(len(miss)):
                        miss[k] += offered[track, k] - held[track, k]
                        held[track, k] = offered[track, k]
        drawn[offsets[event] : offsets[event + 1]] = chosen
    return drawn
