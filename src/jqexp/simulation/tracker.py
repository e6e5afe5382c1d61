"""Tracking efficiency and momentum resolution."""

from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.events import Events
from jqexp.simulation.base import Step, StepContext
from jqexp.simulation.maps import Map, evaluate


def _draws(events: Events, context: StepContext) -> tuple[Floats, Floats]:
    """A uniform and a normal number for every particle, so that a lower efficiency loses the same ones and more."""
    offsets = events.detector.offsets
    chance, noise = np.empty((2, offsets[-1]))
    for random, (start, stop) in zip(context.streams(events), pairwise(offsets), strict=True):
        random.random(out=chance[start:stop])
        random.standard_normal(out=noise[start:stop])
    return chance, noise


class Tracker(Step):
    """A fast simulation of tracking, which loses particles at random and smears the pT of the others."""

    type: Literal["tracker"] = "tracker"
    efficiency: Map = 1.0
    """The probability that a particle is kept: a number, or a map in pT, eta and centrality."""
    resolution: Map = 0.0
    """The relative Gaussian width sigma(pT) / pT of the smearing: a number or a map."""

    def __call__(self, events: Events, context: StepContext) -> Events:
        particles, (chance, noise) = events.detector, _draws(events, context)
        smeared = particles.pt * (1 + evaluate(self.resolution, particles, events) * noise)
        found = (chance < evaluate(self.efficiency, particles, events)) & (smeared > 0)
        return replace(events, detector=replace(particles, pt=smeared).select(found))


class EqualTracking(Step):
    """Brings pp tracks down to the AA efficiency, by keeping each with probability `aa` / `pp`, at most 1.

    Embedded background has met the AA detector already and is left alone, so the step can follow the
    embedding and use its centrality.
    """

    type: Literal["equal_tracking"] = "equal_tracking"
    aa: Map
    """The tracking efficiency in AA collisions: a number, or a map in pT, eta and centrality."""
    pp: Map = 1.0
    """The tracking efficiency that this sample's tracks have already met: a number or a map."""

    def __call__(self, events: Events, context: StepContext) -> Events:
        particles = events.detector
        own = replace(events, detector=particles.select(~particles.background))
        chance = ratio(evaluate(self.aa, own.detector, own), evaluate(self.pp, own.detector, own))
        keep = particles.background.copy()
        keep[~particles.background] = _draws(own, context)[0] < chance
        return replace(events, detector=particles.select(keep))
