"""Where the events have background, measured from their particles.

A subtractor takes the median density over its whole area. Cells beyond the detector's acceptance are empty, and pull
that median down at any density.
"""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ints, Mask, ratio, wrap
from jqexp.core.particles import Particles

ENOUGH_PARTICLES = 20_000
"""They fix a sharp edge to a thousandth, and give each cell of the search for dead areas over 100."""

# An event has background if its particles go round most of the azimuth, or cover more area than three jets do.
_SECTORS = 12
_FILLED_SECTORS = 9
_CELL = 0.25
_FILLED_CELLS = 40
# Within this azimuth of the hardest particle, or of its opposite, particles are taken for a jet's.
_JET_BAND = 0.5
# In GeV. A particle counts with its pT up to this, so that no single one moves the edge.
_SOFT_PT = 2.0
# An edge is a step: within this much eta, the count halves by this many standard deviations. The slow fall of a
# collision's own particles with eta is none.
_STRIP = 0.3
_SIGNIFICANCE = 4.5
# A cell is dead under a tenth of a live one's count. With 20 in a live one, chance does that to one in 10^6.
_ROWS = 10
_DEAD_SHARE = 0.1
_LEAST_LIVE_COUNT = 20
# The count of a live cell. Jets that always point one way inflate fewer than a fifth of the cells.
_LIVE_QUANTILE = 0.8


@dataclass(frozen=True)
class Background:
    """The particles within abs(eta) < `max_eta` of the events that have background."""

    particles: Particles
    max_eta: float

    @classmethod
    def of(cls, events: Particles, max_eta: float) -> "Background":
        inside = events.select(np.abs(events.eta) < max_eta)
        turn = np.mod(inside.phi, 2 * np.pi)
        sector = _sectors(inside.phi)
        cell = ((inside.eta + max_eta) // _CELL * np.ceil(2 * np.pi / _CELL) + turn // _CELL).astype(np.int64)
        is_filled = (_distinct(inside, sector) >= _FILLED_SECTORS) | (_distinct(inside, cell) >= _FILLED_CELLS)
        return cls(inside.take(np.flatnonzero(is_filled)), max_eta)

    def edge(self) -> float:
        """The abs(eta) at which the background ends, in steps of 0.01, or `max_eta` if it reaches that far."""
        particles = self.particles.select(_is_off_axis(self.particles))
        weight = np.minimum(particles.pt, _SOFT_PT)
        sides = (particles.eta >= 0, particles.eta < 0)
        half_point = max(_half_density_point(np.abs(particles.eta[side]), weight[side]) for side in sides)
        # A density that has slowly fallen to half can still end in a step, at its last particle.
        for edge in (half_point, np.abs(particles.eta).max(initial=0)):
            if _is_step(np.abs(particles.eta), edge, min(_STRIP, edge, self.max_eta - edge)):
                # Upwards, since the last particle lies just inside a sharp edge.
                return min(float(np.ceil(100 * edge - 0.1) / 100), self.max_eta)
        return self.max_eta

    def dead_share(self, edge: float) -> float:
        """The share of the area within abs(eta) < `edge` that has next to no particles; 0 if there are too few."""
        particles = self.particles.select(np.abs(self.particles.eta) < edge)
        row = ((particles.eta + edge) / (2 * edge) * _ROWS).astype(np.int64)
        counts = np.bincount(row * _SECTORS + _sectors(particles.phi), minlength=_ROWS * _SECTORS)
        live = np.quantile(counts, _LIVE_QUANTILE)
        return float(np.mean(counts < _DEAD_SHARE * live)) if live >= _LEAST_LIVE_COUNT else 0.0


def _is_step(abs_eta: Floats, edge: float, strip: float) -> bool:
    inner = np.count_nonzero((abs_eta > edge - strip) & (abs_eta <= edge))
    outer = np.count_nonzero((abs_eta > edge) & (abs_eta <= edge + strip))
    return bool(inner - outer > max(inner / 2, _SIGNIFICANCE * np.sqrt(inner + outer)))


def _sectors(phi: Floats) -> Ints:
    return np.floor(phi / (2 * np.pi) * _SECTORS).astype(np.int64) % _SECTORS


def _distinct(events: Particles, numbers: Ints) -> Ints:
    """How many different numbers each event's particles have."""
    is_taken = np.zeros((len(events), numbers.max(initial=0) + 1), bool)
    is_taken[events.row, numbers] = True
    return is_taken.sum(axis=1)


def _is_off_axis(events: Particles) -> Mask:
    """Leaving out whole bands in azimuth removes the leading jets, and leaves the background's shape in eta."""
    is_hardest = events.pt == events.max(events.pt)[events.row]
    axis = np.zeros(len(events))
    axis[events.row[is_hardest]] = events.phi[is_hardest]
    distance = np.abs(wrap(events.phi - axis[events.row]))
    return (distance > _JET_BAND) & (distance < np.pi - _JET_BAND)


def _half_density_point(eta: Floats, weight: Floats) -> float:
    """Where the density falls below half of the central one, d: the e that maximises W(eta < e) - d e / 2.

    W is the summed weight, and d the mean density of its inner half.
    """
    if len(eta) == 0:
        return 0.0
    order = np.argsort(eta)
    eta = eta[order]
    below = np.cumsum(weight[order])
    middle = np.searchsorted(below, below[-1] / 2)
    central_density = ratio(below[middle], eta[middle])
    return float(eta[np.argmax(below - central_density * eta / 2)])
