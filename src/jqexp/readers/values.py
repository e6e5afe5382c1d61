"""Numbers that cannot be what their branch says: other units, and markers of missing values."""

from dataclasses import dataclass

import awkward as ak
import numpy as np

from jqexp.core.arrays import Array, Mask
from jqexp.core.particles import Particles

MARKERS = (-999.0, -9999.0)
"""What analysts write for a value that is missing."""
MAX_ETA = 30.0
"""No particle with any pT comes near it: 1 keV beside 7 TeV is an eta of 23."""

# Every convention in radians fits, also a turn that is added without wrapping. -9 as a marker does not.
_PHI_RANGE = (-2 * np.pi - 1, 4 * np.pi)
_FULL_TURN_IN_DEGREES = 360
# Only nuclei along the beam are heavier than this, in GeV, or have a larger charge.
_MAX_MASS = 500.0
_MAX_CHARGE = 98
# Rounding in single precision gives a massless particle a mass of up to a thousandth of its momentum, of either sign.
_ROUNDING_MASS = 0.5
_ROUNDING_SHARE = 0.01
# The median pT of an event's particles is about 500 MeV. In GeV, it reaches 150 only if the event has a few particles,
# and 3000 never. A pion's mass is 140 MeV, and no stable particle has 20 GeV.
_MEDIAN_PT_OF_MANY = 150.0
_MANY = 5
_MEDIAN_PT_OF_FEW = 3000.0
_HEAVIEST_TYPICAL_MASS = 20.0


def is_marker(values: Array) -> Mask:
    return (values == MARKERS[0]) | (values == MARKERS[1])


@dataclass(frozen=True)
class WrongUnit:
    """What gives the unit away, and the key and value of a mapping that set it right."""

    evidence: str
    key: str
    value: str


def wrong_units(events: ak.Array) -> list[WrongUnit]:
    """Judged from the bulk of events x particles, so that a few markers or mismeasured tracks do not count."""
    events = events[events.pt > 0]
    pt, phi, mass = (ak.to_numpy(ak.flatten(events[name])) for name in ("pt", "phi", "mass"))
    if len(pt) == 0:
        return []
    found = []
    has_many = len(pt) >= _MANY * ak.count_nonzero(ak.num(events))
    massive = mass[(mass > 0) & (mass < -MARKERS[0])]
    if np.median(pt) > (_MEDIAN_PT_OF_MANY if has_many else _MEDIAN_PT_OF_FEW):
        found.append(WrongUnit(f"a median pT of {np.median(pt):.0f}", "unit", "MeV"))
    elif len(massive) > len(mass) / 4 and np.median(massive) > _HEAVIEST_TYPICAL_MASS:
        found.append(WrongUnit(f"a median mass of {np.median(massive):.0f}", "unit", "MeV"))
    angles = np.abs(phi[np.abs(phi) <= _FULL_TURN_IN_DEGREES])
    if len(angles) and np.median(angles) > _PHI_RANGE[1]:
        found.append(WrongUnit(f"a phi of up to {angles.max():.0f}", "phi_unit", "deg"))
    return found


def impossible_value(particles: Particles) -> tuple[int, str] | None:
    """The row of the first particle that cannot be real, and the value that shows it."""
    is_negative = particles.mass < -_ROUNDING_MASS
    momentum = particles.pt[is_negative] * np.cosh(np.clip(particles.eta[is_negative], -MAX_ETA, MAX_ETA))
    is_negative[is_negative] = particles.mass[is_negative] < -_ROUNDING_SHARE * momentum
    faults = {
        "eta": np.abs(particles.eta) > MAX_ETA,
        "phi": (particles.phi < _PHI_RANGE[0]) | (particles.phi > _PHI_RANGE[1]),
        "mass": is_negative | is_marker(particles.mass) | (particles.mass > _MAX_MASS),
        "charge": np.abs(particles.charge) > _MAX_CHARGE,
    }
    for name, is_impossible in faults.items():
        if is_impossible.any():
            first = is_impossible.argmax()
            return int(particles.row[first]), f"{name} = {getattr(particles, name)[first]:g}"
    return None


def with_missing_as_nan(scalars: dict[str, Array]) -> dict[str, Array]:
    """Centrality and pT-hat are never negative, so writers put -1 or -999 where an event has none."""
    never_negative = scalars.keys() & {"centrality", "pthat"}
    return scalars | {name: np.where(scalars[name] < 0, np.nan, scalars[name]) for name in never_negative}
