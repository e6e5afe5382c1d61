"""A toy of a heavy-ion run: PYTHIA 8 jets, rescaled to a falling spectrum, in minimum-bias events of charged particles.

It has more hard jets and fewer soft particles than real collisions, so that a small run holds enough jets.
"""

from dataclasses import dataclass, replace

import numpy as np

from jqexp.core.arrays import Floats, wrap
from jqexp.core.jets import Momenta
from jqexp.core.particles import Particles

PTHAT_EDGES = (10.0, 20.0, 35.0, 55.0, 80.0, 120.0, 400.0)
CROSS_SECTION = 0.06
"""Of the scatterings within `PTHAT_EDGES`, in mb."""
T_AA = 25.0
"""In 1/mb, as in the most central tenth of Pb-Pb collisions."""
PBPB_EFFICIENCY = 0.80
PP_EFFICIENCY = 0.84
TRIGGER_PT = 10.0
"""The trigger fires on a track above this, in GeV."""
LEAST_PHOTON_PT = 45.0
"""In GeV: three resolutions below tags that start at 60 GeV."""
# The acceptance of ALICE's tracker.
_MAX_ETA = 0.9
_MIN_PT = 0.15
# The share of the scatterings above a pT-hat of p falls as (p + offset)^-power.
_OFFSET = 25.0
_POWER = 6
# They give random cones of R = 0.4 a width of 7 GeV.
_SOFT_PARTICLES = 600
_SOFT_MEAN_PT = 1.0
# In GeV, as in data.
_FLOW_PEAK = 3.0


def _share_above(pthat: float) -> float:
    return (pthat + _OFFSET) ** -_POWER


def cross_section(low: float, high: float) -> float:
    """Of this range in pT-hat, in mb."""
    whole = _share_above(PTHAT_EDGES[0]) - _share_above(PTHAT_EDGES[-1])
    return CROSS_SECTION * (_share_above(low) - _share_above(high)) / whole


def drawn_pthat(count: int, low: float, high: float, random: np.random.Generator) -> Floats:
    return random.uniform(_share_above(high), _share_above(low), count) ** (-1 / _POWER) - _OFFSET


@dataclass(frozen=True)
class Photons:
    """One for each event. A pT of 0 is none."""

    pt: Floats
    eta: Floats
    phi: Floats

    def measured(self, random: np.random.Generator) -> "Photons":
        """By a calorimeter that finds 90% of them, with a resolution of 8%."""
        is_found = random.random(len(self.pt)) < 0.9
        return replace(self, pt=self.pt * random.normal(1, 0.08, len(self.pt)) * is_found)

    def branches(self, name: str) -> dict[str, Floats]:
        return {f"{name}_pt": self.pt, f"{name}_eta": self.eta, f"{name}_phi": self.phi}


@dataclass(frozen=True)
class Dijets:
    """Makes scatterings from jet `shapes` of 1 GeV at eta = phi = 0. A jet keeps exp(-loss) of its pT on average."""

    shapes: Particles
    loss: float = 0.0

    @classmethod
    def from_jets(cls, jets: Particles, loss: float = 0.0) -> "Dijets":
        axes = Momenta.of(jets)
        row = jets.row
        centred = Particles.of(
            jets.counts, pt=jets.pt / axes.pt[row], eta=jets.eta - axes.eta[row], phi=wrap(jets.phi - axes.phi[row])
        )
        # Those near the edge of the generated range are cut off.
        return cls(centred.take(np.flatnonzero(np.abs(axes.eta) < 1.8)), loss)

    def __call__(self, pthat: Floats, random: np.random.Generator) -> Particles:
        """A row for each scattering: two jets, about back to back."""
        azimuth = random.uniform(-np.pi, np.pi, len(pthat))
        recoil = azimuth + random.normal(np.pi, 0.1, len(pthat))
        return self._jets(pthat, azimuth, random).overlay(self._jets(pthat, recoil, random))

    def against_photons(self, count: int, random: np.random.Generator) -> tuple["Photons", Particles]:
        """Scatterings that each make a photon and one jet. The photon keeps all its energy."""
        pthat = drawn_pthat(count, LEAST_PHOTON_PT, PTHAT_EDGES[-1], random)
        photons = Photons(pthat, random.uniform(-_MAX_ETA, _MAX_ETA, count), random.uniform(-np.pi, np.pi, count))
        return photons, self._jets(pthat, photons.phi + random.normal(np.pi, 0.1, count), random)

    def _jets(self, pthat: Floats, azimuth: Floats, random: np.random.Generator) -> Particles:
        count = len(pthat)
        jets = self.shapes.take(random.integers(len(self.shapes), size=count))
        pt = pthat * random.lognormal(0, 0.15, count) * np.exp(-self.loss * random.exponential(size=count))
        eta = random.uniform(-1.3, 1.3, count)
        # Turned about its axis, so that a shape that is used again is another jet.
        offsets = (jets.eta + 1j * jets.phi) * np.exp(2j * np.pi * random.random(count))[jets.row]
        placed = replace(
            jets,
            pt=jets.pt * pt[jets.row],
            eta=eta[jets.row] + offsets.real,
            phi=wrap(azimuth[jets.row] + offsets.imag),
        )
        return placed.select((placed.pt > _MIN_PT) & (np.abs(placed.eta) < _MAX_ETA))


def tracked(truth: Particles, efficiency: float, random: np.random.Generator) -> Particles:
    """With a pT resolution of 2%."""
    smeared = replace(truth, pt=truth.pt * random.normal(1, 0.02, len(truth.pt)))
    return smeared.select((random.random(len(truth.pt)) < efficiency) & (smeared.pt > _MIN_PT))


def minimum_bias(
    dijets: Dijets, centrality: Floats, random: np.random.Generator, rate: float = 1.0, flow: float = 0.0
) -> tuple[Particles, Particles]:
    """Return the tracks of each event, and the true particles of each of their scatterings.

    `rate` is a factor on the number of scatterings. The soft particles' v2 rises with their pT, to `flow` at 3 GeV.
    """
    scatterings = random.poisson(rate * T_AA * CROSS_SECTION, len(centrality))
    truth = dijets(drawn_pthat(scatterings.sum(), PTHAT_EDGES[0], PTHAT_EDGES[-1], random), random)
    by_event = replace(truth, offsets=truth.offsets[np.append(0, scatterings.cumsum())])
    # The multiplicity falls by 4% with each percent of centrality.
    counts = random.poisson(_SOFT_PARTICLES * np.exp(0.04 * (5 - centrality)))
    total = counts.sum()
    soft = Particles.of(
        counts,
        pt=_MIN_PT + random.gamma(2, _SOFT_MEAN_PT / 2, total),
        eta=random.uniform(-_MAX_ETA, _MAX_ETA, total),
        phi=random.uniform(-np.pi, np.pi, total),
    )
    if flow:
        plane = random.uniform(0, np.pi, len(counts))[soft.row]
        v2 = flow * np.minimum(soft.pt / _FLOW_PEAK, 1)
        soft = replace(soft, phi=wrap(soft.phi - v2 * np.sin(2 * (soft.phi - plane))))
    return tracked(by_event, PBPB_EFFICIENCY, random).overlay(soft), truth
