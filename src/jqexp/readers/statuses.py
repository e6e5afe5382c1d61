"""Which particles of a HepMC event are final, and which are the medium's, by the conventions of each generator."""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Mask
from jqexp.readers.species import PI0, is_observable

_FINAL, _DECAYED, _DOCUMENTATION, _BEAM = 1, 2, 3, 4
_POSITIVE_WAKE, _NEGATIVE_WAKE = 6, 7
_HARD_PROCESS = (21, 22, 23, 24)
# JEWEL can write a final pi0 of 1e-6 GeV along each scattering centre.
_DUMMY_ENERGY = 2e-6
# In GeV. No thermal parton comes near it, but the partons of a hard process do.
_HARDEST_THERMAL_PT = 30.0


@dataclass(frozen=True)
class EventRecord:
    """Every particle of one event, in GeV."""

    pid: Floats
    status: Floats
    pt: Floats
    energy: Floats
    is_childless: Mask
    at_first_vertex: Mask


def final_and_holes(event: EventRecord) -> tuple[Mask, Mask]:
    """Status 1 is final. So is, without children:

    - a hadron, lepton or photon of status 11 to 200 or 8xx, as JETSCAPE leaves them. Its partons can be childless too.
    - a recoiling parton of JEWEL, which has status 4 and, unlike a beam, some pT.
    - the Hybrid model's positive wake, status 6.

    Holes are JETSCAPE's hadrons of negative status, the Hybrid model's negative wake (7), and JEWEL's scattering
    centres. Raises `ValueError` for any other status of a childless hadron.
    """
    status = event.status
    is_dummy = (status == _FINAL) & (event.pid == PI0) & (event.energy < _DUMMY_ENERGY)
    is_recoil = (status == _BEAM) & event.is_childless & (event.pt > 0)
    is_standard = np.isin(status, (0, _FINAL, _DECAYED, _DOCUMENTATION, _BEAM, *_HARD_PROCESS))
    is_other_end = event.is_childless & ~is_standard
    is_other_end[is_other_end] = is_observable(event.pid[is_other_end])
    kept_own_status = ((status >= 11) & (status <= 200)) | ((status >= 800) & (status < 900))
    is_positive = is_other_end & (kept_own_status | (status == _POSITIVE_WAKE))
    is_negative = is_other_end & ((status < 0) | (status == _NEGATIVE_WAKE))
    for unknown in np.flatnonzero(is_other_end & ~is_positive & ~is_negative):
        raise ValueError(
            f"a particle {event.pid[unknown]:g} of this event has no children and the status {status[unknown]:g}, "
            "which may mean a final particle or a hole. Write 1 for the one and -1 for the other"
        )
    is_final = ((status == _FINAL) & ~is_dummy) | is_recoil | is_positive
    # Beside final partons, the holes are partons too.
    if not is_observable(event.pid[is_final]).all():
        is_negative |= event.is_childless & (status < 0)
    return is_final, is_negative | _scattering_centres(event, is_dummy.any())


def _scattering_centres(event: EventRecord, has_dummies: np.bool_) -> Mask:
    """They share status 3 with other generators' record of the hard process, but are soft and hang on the beams."""
    is_candidate = (event.status == _DOCUMENTATION) & event.is_childless
    if has_dummies:
        return is_candidate
    is_candidate &= event.at_first_vertex
    return is_candidate & (event.pt[is_candidate].max(initial=0) <= _HARDEST_THERMAL_PT)
