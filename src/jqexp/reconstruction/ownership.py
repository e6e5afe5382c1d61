"""Which jets of an embedded event are its own, and which the background event brought along."""

import numpy as np

from jqexp.core.arrays import Floats, Mask
from jqexp.core.jets import Jets
from jqexp.reconstruction.mixing import LEAST_OWN_PT

# In GeV. A harder particle comes from a jet and not from the soft background: ALICE's leading-track cuts end here.
_HARD_PT = 7.0


def own_pt(jets: Jets) -> Floats:
    """The summed pT of the constituents that are not from a background."""
    return jets.particles.sum(jets.particles.pt * ~jets.particles.background)


def is_own(jets: Jets) -> Mask:
    """Whether a jet is the embedded event's, and not one that the background event brought along.

    A minimum-bias event holds jets. In the data they are signal like any other, so they are no fakes, and must not
    get the weight of the event that is embedded. Where two jets overlap, the result is that of the one with the
    hardest constituent, and the other is lost. So each measured jet belongs to one true jet, as in the data.
    """
    particles = jets.particles
    hardest_own = particles.max(particles.pt * ~particles.background)
    hardest_other = particles.max(particles.pt * particles.background)
    is_led_by_other = hardest_other > np.maximum(hardest_own, _HARD_PT)
    return ~is_led_by_other & (own_pt(jets) >= np.minimum(LEAST_OWN_PT, jets.pt / 2))
